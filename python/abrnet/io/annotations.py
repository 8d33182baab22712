"""Writes segments into SigMF metadata."""

import json
import os
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

from sigmf import __specification__
from sigmf.keys import SIGMF_DATASET_EXT

from abrnet import __version__
from abrnet.errors import FileError
from abrnet.io.atomic import atomic_write
from abrnet.io.recordings import Capture, Recording, open_recording, raw, sigmf_files
from abrnet.io.recordings.recording import reading
from abrnet.io.recordings.sample_formats import PACKED_24
from abrnet.io.recordings.sigmf_metadata import (
    MAX_METADATA_BYTES,
    Metadata,
    captures_of,
    first_index,
    load_metadata,
    number,
    whole_number,
)
from abrnet.io.segments import Segment
from abrnet.labels import NOISE

# This many fit within MAX_METADATA_BYTES.
MAX_ANNOTATIONS = 50_000

GENERATOR = "gr-abrnet"
_EXTENSIONS = (
    {"name": "abrnet", "version": "1.0.0", "optional": True},
    {"name": "signal", "version": "1.0.0", "optional": True},
)
_EXTENSION_KEYS = ("confidence", "entropy", "snr_db", "power_db", "frequency")
_SIGNAL_DETAILS = {
    "BPSK": ("digital", "psk", 2),
    "QPSK": ("digital", "psk", 4),
    "8PSK": ("digital", "psk", 8),
    "QAM16": ("digital", "qam", 16),
    "QAM64": ("digital", "qam", 64),
    "PAM4": ("digital", "ask", 4),
    "OOK": ("digital", "ook", 2),
    "CPFSK": ("digital", "fsk", 2),
    "GFSK": ("digital", "fsk", 2),
    "FSK4": ("digital", "fsk", 4),
    "AM-DSB": ("analog", "dsb"),
    "AM-SSB": ("analog", "ssb"),
    "WBFM": ("analog", "fm"),
    "NBFM": ("analog", "fm"),
}


def is_annotated(segment: Segment) -> bool:
    return segment.label != NOISE


def metadata_for_recording(recording: Recording, meta_path: Path) -> Metadata:
    """The metadata to add a recording's annotations to. Raises FileError if they could not go in `meta_path`."""
    data_path = None if recording.sample_count is None else recording.path
    return _existing_metadata(meta_path, data_path) or _describe(recording, meta_path)


def metadata_for_file(path: Path, sample_format: str | None = None) -> tuple[Path, Metadata]:
    """Where the annotations of a file go, and the metadata to add them to. A raw file need not be written yet."""
    with reading(path):
        meta_path = sigmf_files.metadata_path(path)
    if existing := _existing_metadata(meta_path, None if path == meta_path else path):
        return meta_path, existing
    if path.suffix.lower() == ".wav" or sigmf_files.is_archive(path):
        return meta_path, _describe(open_recording(path, salvage=True), meta_path)
    data_path = path.with_suffix(SIGMF_DATASET_EXT) if path == meta_path else path
    # With no metadata, a .sigmf-data file is one that the flowgraph writes from its complex stream.
    datatype = raw.datatype_of(data_path, sample_format or ("cf32" if data_path.suffix == SIGMF_DATASET_EXT else None))
    return meta_path, _new_metadata(datatype, data_path, meta_path)


def write_annotations(meta_path: Path, metadata: Metadata, segments: Sequence[Segment]) -> None:
    """Save `metadata` with the segments in place of the annotations that an earlier run left in it."""
    metadata = {**metadata, "global": dict(metadata["global"]), "captures": [dict(c) for c in metadata["captures"]]}
    if segments:
        _fill_in_tuning(metadata, segments[0].sample_rate, segments[0].center_freq)
    fields = metadata["global"]
    declared = fields.get("core:extensions") or []
    fields["core:extensions"] = declared + [e for e in _EXTENSIONS if all(d.get("name") != e["name"] for d in declared)]

    rate, origin = number(fields, "core:sample_rate", meta_path), first_index(metadata, meta_path)
    captures = captures_of(metadata, meta_path)
    annotations = [a for a in metadata["annotations"] if str(a.get("core:generator")).split(" ")[0] != GENERATOR]
    for segment in filter(is_annotated, segments):
        capture = captures[bisect_right(captures, segment.sample_start, key=lambda c: c.sample_start) - 1]
        annotations.append(_annotation(segment, origin, rate, capture))
    metadata["annotations"] = sorted(annotations, key=lambda a: whole_number(a, "core:sample_start", meta_path))

    # A lone surrogate, which JSON allows, goes back as the escape that it came as.
    text = json.dumps(metadata, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
    if len(text) > MAX_METADATA_BYTES:
        raise FileError(meta_path, f"would pass the limit of {MAX_METADATA_BYTES >> 20} MiB of metadata")
    with atomic_write(meta_path) as file:
        file.write(text)


def _existing_metadata(meta_path: Path, data_path: Path | None) -> Metadata | None:
    if not sigmf_files.is_metadata(meta_path):
        raise FileError(meta_path, "annotations go in a file whose name ends in .sigmf-meta")
    if not os.access(meta_path if meta_path.exists() else meta_path.parent, os.W_OK):
        raise FileError(meta_path, "cannot be written: it is read-only, or its folder is missing")
    if not meta_path.exists():
        return None
    with reading(meta_path):
        metadata = load_metadata(meta_path)
        described = sigmf_files.data_paths(meta_path, metadata)
    if described and data_path and data_path.resolve() not in [path.resolve() for path in described]:
        raise FileError(meta_path, f"describes {described[0].name}, not {data_path.name}; annotate to another file")
    extensions = metadata["global"].get("core:extensions") or []
    if not isinstance(extensions, list) or not all(isinstance(extension, dict) for extension in extensions):
        raise FileError(meta_path, "core:extensions must be a list of objects")
    for annotation in metadata["annotations"]:
        whole_number(annotation, "core:sample_start", meta_path)
    return metadata


def _new_metadata(datatype: str, data_path: Path | None, meta_path: Path) -> Metadata:
    """Metadata for a file of nothing but samples. SigMF can only point to a file in the same folder."""
    fields: Metadata = {"core:datatype": datatype, "core:version": __specification__}
    if data_path is None or data_path.parent.resolve() != meta_path.parent.resolve():
        fields["core:metadata_only"] = True
    elif data_path.name != meta_path.with_suffix(SIGMF_DATASET_EXT).name:
        fields["core:dataset"] = data_path.name
    return {"global": fields, "captures": [{"core:sample_start": 0}], "annotations": []}


def _describe(recording: Recording, meta_path: Path) -> Metadata:
    in_file = recording.sample_count is not None and not sigmf_files.is_archive(recording.path)
    if recording.metadata is not None:
        pointer = _new_metadata(recording.datatype, recording.path if in_file else None, meta_path)["global"]
        kept = {
            k: v for k, v in recording.metadata["global"].items() if k not in ("core:dataset", "core:metadata_only")
        }
        return {**recording.metadata, "global": pointer | kept}

    extents = iter(recording.extents())
    first = next(extents)
    # SigMF has no 24-bit datatype, and its readers expect the samples in one run.
    addressable = in_file and recording.datatype != PACKED_24 and next(extents, None) is None
    datatype = "ci32_le" if recording.datatype == PACKED_24 else recording.datatype
    metadata = _new_metadata(datatype, recording.path if addressable else None, meta_path)
    [capture] = metadata["captures"]
    if addressable and first.offset and first.size:
        capture["core:header_bytes"] = first.offset
        metadata["global"]["core:trailing_bytes"] = recording.path.stat().st_size - first.offset - first.size
    if time := recording.captures[0].time:
        capture["core:datetime"] = time.strftime("%Y-%m-%dT%H:%M:%SZ")
    _fill_in_tuning(metadata, recording.sample_rate, recording.captures[0].center_freq)
    return metadata


def _fill_in_tuning(metadata: Metadata, sample_rate: float, center_freq: float) -> None:
    if sample_rate and not metadata["global"].get("core:sample_rate"):
        metadata["global"]["core:sample_rate"] = sample_rate
    if center_freq and len(metadata["captures"]) == 1:
        metadata["captures"][0].setdefault("core:frequency", center_freq)


def _annotation(segment: Segment, origin: int, rate: float, capture: Capture) -> Metadata:
    annotation: Metadata = {
        "core:sample_start": origin + segment.sample_start,
        "core:sample_count": segment.sample_count,
        "core:label": segment.label,
        "core:generator": f"{GENERATOR} {__version__}",
    }
    # The metadata's own rate and frequency are used, as those are what a viewer draws the edges against.
    if rate and (edges := segment.edges()):
        annotation["core:freq_lower_edge"] = round(capture.center_freq + edges[0] * rate, 3)
        annotation["core:freq_upper_edge"] = round(capture.center_freq + edges[1] * rate, 3)
    annotation["abrnet:model"] = segment.model
    annotation |= {f"abrnet:{key}": round(segment.means[key], 4) for key in _EXTENSION_KEYS if key in segment.means}
    if detail := _SIGNAL_DETAILS.get(segment.label):
        annotation["signal:detail"] = dict(zip(("type", "mod_class", "order"), detail, strict=False))
    return annotation
