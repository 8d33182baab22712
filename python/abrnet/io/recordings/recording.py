"""What every kind of recording has in common: where its samples are, and how they were tuned."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.io.recordings.analytic import REACH, analytic
from abrnet.io.recordings.sample_formats import decode, sample_bytes

CHUNK_SAMPLES = 1 << 17
_LAST_SECOND = 2**33  # in the year 2242


class Extent(NamedTuple):
    """A run of bytes that holds samples. A size of None is a stream, which is read until it ends."""

    offset: int
    size: int | None


class Layout(NamedTuple):
    """Where a file keeps its samples, in the terms of SigMF's non-conforming datasets."""

    header_bytes: int
    trailing_bytes: int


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
    channels: int = 1  # interleaved, each of `datatype`
    channel: int = 0  # the one that is read, or the number of a MATLAB file's variable
    verbatim: bool = True  # whether the extents are bytes of `path` itself, and not unpacked or converted from it
    gain: float = 1.0  # brings full scale to 1, where samples use only the low bits of their datatype
    first_sample: int = 0  # the part that is read
    stop_sample: int | None = None

    @property
    def audio(self) -> bool:
        """Whether the samples are real. They are read as an analytic signal at the same rate."""
        return self.datatype.startswith("r")

    @property
    def read_count(self) -> int | None:
        """How many samples `chunks` gives; None for a stream."""
        if self.sample_count is None:
            return None
        return min(self.sample_count, self.stop_sample or self.sample_count) - self.first_sample

    def layout(self) -> Layout | None:
        """None where SigMF cannot point to the samples: it has no 24-bit type, and its readers expect one run."""
        extents = iter(self.extents())
        offset, size = next(extents)
        if size is None or not self.verbatim or self.gain != 1 or "24" in self.datatype or next(extents, None):
            return None
        return Layout(offset, self.path.stat().st_size - offset - size)

    def part(self, start: float = 0.0, duration: float | None = None) -> "Recording":
        """The same recording, of which only `duration` seconds from `start` are read. Sample numbers do not change."""
        if not start and duration is None:
            return self
        if not self.sample_rate:
            raise FileError(self.path, "--start and --duration need its sample rate; give --sample-rate")
        first, count = (round(min(seconds * self.sample_rate, 2**62)) for seconds in (start, duration or 0))
        if self.sample_count is not None and first >= self.sample_count:
            length = self.sample_count / self.sample_rate
            raise FileError(self.path, f"lasts {length:g} s, so there is nothing from --start {start:g} on")
        if duration is not None and count < 1:
            raise FileError(self.path, f"has no sample within --duration {duration:g}")
        return replace(self, first_sample=first, stop_sample=None if duration is None else first + count)

    def chunks(self) -> Iterator[tuple[Capture | None, NDArray[np.complex64]]]:
        """The samples in order, in pieces of bounded size, each with the capture that it begins, if any.

        The first piece comes with the capture that is in force there.
        """
        upcoming = list(reversed(self.captures))
        position = self.first_sample
        for samples in self._analytic() if self.audio else self._decoded(self.first_sample, self.stop_sample):
            while len(samples):
                begun = None
                while upcoming and upcoming[-1].sample_start <= position:
                    begun = upcoming.pop()
                count = min(len(samples), upcoming[-1].sample_start - position) if upcoming else len(samples)
                yield begun, samples[:count]
                samples = samples[count:]
                position += count
        if position == self.first_sample:
            raise FileError(self.path, "ended before --start" if position else "holds no samples")

    def read(self) -> NDArray[np.complex64]:
        """All of the samples, in memory."""
        return np.concatenate([samples for _, samples in self.chunks()])

    def _analytic(self) -> Iterator[NDArray[np.complex64]]:
        """The filter also sees what lies round the part that is read, so a part has the same values as the whole."""
        position, stop = max(self.first_sample - REACH, 0), self.stop_sample
        for samples in analytic(self._decoded(position, stop and stop + REACH)):
            yield samples[max(self.first_sample - position, 0) : stop and max(stop - position, 0)]
            position += len(samples)

    def _decoded(self, first: int, stop: int | None) -> Iterator[NDArray[Any]]:
        width = sample_bytes(self.datatype) * self.channels
        left = None if stop is None else (stop - first) * width
        block_bytes = max(CHUNK_SAMPLES // self.channels, 1) * width
        with reading(self.path), self.open_data() as file:
            held = b""
            for block in _blocks_from(file, self.extents(), first * width, block_bytes):
                held += block[:left]
                done = left is not None and (left := left - len(block)) <= 0
                # A KiwiSDR's thousands of short runs would each cost a call of the classifier.
                if done or len(held) >= block_bytes // 2 or self.sample_count is None:
                    whole = len(held) - len(held) % width
                    yield self._channel_of(held[:whole])
                    held = held[whole:]
                if done:
                    return
            yield self._channel_of(held[: len(held) - len(held) % width])

    def _channel_of(self, frames: bytes) -> NDArray[Any]:
        samples = decode(frames, self.datatype)
        if self.channels > 1:
            samples = samples[self.channel :: self.channels].copy()
        if self.gain != 1:
            samples *= np.float32(self.gain)
        return samples


def utc_time(seconds: float) -> datetime | None:
    """A time since 1970. Writers put 0 for unknown."""
    if not 0 < seconds < _LAST_SECOND:
        return None
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def _blocks_from(file: Any, extents: Iterable[Extent], skip: int, block_bytes: int) -> Iterator[bytes]:
    """The bytes of the extents after the first `skip`, which only a stream has to read."""
    for offset, size in extents:
        if size is None:
            for block in read_blocks(file, Extent(offset, None), block_bytes):
                yield block[skip:]
                skip = max(skip - len(block), 0)
        else:
            if skip < size:
                yield from read_blocks(file, Extent(offset + skip, size - skip), block_bytes)
            skip = max(skip - size, 0)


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


def check_whole_samples(path: Path, size: int, datatype: str, salvage: bool, channels: int = 1) -> None:
    damage = f"is cut short, or is not {datatype}: its {size} bytes end in the middle of a sample"
    check_intact(size % (sample_bytes(datatype) * channels) == 0, path, damage, salvage)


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
        raise FileError(path, f"is cut short or corrupt: {error!s:.120}") from error
