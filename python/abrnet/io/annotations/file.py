"""The .sigmf-meta file that annotations go in."""

import copy
import fcntl
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sigmf.keys import SIGMF_DATASET_EXT

from abrnet.errors import FileError
from abrnet.io.annotations import description, replacing
from abrnet.io.annotations.description import DATATYPE, FREQUENCY
from abrnet.io.annotations.fields import CHANNEL, CHECKSUM, COUNT, EXTENSIONS, PLACE, START, sealed, verdict_fields
from abrnet.io.annotations.findings import Findings, Spans
from abrnet.io.annotations.places import Axes, Place
from abrnet.io.atomic import atomic_write
from abrnet.io.recordings import Recording, open_recording, raw, sigmf_files
from abrnet.io.recordings.recording import reading
from abrnet.io.recordings.sample_formats import datatype_named
from abrnet.io.recordings.sigmf_metadata import MAX_METADATA_BYTES, Metadata, load_metadata, whole_number
from abrnet.io.segments import Segment


@dataclass
class AnnotationFile:
    """Making one raises FileError if annotations could not go there, so that a long run is not wasted."""

    path: Path
    data_path: Path | None  # None for a stream
    describe: Callable[[], Metadata]  # gives the metadata while the file does not exist
    datatype: str | None = None  # as the samples are read, where that is known
    channels: int = 1
    channel: int = 0
    force: bool = False
    _written: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        if not sigmf_files.is_metadata(self.path):
            raise FileError(self.path, "annotations go in a file whose name ends in .sigmf-meta")
        self.read()

    @classmethod
    def for_recording(cls, recording: Recording, path: Path, force: bool = False) -> Self:
        data_path = None if recording.sample_count is None else recording.path
        read_as = description.sigmf_datatype(recording), recording.channels, recording.channel
        return cls(path, data_path, lambda: description.describe(recording, path), *read_as, force)

    @classmethod
    def beside(cls, path: Path, sample_format: str | None = None) -> Self:
        """For a recording or its metadata, by name. A raw file need not be written yet."""
        with reading(path):
            meta_path = sigmf_files.metadata_path(path)
            described = sigmf_files.data_paths(path, load_metadata(path)) if path == meta_path and path.exists() else []
        data_path = next(iter(described), path.with_suffix(SIGMF_DATASET_EXT)) if path == meta_path else path

        def describe() -> Metadata:
            # With no metadata, a .sigmf-data file is one that the flowgraph writes from its complex stream.
            named = sample_format or ("cf32" if data_path.suffix == SIGMF_DATASET_EXT else None)
            if recording := recording_if_readable(data_path, named):
                return description.describe(recording, meta_path)
            return description.new_metadata(raw.datatype_of(data_path, named), data_path, meta_path)

        return cls(meta_path, data_path, describe, datatype_named(sample_format) if sample_format else None)

    def read(self) -> Metadata:
        """The metadata as it is now: an editor or another block may have written it since the last save."""
        path = self.path
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise FileError(path, "cannot be written: it is read-only, or its folder is missing")
        with reading(path):
            metadata = load_metadata(path) if path.exists() else copy.deepcopy(self.describe())
            described = sigmf_files.data_paths(path, metadata) if path.exists() else []
        if described and self.data_path and self.data_path.resolve() not in [one.resolve() for one in described]:
            raise FileError(path, f"describes {described[0].name}, not {self.data_path.name}; annotate to another file")
        extensions = metadata["global"].get("core:extensions") or []
        if not isinstance(extensions, list) or not all(isinstance(extension, dict) for extension in extensions):
            raise FileError(path, "core:extensions must be a list of objects")
        for annotation in metadata["annotations"]:
            whole_number(annotation, START, path)
        return metadata

    def save(self, runs: Sequence[Findings], sample_count: int | None = None) -> list[str]:
        """Save what the runs have found so far, up to `sample_count`. Returns what in the file contradicts them."""
        with _locked(self.path.resolve().parent):
            metadata = self.read()
            annotations = replacing.without(metadata["annotations"], self._written)
            before = Axes(metadata, self.path)
            if self._starts_afresh(metadata):
                annotations, before = replacing.without(annotations), Axes(metadata, self.path)
            contradictions = self._follow(metadata, runs, sample_count)
            axes, written = Axes(metadata, self.path), set()
            annotations = [replacing.retuned(annotation, before, axes) for annotation in annotations]
            for run in runs:
                segments = (s for s in run.segments() if sample_count is None or s.sample_start < sample_count)
                new = [self._annotation(segment, axes, sample_count) for segment in segments]
                annotations = replacing.merged(annotations, new, run, axes, self.channel, self.force)
                written |= {annotation[CHECKSUM] for annotation in new}
            metadata["annotations"] = sorted(annotations, key=lambda a: whole_number(a, START, self.path))
            write_metadata(self.path, metadata)
        self._written = written
        return contradictions

    def _starts_afresh(self, metadata: Metadata) -> bool:
        """Forget what we knew of samples that have been recorded over, or that were read in the wrong format."""
        fields = metadata["global"]
        with reading(self.path):
            recorded_anew = description.recorded_anew(metadata, self.data_path)
        if recorded_anew:
            first, *later = metadata["captures"] or [{}]
            metadata["captures"] = [first] + [c for c in later if not description.is_ours(c, FREQUENCY)]
        misread = self.datatype not in (None, fields.get(DATATYPE)) and description.is_ours(fields, DATATYPE)
        if misread:
            description.fill_in(fields, DATATYPE, self.datatype)
            fields["core:num_channels"] = self.channels
        return recorded_anew or misread

    def _follow(self, metadata: Metadata, runs: Sequence[Findings], sample_count: int | None) -> list[str]:
        frequencies = {frequency for run in runs for frequency in run.tunings}
        heard = {f: Spans.union(run.tunings[f] for run in runs if f in run.tunings) for f in frequencies}
        tunings = [t for t in description.tunings_of(heard) if sample_count is None or t.start < sample_count]
        rate = max((rate for run in runs for rate in run.sample_rates), default=0.0)
        contradictions = [*description.follow_rate(metadata, rate, self.path)]
        return contradictions + [*description.follow_tunings(metadata, tunings, self.path)][:1]

    def _annotation(self, segment: Segment, axes: Axes, sample_count: int | None) -> Metadata:
        stop = min(segment.sample_end, sample_count or segment.sample_end)
        low, high = (round(edge, 12) for edge in segment.edges())
        real = (self.datatype or "").startswith("r")  # audio has no negative frequencies
        place = Place(segment.sample_start, stop, max(low, 0.0) if real else low, high)
        annotation = {START: axes.origin + place.start, COUNT: stop - place.start, **axes.edges(place)}
        annotation |= verdict_fields(segment.as_result())
        if self.channels > 1:
            annotation[CHANNEL] = self.channel
        return sealed(annotation | {PLACE: list(place)})


def write_metadata(path: Path, metadata: Metadata) -> None:
    fields = metadata["global"]
    declared = [EXTENSIONS[0] if e.get("name") == "abrnet" else e for e in fields.get("core:extensions") or []]
    fields["core:extensions"] = declared + [e for e in EXTENSIONS if all(d.get("name") != e["name"] for d in declared)]
    # A lone surrogate, which JSON allows, goes back as the escape that it came as.
    text = json.dumps(metadata, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
    if len(text) > MAX_METADATA_BYTES:
        raise FileError(path, f"would pass the limit of {MAX_METADATA_BYTES >> 20} MiB of metadata")
    with atomic_write(path) as file:
        file.write(text)


def recording_if_readable(path: Path, sample_format: str | None) -> Recording | None:
    """None for a file that is yet to be written, or a pipe."""
    with suppress(FileError):
        if path.is_file():
            return open_recording(path, sample_format, salvage=True)
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two writers of one file take turns. The lock is on the folder, since each save replaces the file."""
    with reading(folder):
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
