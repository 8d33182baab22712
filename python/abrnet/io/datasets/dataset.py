"""Labelled frames, whichever file they came from."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import SettingError
from abrnet.labels import WINDOW

# The largest real sets are 2018.01A, with 2.6 million frames, and 2016.10b, with 1.2 GB in memory.
MAX_FRAMES = 10_000_000
MAX_LENGTH = 2**16
MAX_ARRAY_BYTES = 4 * 2**30
MAX_CLASSES = 1000
MAX_NAME = 64
MAX_SNR = 1000

Indices = NDArray[np.int64]


class Unusable(Exception):
    """What is wrong with a dataset; `load_dataset` adds the name of the file."""


class Kind(Enum):
    """The recipe that a dataset appears to follow, judged by its contents."""

    REGENERATED = "regenerated RadioML 2016.10a"
    RML2016_10 = "RadioML 2016.10a or 10b"
    RML22 = "RML22"
    RML2018 = "RadioML 2018.01A"
    OTHER = "RadioML 2016.04C or another recipe"


@dataclass(frozen=True)
class Dataset:
    name: str
    kind: Kind
    classes: tuple[str, ...]
    labels: Indices  # into `classes`, for each frame
    snr: Indices  # the label in dB, which in RadioML 2016 is not the true SNR
    length: int  # samples in a frame
    read: Callable[[Indices], NDArray[Any]]  # frames as [count, 2, length], I then Q

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def modulation(self) -> NDArray[np.str_]:
        return np.array(self.classes)[self.labels]

    @property
    def windows_per_frame(self) -> int:
        return self.length // WINDOW

    def frames(self, indices: Indices) -> NDArray[np.complex64]:
        """Return some frames as [count, length]."""
        iq = self.read(np.asarray(indices, np.int64))
        frames = np.empty((len(iq), self.length), np.complex64)
        with np.errstate(over="ignore"):
            frames.real, frames.imag = iq[:, 0], iq[:, 1]
        return frames

    def windows(self, indices: Indices) -> NDArray[np.complex64]:
        """Return the whole windows of some frames, as [count * windows_per_frame, 128]."""
        return self.frames(indices)[:, : self.windows_per_frame * WINDOW].reshape(-1, WINDOW)

    def select(
        self, classes: Iterable[str] = (), min_snr: float | None = None, max_snr: float | None = None
    ) -> Indices:
        """Return the indices of the frames of some classes, or of all, within inclusive SNR limits.

        `classes` may also be one string of names, separated by commas.
        """
        names = list(filter(None, map(str.strip, classes.split(",")) if isinstance(classes, str) else classes))
        if missing := [name for name in names if name not in self.classes]:
            raise SettingError(f"{self.name} has no class {missing[0]}; it has {', '.join(self.classes)}")
        chosen = np.isin(self.classes, names or self.classes)[self.labels]
        if min_snr is not None:
            chosen &= self.snr >= min_snr
        if max_snr is not None:
            chosen &= self.snr <= max_snr
        if not chosen.any():
            span = f"{self.snr.min()} to {self.snr.max()} dB"
            raise SettingError(f"no frame of {self.name} is within the SNR limits; its labels run from {span}")
        return np.flatnonzero(chosen)


def frames_shape(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, int]:
    """The count and length of frames kept as [count, 2, length], [count, length, 2] or complex [count, length]."""
    sides = [side for side in shape[1:] if side != 1]  # convolutions want an axis for the image's one plane
    if dtype.kind == "c" and len(sides) == 1:
        return shape[0], sides[0]
    if dtype.kind in "fi" and len(sides) == 2 and 2 in sides:
        return shape[0], sides[0] * sides[1] // 2
    wanted = "[count, 2, length], [count, length, 2] or complex [count, length]"
    raise Unusable(f"frames must be shaped {wanted}, not {dtype} {list(shape)}")


def i_then_q(frames: NDArray[Any]) -> NDArray[Any]:
    """Frames in any layout that `frames_shape` allows, as [count, 2, length], with no copy where none is needed."""
    count, length = frames_shape(frames.shape, frames.dtype)
    if frames.dtype.kind == "c":
        frames = np.ascontiguousarray(frames).view(frames.real.dtype)
    elif next(side for side in frames.shape[1:] if side != 1) == 2:
        return frames.reshape(count, 2, length)
    return frames.reshape(count, length, 2).transpose(0, 2, 1)


def check_frames(shape: tuple[int, ...], dtype: np.dtype[Any], in_memory: bool = True) -> None:
    """Refuse frames, as they are declared, before they are read."""
    count, length = frames_shape(shape, dtype)
    if not 0 < count <= MAX_FRAMES:
        raise Unusable(f"it has {count:,} frames; a dataset has from 1 to {MAX_FRAMES:,}")
    if not WINDOW <= length <= MAX_LENGTH:
        raise Unusable(f"its frames have {length:,} samples; they must have from {WINDOW} to {MAX_LENGTH:,}")
    if in_memory and math.prod(shape) * dtype.itemsize > MAX_ARRAY_BYTES:
        raise Unusable(f"its frames take more than the limit of {MAX_ARRAY_BYTES >> 30} GiB")


def whole_snr(snr: NDArray[Any]) -> Indices:
    if snr.dtype.kind not in "fiu" or not np.all((np.abs(snr.astype(float)) <= MAX_SNR) & (snr == np.round(snr))):
        raise Unusable(f"its SNR labels must be whole numbers of dB, within ±{MAX_SNR}")
    return snr.astype(np.int64)


def check_classes(names: NDArray[Any]) -> tuple[str, ...]:
    classes = tuple(names.astype(str).tolist())
    if len(classes) > MAX_CLASSES or not all(0 < len(c) <= MAX_NAME and c.isprintable() for c in classes):
        raise Unusable(f"it must have at most {MAX_CLASSES} classes, with printable names up to {MAX_NAME} letters")
    return classes


def from_arrays(
    name: str, iq: NDArray[Any], modulation: NDArray[Any], snr: NDArray[Any], kind: Kind | None = None
) -> Dataset:
    """Make a dataset of frames in memory, with a class name and an SNR label for each."""
    iq = i_then_q(iq)
    names, labels = np.unique(modulation, return_inverse=True)
    classes = check_classes(names)
    snr = whole_snr(snr)
    return Dataset(name, kind or _recognise(iq, snr), classes, labels, snr, iq.shape[2], iq.__getitem__)


def _recognise(iq: NDArray[Any], snr: Indices) -> Kind:
    """2016.10 and RML22 scale each frame's magnitudes to a sum of 1, and only RML22 has the label +20 dB."""
    some = iq[:: max(len(iq) // 64, 1)].astype(np.float64)
    with np.errstate(all="ignore"):
        normalised = np.isclose(np.hypot(some[:, 0], some[:, 1]).sum(axis=1), 1, atol=0.01).mean() > 0.5
    if not normalised or iq.shape[2] != WINDOW:
        return Kind.OTHER
    return Kind.RML22 if snr.max() == 20 else Kind.RML2016_10
