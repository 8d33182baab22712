"""WAV and RF64 files: I on the left and Q on the right, several such pairs, or audio.

Audio libraries stop at the first data chunk, where a KiwiSDR writes one for every 512 samples.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from abrnet.errors import FileError
from abrnet.io.recordings.file_names import tuning_in_name
from abrnet.io.recordings.options import Options, paired, select_channel
from abrnet.io.recordings.recording import Capture, Extent, Recording, check_intact, check_whole_samples, utc_time
from abrnet.io.recordings.sample_formats import sample_bytes

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_DATATYPES = {
    (_PCM, 8): "ru8",
    (_PCM, 16): "ri16_le",
    (_PCM, 24): "ri24_le",
    (_PCM, 32): "ri32_le",
    (_FLOAT, 32): "rf32_le",
    (_FLOAT, 64): "rf64_le",
}
_SIGNATURE = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
# What recorders put in the header while the length is still to come.
_OPEN_SIZES = (0, 0x7FFFFFFF, 0xFFFFFFFF)
# Taggers leave this much after the last chunk.
_TRAILER_BYTES = 128
_HEADER_BYTES = {b"fmt ": 64, b"ds64": 64, b"auxi": 1 << 14}
_AUXI_WRAP = 2**32  # Hz
_NAME_ROUNDING = 1e6  # Hz


def is_wav(path: Path, head: bytes) -> bool:
    signed = _SIGNATURE.match(head) is not None
    if path.suffix.lower() == ".wav" and not signed:
        raise FileError(path, "is not a WAV file: it has no RIFF or RF64 header")
    return signed


def open_wav(path: Path, options: Options) -> Recording:
    headers: dict[bytes, bytes] = {}
    data_bytes, salvage = 0, options.salvage
    for name, _, size, head in _chunks(path, salvage):
        if name == b"data":
            data_bytes += size
        elif head:
            headers[name] = head
    datatype, channels, rate = _parse_format(path, headers.get(b"fmt ", b""))
    check_whole_samples(path, data_bytes, datatype, salvage, channels)
    if not (count := data_bytes // (sample_bytes(datatype) * channels)):
        raise FileError(path, "holds no samples")
    recording = Recording(
        path,
        datatype,
        rate,
        count,
        [_capture(tuning_in_name(path)[1], _auxi(headers.get(b"auxi", b"")))],
        open_data=lambda: path.open("rb"),
        extents=lambda: (Extent(at, size) for name, at, size, _ in _chunks(path, salvage) if name == b"data"),
        channels=channels,
    )
    if channels == 2 and _has_twin_channels(paired(recording, Options())):
        options = replace(options, channel=options.channel or 0)
    elif channels > 1:
        recording = paired(recording, options)
    return select_channel(recording, options)


def _chunks(path: Path, salvage: bool) -> Iterator[tuple[bytes, int, int, bytes]]:
    """The name, offset, size and first bytes of each chunk."""
    end = path.stat().st_size
    position, long_size, previous = 12, 0, b""
    with path.open("rb") as file:
        while position + 8 <= end:
            file.seek(position)
            name, size = struct.unpack("<4sI", file.read(8))
            start, head = position + 8, file.read(min(size, _HEADER_BYTES.get(name, 0)))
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


def _parse_format(path: Path, chunk: bytes) -> tuple[str, int, float]:
    if len(chunk) < 16:
        raise FileError(path, "is cut short or corrupt: it has no WAV format chunk")
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(chunk[24:26], "little")
    if not channels:
        raise FileError(path, "is corrupt: its WAV format chunk has no channels")
    if (encoding, bits) not in _DATATYPES:
        raise FileError(path, f"has {bits}-bit samples in WAV encoding {encoding}; only PCM and float are read")
    return _DATATYPES[encoding, bits], channels, float(rate)


def _auxi(chunk: bytes) -> Capture:
    """SDR#, SDRuno and HDSDR write two 16-byte times, year first, then the frequency. SDR Console writes XML."""
    text = chunk.replace(b"\0", b"")  # it is ASCII, in UTF-16
    if b"<SDR-XML-Root" in text:
        found = (re.search(rb'\s%s="(\d{1,15})"' % key, text) for key in (b"RadioCenterFreq", b"UTCSeconds"))
        frequency, seconds = (float(match[1]) if match else 0.0 for match in found)
        return Capture(0, frequency, utc_time(seconds))
    if len(chunk) < 36:
        return Capture()
    year, month, _, day, hour, minute, second, millisecond, frequency = struct.unpack_from("<8H16xI", chunk)
    if year and not 1970 <= year <= 2200:
        return Capture()
    time = None
    with suppress(ValueError):
        time = datetime(year, month, day, hour, minute, second, 1000 * millisecond, UTC)
    return Capture(0, float(frequency), time)


def _capture(named: Capture, auxi: Capture) -> Capture:
    """The chunk's frequency is exact but has 32 bits, and the name's is whole but may be rounded.

    The chunk's time names no zone, and is taken for UTC only where the name gives none that is.
    """
    frequency = auxi.center_freq or named.center_freq
    if named.center_freq >= _AUXI_WRAP > frequency:
        unwrapped = frequency + round((named.center_freq - frequency) / _AUXI_WRAP) * _AUXI_WRAP
        frequency = unwrapped if abs(unwrapped - named.center_freq) <= _NAME_ROUNDING else named.center_freq
    return Capture(0, frequency, named.time or auxi.time)


def _has_twin_channels(as_iq: Recording) -> bool:
    """Whether it is one channel of sound, saved as stereo."""
    sounding = False
    for _, samples in as_iq.chunks():
        if not np.array_equal(samples.real, samples.imag):
            return False
        sounding |= bool(np.any(samples != samples[0]))
    return sounding
