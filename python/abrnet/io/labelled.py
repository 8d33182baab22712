"""Users' labelled signals: annotated SigMF recordings, or a folder of recordings for each label."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abrnet.dsp import Samples
from abrnet.errors import FileError
from abrnet.io.annotations.fields import is_classifiers_guess
from abrnet.io.recordings import Recording, is_sidecar, open_recording
from abrnet.io.recordings.sigmf_files import has_metadata, is_archive, is_metadata
from abrnet.io.recordings.sigmf_metadata import Metadata, first_index, number, whole_number

EXCERPT_SAMPLES, MAX_EXCERPTS = 2**20, 16  # of each annotation or file, spread over it
MAX_HELD = 2**29  # samples, in 4 GiB
NOT_RECORDINGS = (".txt", ".md", ".json", ".png", ".jpg", ".csv", ".db", ".ini")


@dataclass
class Excerpt:
    path: Path
    label: str
    samples: Samples
    sample_rate: float
    band: tuple[float, float] | None  # centre and width, as fractions of the rate


@dataclass
class _Span:
    label: str
    start: int
    stop: int
    band: tuple[float, float] | None = None


def _annotated_spans(recording: Recording, annotations: Sequence[Metadata]) -> Iterator[_Span]:
    metadata, path, count = recording.metadata, recording.meta_path or recording.path, recording.sample_count or 0
    for fields in annotations:
        if not metadata or not (label := str(fields.get("core:label") or "").strip()):
            continue
        start = whole_number(fields, "core:sample_start", path) - first_index(metadata, path)
        if not 0 <= start < count:
            raise FileError(path, f"the annotation {label!r:.40} starts outside the recording, at sample {start}")
        span = _Span(label, start, min(count, start + (whole_number(fields, "core:sample_count", path) or count)))
        low, high = (number(fields, f"core:freq_{edge}_edge", path, signed=True) for edge in ("lower", "upper"))
        if high > low and recording.sample_rate:
            tuned_to = [capture.center_freq for capture in recording.captures if capture.sample_start <= start][-1]
            span.band = ((low + high) / 2 - tuned_to) / recording.sample_rate, (high - low) / recording.sample_rate
            if abs(span.band[0]) > 0.5:
                raise FileError(path, f"the frequency edges of {label!r:.40} lie outside the recorded band")
        yield span


def _excerpts(recording: Recording, spans: Sequence[_Span], room: int) -> list[Excerpt]:
    """Read the recording once, keeping only what the spans need."""
    wanted = []
    for span in spans:
        length = min(EXCERPT_SAMPLES, span.stop - span.start)
        count = min(MAX_EXCERPTS, -(-(span.stop - span.start) // length))
        for start in np.linspace(span.start, span.stop - length, count).astype(int):
            if (room := room - length) < 0:
                raise FileError(recording.path, f"takes the labelled samples past the limit of {MAX_HELD:,}")
            blank = np.empty(length, np.complex64)
            wanted.append((start, Excerpt(recording.path, span.label, blank, recording.sample_rate, span.band)))
    position = 0
    for _, chunk in recording.chunks():
        for start, excerpt in wanted:
            low, high = max(start, position), min(start + len(excerpt.samples), position + len(chunk))
            if low < high:
                excerpt.samples[low - start : high - start] = chunk[low - position : high - position]
        position += len(chunk)
    return [excerpt for _, excerpt in wanted]


def _visible(folder: Path) -> list[Path]:
    paths = (p for p in folder.iterdir() if not p.name.startswith(".") and p.suffix.lower() not in NOT_RECORDINGS)
    return sorted(p for p in paths if not is_sidecar(p))


def _labelled_files(source: Path) -> list[tuple[Path, str | None]]:
    """Each recording, with its folder's name or, where its annotations are to name it, None."""
    if not source.is_dir():
        return [(source, None)]
    files: list[tuple[Path, str | None]] = [(p, None) for p in _visible(source) if is_metadata(p) or is_archive(p)]
    for folder in filter(Path.is_dir, _visible(source)):
        files += [(p, folder.name) for p in _visible(folder) if is_metadata(p) or is_archive(p) or not has_metadata(p)]
    if not files:
        raise FileError(source, "holds no SigMF recordings, and no folder of recordings for each label")
    return files


def load_excerpts(sources: Sequence[Path], own_annotations: bool = False) -> list[Excerpt]:
    """The classifier's own unedited annotations are guesses, and count as labels only with `own_annotations`."""
    excerpts: list[Excerpt] = []
    room, guesses = MAX_HELD, 0
    for path, label in (file for source in sources for file in _labelled_files(source)):
        recording = open_recording(path)
        if not recording.sample_count:
            raise FileError(path, "is a stream; training needs files")
        annotations = recording.metadata["annotations"] if recording.metadata and not label else []
        trusted = [fields for fields in annotations if own_annotations or not is_classifiers_guess(fields)]
        guesses += len(annotations) - len(trusted)
        spans = [_Span(label, 0, recording.sample_count)] if label else list(_annotated_spans(recording, trusted))
        if not spans and len(trusted) == len(annotations):
            raise FileError(path, "has no annotation with a core:label; or put it in a folder named for its label")
        found = _excerpts(recording, spans, room) if spans else []
        room -= sum(len(excerpt.samples) for excerpt in found)
        excerpts += found
    cure = "correct or comment on those that you have checked, or take them all as truth with --own-annotations"
    if guesses and not excerpts:
        raise FileError(sources[0], f"the only annotations are the classifier's own, unedited; {cure}")
    if guesses:
        logging.getLogger(__name__).warning(
            "left out %d of the classifier's own unedited annotations; %s", guesses, cure
        )
    return excerpts
