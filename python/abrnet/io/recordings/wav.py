"""Two-channel WAV and RF64 files, with I on the left and Q on the right.

Audio libraries stop at the first data chunk, where a KiwiSDR writes one for every 512 samples.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from abrnet.errors import FileError
from abrnet.io.recordings.file_names import tuning_in_name
from abrnet.io.recordings.recording import Extent, Recording, check_intact, check_whole_samples
from abrnet.io.recordings.sample_formats import PACKED_24, sample_bytes

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_DATATYPES = {
    (_PCM, 8): "cu8",
    (_PCM, 16): "ci16_le",
    (_PCM, 24): PACKED_24,
    (_PCM, 32): "ci32_le",
    (_FLOAT, 32): "cf32_le",
    (_FLOAT, 64): "cf64_le",
}
_SIGNATURE = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
# What recorders put in the header while the length is still to come.
_OPEN_SIZES = (0, 0x7FFFFFFF, 0xFFFFFFFF)
# Taggers leave this much after the last chunk.
_TRAILER_BYTES = 128
_HEADER_BYTES = 64


def is_wav(path: Path) -> bool:
    with path.open("rb") as file:
        signed = _SIGNATURE.match(file.read(12)) is not None
    if path.suffix.lower() == ".wav" and not signed:
        raise FileError(path, "is not a WAV file: it has no RIFF or RF64 header")
    return signed


def open_wav(path: Path, salvage: bool) -> Recording:
    headers: dict[bytes, bytes] = {}
    data_bytes = 0
    for name, _, size, head in _chunks(path, salvage):
        if name == b"data":
            data_bytes += size
        elif name in (b"fmt ", b"auxi"):
            headers[name] = head
    datatype, rate = _parse_format(path, headers.get(b"fmt ", b""))
    check_whole_samples(path, data_bytes, datatype, salvage)
    _, capture = tuning_in_name(path)
    recording = Recording(
        path,
        datatype,
        rate,
        data_bytes // sample_bytes(datatype),
        [replace(capture, center_freq=_auxi_frequency(headers.get(b"auxi", b"")) or capture.center_freq)],
        open_data=lambda: path.open("rb"),
        extents=lambda: (Extent(at, size) for name, at, size, _ in _chunks(path, salvage) if name == b"data"),
    )
    _refuse_twin_channels(recording)
    return recording


def _chunks(path: Path, salvage: bool) -> Iterator[tuple[bytes, int, int, bytes]]:
    """The name, offset, size and first bytes of each chunk."""
    end = path.stat().st_size
    position, long_size, previous = 12, 0, b""
    with path.open("rb") as file:
        while position + 8 <= end:
            file.seek(position)
            name, size = struct.unpack("<4sI", file.read(8))
            start, head = position + 8, file.read(min(size, _HEADER_BYTES))
            left = end - start
            if not _CHUNK_NAME.fullmatch(name) or (name != b"data" and size > left):
                damage = f"is cut short or corrupt: no whole WAV chunk starts at byte {position}"
                check_intact(previous == b"data" and end - position <= _TRAILER_BYTES, path, damage, salvage)
                if previous == b"data" and end - position > _TRAILER_BYTES:
                    yield b"data", position, end - position, b""
                return
            if name == b"ds64":
                long_size = int.from_bytes(head[8:16], "little")
            if name == b"data":
                if size == 0xFFFFFFFF and long_size:
                    size = long_size
                elif size in _OPEN_SIZES or (left - size) % (1 << 32) == 0:  # past 4 GiB the size wraps round
                    size = left
                check_intact(size <= left, path, f"is cut short: {left} of {size} bytes of samples remain", salvage)
                size = min(size, left)
            yield name, start, size, head
            position, previous = start + size + size % 2, name


def _parse_format(path: Path, chunk: bytes) -> tuple[str, float]:
    if len(chunk) < 16:
        raise FileError(path, "is cut short or corrupt: it has no WAV format chunk")
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(chunk[24:26], "little")
    if channels == 1:
        raise FileError(path, "is real-valued audio (one channel), not I/Q; record the baseband instead")
    if channels != 2:
        raise FileError(path, f"has {channels} channels, where I/Q has two")
    if (encoding, bits) not in _DATATYPES:
        raise FileError(path, f"has {bits}-bit samples in WAV encoding {encoding}; only PCM and float are read")
    return _DATATYPES[encoding, bits], float(rate)


def _auxi_frequency(chunk: bytes) -> float:
    """SDR#, SDRuno and HDSDR write two 16-byte times, year first, then the frequency. SDR Console writes XML."""
    if len(chunk) < 36 or not 1970 <= int.from_bytes(chunk[:2], "little") <= 2200:
        return 0.0
    return float(int.from_bytes(chunk[32:36], "little"))


def _refuse_twin_channels(recording: Recording) -> None:
    sounding = False
    for _, samples in recording.chunks():
        if not np.array_equal(samples.real, samples.imag):
            return
        sounding |= bool(np.any(samples != samples[0]))
    if sounding:
        raise FileError(recording.path, "is real-valued audio (both channels are the same), not I/Q")
