"""What every kind of recording has in common: where its samples are, and how they were tuned."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.io.recordings.sample_formats import decode, sample_bytes

CHUNK_SAMPLES = 1 << 17


class Extent(NamedTuple):
    """A run of bytes that holds samples. A size of None is a stream, which is read until it ends."""

    offset: int
    size: int | None


@dataclass(frozen=True)
class Capture:
    """The tuning from one sample on. A centre frequency of 0 is unknown."""

    sample_start: int = 0
    center_freq: float = 0.0
    time: datetime | None = None


@dataclass(frozen=True)
class Recording:
    path: Path  # the file that holds the samples
    datatype: str
    sample_rate: float  # 0 when unknown
    sample_count: int | None  # None for a stream
    captures: Sequence[Capture]  # in order, the first at sample 0
    open_data: Callable[[], AbstractContextManager[Any]]
    extents: Callable[[], Iterable[Extent]]
    metadata: dict[str, Any] | None = None  # a SigMF recording's own
    meta_path: Path | None = None  # and the file that it is in, unless that is an archive

    def chunks(self) -> Iterator[tuple[Capture | None, NDArray[np.complex64]]]:
        """Every sample in order, in pieces of bounded size, each with the capture that it begins, if any."""
        upcoming = list(reversed(self.captures))
        position = 0
        for samples in self._decoded():
            while len(samples):
                begun = None
                while upcoming and upcoming[-1].sample_start <= position:
                    begun = upcoming.pop()
                count = min(len(samples), upcoming[-1].sample_start - position) if upcoming else len(samples)
                yield begun, samples[:count]
                samples = samples[count:]
                position += count
        if position == 0:
            raise FileError(self.path, "holds no samples")

    def read(self) -> NDArray[np.complex64]:
        """The whole recording, in memory."""
        return np.concatenate([samples for _, samples in self.chunks()])

    def _decoded(self) -> Iterator[NDArray[np.complex64]]:
        width = sample_bytes(self.datatype)
        with reading(self.path), self.open_data() as file:
            for extent in self.extents():
                held = b""
                for block in read_blocks(file, extent, CHUNK_SAMPLES * width):
                    held += block
                    whole = len(held) - len(held) % width
                    yield decode(held[:whole], self.datatype)
                    held = held[whole:]


def read_blocks(file: Any, extent: Extent, block_bytes: int) -> Iterator[bytes]:
    if extent.size is None:
        # read1 hands over what has arrived, so a slow radio is answered promptly.
        yield from iter(lambda: file.read1(block_bytes), b"")
        return
    file.seek(extent.offset)
    left = extent.size
    while left:
        block = file.read(min(left, block_bytes))
        if not block:
            raise EOFError("it ends early")
        left -= len(block)
        yield block


def check_intact(intact: bool, path: Path, damage: str, salvage: bool) -> None:
    if not intact and not salvage:
        raise FileError(path, f"{damage}; --salvage reads what is there")


def check_whole_samples(path: Path, size: int, datatype: str, salvage: bool) -> None:
    damage = f"is cut short, or is not {datatype}: its {size} bytes end in the middle of a sample"
    check_intact(size % sample_bytes(datatype) == 0, path, damage, salvage)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever can go wrong in reading a file or archive into a FileError."""
    try:
        yield
    except OSError as error:
        raise FileError(error.filename or path, error.strerror or f"is corrupt: {error}") from error
    except tarfile.TarError as error:
        raise FileError(path, "is not a SigMF archive, or is cut short") from error
    except (EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise FileError(path, f"is cut short or corrupt: {error}") from error
