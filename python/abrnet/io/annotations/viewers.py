"""What inspectrum and IQEngine need of a recording, and a copy of one that meets it."""

import shlex
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from sigmf.keys import SIGMF_DATASET_EXT

from abrnet.io.annotations import description
from abrnet.io.recordings import Recording
from abrnet.io.recordings.sigmf_metadata import Metadata

_SHOWN_DATATYPES = ("cf32_le", "ci16_le", "ci8", "cu8")


def viewing_advice(recording: Recording, meta_path: Path) -> str | None:
    """Both read bare samples from the .sigmf-data file beside the metadata, whatever `core:dataset` says."""
    if recording.sample_count is None:
        return None
    layout, data_path = recording.layout(), meta_path.with_suffix(SIGMF_DATASET_EXT)
    if not recording.sample_rate:
        return "with no sample rate the annotations have no edges for inspectrum or IQEngine; give --sample-rate"
    if not layout or layout.header_bytes or recording.channels > 1 or recording.datatype not in _SHOWN_DATATYPES:
        return "inspectrum and IQEngine cannot read these samples; --export NAME.sigmf-meta writes a copy that they can"
    if data_path.exists():
        return None
    target = recording.path.name if recording.path.parent == data_path.parent else recording.path.absolute()
    link = shlex.join(["ln", "-s", "--", str(target), str(data_path)])
    return f"inspectrum and IQEngine look for a {SIGMF_DATASET_EXT} file; make one with: {link}"


def describe_copy(recording: Recording, meta_path: Path) -> Metadata:
    """Metadata for the samples that are read of a recording, as complex floats numbered from 0."""
    metadata = description.new_metadata("cf32_le", meta_path.with_suffix(SIGMF_DATASET_EXT), meta_path)
    if recording.sample_rate:
        description.fill_in(metadata["global"], description.RATE, recording.sample_rate)
    captures = {}
    for capture in recording.captures:
        start = capture.sample_start - recording.first_sample
        if start < 0 and capture.time:
            capture = replace(capture, time=capture.time - timedelta(seconds=start / recording.sample_rate))
        if recording.read_count is None or start < recording.read_count:
            captures[max(start, 0)] = description.capture_fields(replace(capture, sample_start=max(start, 0)))
    return metadata | {"captures": list(captures.values())}
