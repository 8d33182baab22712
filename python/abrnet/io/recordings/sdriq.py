"""SDRangel's .sdriq: a header of 32 bytes, then 16-bit samples, or 24-bit ones in 32."""

import struct
import zlib
from pathlib import Path

from abrnet.errors import FileError
from abrnet.io.recordings.options import Options, select_channel
from abrnet.io.recordings.recording import Capture, Extent, Recording, check_intact, check_whole_samples, utc_time
from abrnet.io.recordings.sample_formats import sample_bytes

_HEADER = struct.Struct("<IQQI4xI")  # rate, frequency, time, bits a component, and a CRC of all before it
_DATATYPES = {16: ("ci16_le", 1.0), 24: ("ci32_le", 256.0)}  # with the gain that brings full scale to 1
_FIRST_MILLISECONDS = 10**11  # earlier versions count seconds, and this would be the year 5138


def is_sdriq(path: Path, head: bytes) -> bool:
    return path.suffix.lower() == ".sdriq" or (_checks_out(head) and _HEADER.unpack_from(head)[3] in _DATATYPES)


def _checks_out(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[4] == zlib.crc32(head[: _HEADER.size - 4])


def open_sdriq(path: Path, options: Options) -> Recording:
    with path.open("rb") as file:
        head = file.read(_HEADER.size)
    if len(head) < _HEADER.size:
        raise FileError(path, "is cut short: it ends inside its SDRangel header")
    rate, frequency, stamp, bits, _ = _HEADER.unpack(head)
    if bits not in _DATATYPES:
        raise FileError(path, "has no SDRangel header of 16 or 24-bit samples; SDRangel's rescuesdriq can write one")
    check_intact(_checks_out(head), path, "is altered: its SDRangel header fails its checksum", options.salvage)
    (datatype, gain), size = _DATATYPES[bits], path.stat().st_size - _HEADER.size
    check_whole_samples(path, size, datatype, options.salvage)
    recording = Recording(
        path,
        datatype,
        float(rate),
        size // sample_bytes(datatype),
        [Capture(0, float(frequency), utc_time(stamp / 1000 if stamp >= _FIRST_MILLISECONDS else stamp))],
        open_data=lambda: path.open("rb"),
        extents=lambda: [Extent(_HEADER.size, size)],
        gain=gain,
    )
    return select_channel(recording, options)
