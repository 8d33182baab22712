"""MATLAB's and Octave's .mat files: up to version 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from abrnet.errors import FileError
from abrnet.io.recordings.arrays import describe_array, describe_loaded
from abrnet.io.recordings.options import Options, paired, select_channel
from abrnet.io.recordings.recording import Recording
from abrnet.labels import WINDOW

MAX_LOADED_VALUES = 2**28  # 4 GiB of complex doubles; MATLAB itself stops at 2 GiB a variable before version 7.3
_MAX_CHUNK_VALUES = 2**26
_MAX_VARIABLES = 10_000

# Variables that give the tuning, in lower case and without underscores. Signal analysers save XDelta and InputCenter.
_RATE_NAMES = ("fs", "samplerate", "samprate", "samplingrate")
_PERIOD_NAMES = ("xdelta",)
_FREQUENCY_NAMES = ("fc", "centerfreq", "centerfrequency", "inputcenter")
_PAIR_NAMES = (("i", "q"), ("re", "im"), ("real", "imag"))


def is_mat(path: Path, head: bytes) -> bool:
    if path.suffix.lower() == ".mat" and head.startswith(b"# Created by Octave"):
        raise FileError(path, "is in Octave's text format; save it with -v7")
    return path.suffix.lower() == ".mat" or re.match(rb"MATLAB \d\.\d MAT-file", head) is not None


def open_mat(path: Path, options: Options) -> Recording:
    with path.open("rb") as file:
        in_hdf5 = file.read(10) == b"MATLAB 7.3"
    with _explained(path):
        variables = _hdf5_variables(path) if in_hdf5 else _loaded_variables(path)
    signals = _signals(variables, options.audio)
    if not signals:
        raise FileError(path, f"holds no numeric variable of {WINDOW} samples or more")
    names, channel = list(signals), options.channel
    if len(names) > 1:
        if channel is None or not 0 <= channel < len(names):
            choices = ", ".join(f"{index} for {name:.40}" for index, name in enumerate(names[:8]))
            raise FileError(path, f"holds {len(names)} signals; choose one with --channel: {choices}")
        names, options = [names[channel]], replace(options, channel=None)
    array = signals[names[0]]
    if isinstance(array, np.ndarray):
        recording = describe_loaded(path, array)
    else:
        recording = describe_array(path, array.shape, array.dtype, lambda: _hdf5_array(path, names[0]))
    recording = select_channel(paired(recording, options), options)

    period, [capture] = _scalar(variables, _PERIOD_NAMES), recording.captures
    return replace(
        recording,
        sample_rate=_scalar(variables, _RATE_NAMES) or (1 / period if period else recording.sample_rate),
        captures=[replace(capture, center_freq=_scalar(variables, _FREQUENCY_NAMES) or capture.center_freq)],
        channel=channel or 0,
    )


def _signals(variables: dict[str, Any], audio: bool) -> dict[str, Any]:
    """The variables that could be the recording. Beside a complex one, real ones are its time axis and the like."""
    long = {name: value for name, value in sorted(variables.items()) if math.prod(value.shape) >= WINDOW}
    real = {name: value for name, value in long.items() if value.dtype.kind in "iuf"}
    if audio:
        return real or long
    if len(real) < len(long):
        return {name: value for name, value in long.items() if name not in real}
    by_name = {_plain(name): value for name, value in real.items() if isinstance(value, np.ndarray)}
    for first, second in _PAIR_NAMES:
        if first in by_name and second in by_name and by_name[first].shape == by_name[second].shape:
            return {first: np.stack([by_name[first].ravel(), by_name[second].ravel()], 1)}
    return real


def _scalar(variables: dict[str, Any], names: tuple[str, ...]) -> float:
    for name, value in variables.items():
        is_number = isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "iuf"
        if is_number and _plain(name) in names and 2.0**-62 < value.item() < 2.0**62:
            return float(value.item())
    return 0.0


def _plain(name: str) -> str:
    return name.rpartition("/")[2].lower().replace("_", "")


def _loaded_variables(path: Path) -> dict[str, Any]:
    """Numeric arrays by name, with the fields of a struct as "struct/field"."""
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if sum(math.prod(shape) for _, shape, _ in whosmat(file)) > MAX_LOADED_VALUES:
            raise FileError(path, f"has more than the limit of {MAX_LOADED_VALUES:,} values; save it with -v7.3")
        pending, found = list(loadmat(file).items()), {}
    while pending:
        name, value = pending.pop()
        if isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and not name.startswith("__"):
            found[name] = value
        elif isinstance(value, np.ndarray) and value.size == 1 and value.dtype.names:
            pending += [(f"{name}/{field}", value[field].item()) for field in value.dtype.names]
    return found


def _hdf5_variables(path: Path) -> dict[str, Any]:
    """As `_loaded_variables`, but a long array is a `_Declared`, which is read in pieces later."""
    try:
        import h5py
    except ImportError:
        raise FileError(path, "is a MATLAB 7.3 file, and reading one needs h5py: pip install h5py") from None

    found: dict[str, Any] = {}

    def visit(name: str, item: Any) -> bool | None:
        if isinstance(item, h5py.Dataset) and item.shape and not name.startswith("#"):
            own = not (item.external or item.is_virtual) and math.prod(item.chunks or ()) <= _MAX_CHUNK_VALUES
            numeric = item.dtype.kind in "iufc" or item.dtype.names == ("real", "imag")
            if own and numeric and item.attrs.get("MATLAB_class") not in (b"char", b"logical"):
                found[name] = item[()] if item.size == 1 else _Declared(item.shape, item.dtype)
        return len(found) > _MAX_VARIABLES or None

    with h5py.File(path, "r") as file:
        file.visititems(visit)  # follows no link to another file
    return found


class _Declared:
    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype


@contextmanager
def _hdf5_array(path: Path, name: str) -> Iterator[Any]:
    import h5py

    with h5py.File(path, "r") as file:
        yield file[name]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileError:
        raise
    except MemoryError as error:
        raise FileError(path, "there is not enough memory to load it; save it with -v7.3") from error
    except Exception as error:  # damaged data can raise nearly anything from SciPy and h5py
        detail = (str(error).splitlines() or [type(error).__name__])[0]
        raise FileError(path, f"is not a MATLAB file, or is cut short or damaged ({detail:.120})") from error
