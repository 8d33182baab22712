"""The `global` and `captures` of a metadata file: what was recorded, and how the radio was tuned.

A field that we wrote has a copy in `abrnet:filled_in`. While the two agree it is ours to correct; any other stays.
"""

import math
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

from sigmf import __specification__
from sigmf.keys import SIGMF_DATASET_EXT

from abrnet.io.annotations.fields import START
from abrnet.io.annotations.findings import Spans
from abrnet.io.recordings import Capture, Recording
from abrnet.io.recordings.sigmf_files import is_archive
from abrnet.io.recordings.sigmf_metadata import Metadata, first_index, number, whole_number

FILLED_IN, FINGERPRINT = "abrnet:filled_in", "abrnet:data_checksum"
DATATYPE, RATE, FREQUENCY = "core:datatype", "core:sample_rate", "core:frequency"

_FINGERPRINT_BYTES = 1 << 16
# Radios tag the rate and frequency that they reached, a little off what was asked for and saved.
_SAME_RATE, _SAME_FREQUENCY = 1e-5, 1e-7


class Tuning(NamedTuple):
    """A centre frequency and the samples heard with it. The radio was tuned to it no earlier than `since`."""

    since: int
    start: int
    stop: int
    frequency: float


def tunings_of(heard: Mapping[float, Spans]) -> list[Tuning]:
    """In order. A retune is put at the end of the tuning before it, since the settling time is not described."""
    tunings: list[Tuning] = []
    for start, stop, frequency in sorted((*span, frequency) for frequency, spans in heard.items() for span in spans):
        last = tunings[-1] if tunings else None
        if last and last.frequency == frequency:
            tunings[-1] = last._replace(stop=stop)
        elif not last or start >= last.stop:
            tunings.append(Tuning(last.stop if last else 0, start, stop, frequency))
    return tunings


def new_metadata(datatype: str, data_path: Path | None, meta_path: Path) -> Metadata:
    """Metadata for a file of nothing but samples. SigMF can only point to a file in the same folder."""
    fields: Metadata = {DATATYPE: datatype, "core:version": __specification__}
    if data_path is None or data_path.parent.resolve() != meta_path.parent.resolve():
        fields["core:metadata_only"] = True
    elif data_path.name != meta_path.with_suffix(SIGMF_DATASET_EXT).name:
        fields["core:dataset"] = data_path.name
    fields[FILLED_IN] = {DATATYPE: datatype}
    return {"global": fields, "captures": [{START: 0}], "annotations": []}


def describe(recording: Recording, meta_path: Path) -> Metadata:
    """Metadata for a recording that has none at `meta_path`."""
    if recording.metadata is not None:
        pointer = new_metadata(recording.datatype, None if is_archive(recording.path) else recording.path, meta_path)
        del pointer["global"][FILLED_IN]
        fields = recording.metadata["global"]
        kept = {key: value for key, value in fields.items() if key not in ("core:dataset", "core:metadata_only")}
        return {**recording.metadata, "global": pointer["global"] | kept}

    layout = recording.layout()
    data_path = recording.path if layout else None
    if recording.sample_count is None and meta_path.with_suffix(SIGMF_DATASET_EXT).exists():
        data_path = meta_path.with_suffix(SIGMF_DATASET_EXT)  # as `tee` keeps what goes through a pipe
    metadata = new_metadata(sigmf_datatype(recording), data_path, meta_path)
    metadata["captures"] = list({c.sample_start: capture_fields(c) for c in recording.captures}.values())
    if recording.sample_rate:
        fill_in(metadata["global"], RATE, recording.sample_rate)
    if recording.channels > 1:
        metadata["global"]["core:num_channels"] = recording.channels
    if layout and any(layout):
        metadata["captures"][0]["core:header_bytes"] = layout.header_bytes
        metadata["global"]["core:trailing_bytes"] = layout.trailing_bytes
    return metadata


def sigmf_datatype(recording: Recording) -> str:
    """SigMF has no 24-bit type."""
    return recording.datatype.replace("i24", "i32")


def capture_fields(capture: Capture) -> Metadata:
    fields: Metadata = {START: capture.sample_start}
    if capture.center_freq:
        fill_in(fields, FREQUENCY, capture.center_freq)
    if time := capture.time:
        fields["core:datetime"] = time.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return fields


def is_ours(fields: Metadata, key: str) -> bool:
    """Whether a field is as we wrote it, or is not there."""
    written = fields.get(FILLED_IN)
    return fields.get(key) is None or (isinstance(written, dict) and written.get(key) == fields[key])


def fill_in(fields: Metadata, key: str, value: Any) -> None:
    written = fields.get(FILLED_IN)
    fields[key], fields[FILLED_IN] = value, {**(written if isinstance(written, dict) else {}), key: value}


def same_rate(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_SAME_RATE)


def follow_rate(metadata: Metadata, rate: float, path: Path) -> Iterator[str]:
    """Save the rate where that is ours to do, and yield the contradiction where it is not."""
    saved = number(metadata["global"], RATE, path)
    if rate and not same_rate(saved, rate):
        if not saved or is_ours(metadata["global"], RATE):
            fill_in(metadata["global"], RATE, rate)
        else:
            yield _contradiction(RATE, saved, rate)


def follow_tunings(metadata: Metadata, tunings: list[Tuning], path: Path) -> Iterator[str]:
    """Add a capture for each retune and correct our own, and yield each contradiction of another's."""
    origin, captures = first_index(metadata, path), metadata["captures"]
    if not captures:
        captures.append({START: origin})
    starts = [whole_number(capture, START, path) - origin for capture in captures]
    for tuning in filter(lambda tuning: tuning.frequency, tunings):
        first = max(bisect_right(starts, tuning.start) - 1, 0)
        spanned = captures[first : max(bisect_right(starts, tuning.stop - 1), first + 1)]
        saved = [number(capture, FREQUENCY, path, signed=True) for capture in spanned]
        others = [value for value in saved if not math.isclose(value, tuning.frequency, rel_tol=_SAME_FREQUENCY)]
        if not others:
            continue
        if len(spanned) == 1 and starts[first] < tuning.since:
            captures.insert(first + 1, capture_fields(Capture(origin + tuning.since, tuning.frequency)))
            starts.insert(first + 1, tuning.since)
        # One frequency for several captures would erase the record of a retune.
        elif len(set(saved)) == 1 and all(is_ours(capture, FREQUENCY) for capture in spanned):
            for capture in spanned:
                fill_in(capture, FREQUENCY, tuning.frequency)
        else:
            yield _contradiction(FREQUENCY, others[0], tuning.frequency)


def recorded_anew(metadata: Metadata, data_path: Path | None) -> bool:
    """Whether other samples have taken the place of those that our own metadata described. It then starts afresh."""
    fields = metadata["global"]
    if not is_ours(fields, DATATYPE) or data_path is None or not data_path.is_file():
        return False
    with data_path.open("rb") as file:
        head = file.read(_FINGERPRINT_BYTES)
    before, now = fields.pop(FINGERPRINT, None), None
    if len(head) == _FINGERPRINT_BYTES:
        now = fields[FINGERPRINT] = f"{zlib.crc32(head):08x}"
    return before not in (None, now)


def _contradiction(key: str, saved: float, used: float) -> str:
    return (
        f"its metadata says that {key} is {saved:.10g}, but {used:.10g} was used. That value stays, and the "
        "annotations' edges follow it; edit the metadata if it is wrong"
    )
