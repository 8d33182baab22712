"""What GNU Radio's File Meta Sink writes: segments of samples, each with a header before it or in a .hdr file."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from abrnet.errors import FileError
from abrnet.io.pmt_format import decode_pmt
from abrnet.io.recordings.file_names import tuning_in_name
from abrnet.io.recordings.options import Options, paired, select_channel
from abrnet.io.recordings.recording import Capture, Extent, Recording, check_intact, utc_time
from abrnet.io.recordings.sample_formats import sample_bytes

HEADER_SUFFIX = ".hdr"
# A serialised dictionary whose newest entry is one of the fixed header's.
SIGNATURE = re.compile(rb"[\x07\x09]\x07\x02\x00[\x04-\x07](strt|bytes|rx_rate|rx_time|cplx|type|size|version)")

_FIXED_BYTES = 149  # blocks.METADATA_HEADER_SIZE; a dictionary of the other tags follows
_MAX_HEADER_BYTES = 1 << 20
_COMPONENTS = {0: "i8", 1: "i16_le", 2: "i32_le", 3: "i32_le", 5: "f32_le", 6: "f64_le"}  # by gr_file_types


class _Segment(NamedTuple):
    datatype: str
    item_bytes: int
    rate: float
    frequency: float
    time: tuple[int, float]
    extent: Extent


def is_file_meta(path: Path, head: bytes) -> bool:
    if SIGNATURE.match(head):
        return True
    with suppress(OSError), open(f"{path}{HEADER_SUFFIX}", "rb") as file:
        return SIGNATURE.match(file.read(_FIXED_BYTES)) is not None
    return False


def open_file_meta(path: Path, options: Options) -> Recording:
    with path.open("rb") as file:
        signed = SIGNATURE.match(file.read(_FIXED_BYTES))
    header_path = path if signed else path.parent / (path.name + HEADER_SUFFIX)
    if signed and path.suffix == HEADER_SUFFIX:
        path = path.with_suffix("")

    def segments() -> Iterator[_Segment]:
        return _uniform(_segments(path, header_path, options.salvage), path, options.salvage)

    if (first := next(segments(), None)) is None:
        raise FileError(path, "holds no samples")
    count, captures = _captures(segments(), tuning_in_name(path)[1])
    recording = Recording(
        path,
        first.datatype,
        first.rate,
        count,
        captures,
        open_data=lambda: path.open("rb"),
        extents=lambda: _joined(segment.extent for segment in segments()),
        channels=first.item_bytes // sample_bytes(first.datatype),
    )
    return select_channel(paired(recording, options), options)


def _segments(path: Path, header_path: Path, salvage: bool) -> Iterator[_Segment]:
    """Those that hold samples."""
    attached, end, headers_end = header_path == path, path.stat().st_size, header_path.stat().st_size
    at = offset = 0
    with header_path.open("rb") as headers:
        while at < headers_end:
            try:
                segment = _read_header(headers, at)
            except (ValueError, TypeError, KeyError, OverflowError):
                damage = f"is cut short or corrupt: no File Meta Sink header starts at byte {at}"
                check_intact(False, header_path, damage, salvage)
                return
            at, size = at + segment.extent.offset, segment.extent.size or 0
            offset = at if attached else offset
            left = max(end - offset, 0)
            check_intact(size <= left, path, f"is cut short: {left} of a segment's {size} bytes remain", salvage)
            check_intact(size % segment.item_bytes == 0, path, "is corrupt: a segment ends inside a sample", salvage)
            if not (SIGNATURE.match(headers.read(_FIXED_BYTES)) or (attached and size)):
                # A sink that was killed leaves its last segment's size at 0.
                damage = f"is cut short: it describes {offset + size} of the {end} bytes of {path.name}"
                check_intact(size in (0, left), header_path, damage, salvage)
                size = left
            if whole := min(size, left) // segment.item_bytes * segment.item_bytes:
                yield segment._replace(extent=Extent(offset, whole))
            at, offset = at + size * attached, offset + size


def _read_header(file: IO[bytes], at: int) -> _Segment:
    """The extent is counted from the header's start."""
    file.seek(at)
    fields = _dictionary(file.read(_FIXED_BYTES))
    length, size, item_bytes = int(fields["strt"]), int(fields["bytes"]), int(fields["size"])
    datatype = ("c" if fields["cplx"] else "r") + _COMPONENTS[fields["type"]]
    rate, (seconds, fraction) = float(fields["rx_rate"]), fields["rx_time"]
    sound = size >= 0 and 0 < item_bytes <= _MAX_HEADER_BYTES and item_bytes % sample_bytes(datatype) == 0
    if not (sound and _FIXED_BYTES <= length <= _MAX_HEADER_BYTES and 0 <= rate < math.inf):
        raise ValueError("not a header")
    extra = file.read(length - _FIXED_BYTES)
    if len(extra) < length - _FIXED_BYTES:
        raise ValueError("not a header")
    tagged = _dictionary(extra).get("rx_freq") if extra else None
    frequency = float(tagged) if isinstance(tagged, int | float) and math.isfinite(tagged) else 0.0
    return _Segment(datatype, item_bytes, rate, frequency, (int(seconds), float(fraction)), Extent(length, size))


def _dictionary(serialised: bytes) -> dict[str, Any]:
    value, entries = decode_pmt(serialised), {}
    while isinstance(value, tuple):  # older versions of GNU Radio write a dictionary as a list of pairs
        (key, entry), value = value
        entries[key] = entry
    return dict(value or entries)


def _uniform(segments: Iterator[_Segment], path: Path, salvage: bool) -> Iterator[_Segment]:
    """A recording has one rate and one type of sample."""
    first, count = None, 0
    for segment in segments:
        first = first or segment
        if segment[:3] != first[:3]:
            change = f"rate from {first.rate:g} to {segment.rate:g}" if segment.rate != first.rate else "type"
            if salvage:
                return
            raise FileError(path, f"changes its sample {change} at sample {count}; --salvage reads up to there")
        count += (segment.extent.size or 0) // segment.item_bytes
        yield segment


def _captures(segments: Iterator[_Segment], named: Capture) -> tuple[int, list[Capture]]:
    """The number of samples, and a capture wherever a tag gave a new frequency or time."""
    captures: list[Capture] = []
    count, before = 0, None
    for segment in segments:
        time = utc_time(sum(segment.time)) if before is None or _is_new_time(before, segment) else None
        if before is None:
            captures.append(Capture(0, segment.frequency or named.center_freq, time or named.time))
        elif time or segment.frequency != before.frequency:
            captures.append(Capture(count, segment.frequency or named.center_freq, time))
        count, before = count + (segment.extent.size or 0) // segment.item_bytes, segment
    return count, captures


def _is_new_time(before: _Segment, segment: _Segment) -> bool:
    """The sink moves its clock on at the end of a full segment, but leaves it standing when another tag ends one."""
    elapsed = ((segment.time[0] - before.time[0]) + (segment.time[1] - before.time[1])) * segment.rate
    return min(abs(elapsed), abs(elapsed - (before.extent.size or 0) / before.item_bytes)) >= 1


def _joined(extents: Iterator[Extent]) -> Iterator[Extent]:
    """With detached headers the samples are one run."""
    offset, size = next(extents)
    for following in extents:
        if following.offset == offset + (size or 0):
            size = (size or 0) + (following.size or 0)
        else:
            yield Extent(offset, size)
            offset, size = following
    yield Extent(offset, size)
