"""One recording's or pipe's way into a survey."""

import argparse
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from abrnet.dsp import Samples
from abrnet.errors import FileError, SettingError
from abrnet.inference.stream import StreamClassifier
from abrnet.io.recordings import Recording
from abrnet.schema import SIGNALS
from abrnet.survey import Survey
from abrnet.survey.history import History, Scene
from abrnet.survey.runs import EARLIEST_DATE
from abrnet.survey.transmission import Tuning
from abrnet.survey.waterfall import Waterfall
from abrnet_cli import arguments, jobs, reading, survey_output
from abrnet_cli.survey_sources import File

# The most bins for one tuning, and for a recording that retunes.
_BINS, _RETUNED_BINS = 1024, 2048


@dataclass
class Findings:
    """What a job sends back. A recording that fails part of the way through counts up to there."""

    survey: Survey
    data_path: Path | None = None
    error: FileError | None = None


def new_classifier(args: argparse.Namespace) -> StreamClassifier:
    classifier = StreamClassifier(args.model, **arguments.classifier_settings(args))
    if classifier.model.mode != "field":
        raise SettingError(
            f"--model {args.model} labels single windows and finds no signals; a survey needs a field model"
        )
    classifier.ports = (SIGNALS,)
    return classifier


def survey_file(args: argparse.Namespace, file: File) -> Findings:
    classifier = jobs.kept(new_classifier, args)
    findings = Findings(survey_output.new_survey(args))
    try:
        recording = reading.open_from_args(file.path, args)
        findings.data_path = recording.path.resolve()
        for _ in feed(findings.survey, recording, file, classifier):
            pass
    except FileError as error:
        findings.error = error
    return findings


def feed(survey: Survey, recording: Recording, file: File, classifier: StreamClassifier) -> Iterator[None]:
    """Add a recording's transmissions to a survey, pausing after each batch of results."""
    if not recording.sample_rate and (classifier.settings.report_interval or classifier.settings.hang_time):
        raise FileError(recording.path, "times in seconds need its sample rate; give --sample-rate")
    painter = _painter(survey.history, recording, file) if survey.history and file.picture_cells else None
    for batch in reading.classify_recording(recording, classifier, painter):
        for result in batch:
            survey.add(result, file.name)
        yield


def _painter(history: History, recording: Recording, file: File) -> Callable[[Samples], None]:
    """Draws each chunk at the time and the frequency that the classifier gives its transmissions."""
    captures, position, rate = recording.captures, recording.first_sample, recording.sample_rate or 1.0
    clocks = [capture for capture in captures if capture.time and recording.sample_rate]

    def place(sample: int) -> tuple[Scene, float, float]:
        capture = captures[bisect_right(captures, sample, key=attrgetter("sample_start")) - 1]
        tuning = Tuning.of({"rx_freq": capture.center_freq, "sample_rate": recording.sample_rate}, file.name)
        time = sample / rate
        if index := bisect_right(clocks, sample, key=attrgetter("sample_start")):
            clock = clocks[index - 1]
            if clock.time and clock.time.timestamp() >= EARLIEST_DATE:
                time += clock.time.timestamp() - clock.sample_start / rate
                return Scene(file.name, tuning.axis.unit, True), time, tuning.centre
        return Scene(file.name, tuning.axis.unit, False), time, tuning.centre

    stop = recording.stop_sample or np.inf
    places = [place(max(c.sample_start, position)) for c in captures if c.sample_start < stop]
    scene = places[0][0]
    centres = {centre for other, _, centre in places if other == scene}
    # About as many bins as columns, so that a short recording is not a few wide stripes.
    square = 2 ** int(np.log2(min(recording.read_count or np.inf, file.picture_cells)) / 2)
    bins = _RETUNED_BINS if len(centres) > 1 else int(np.clip(square, 64, _BINS))
    waterfall = Waterfall(min(centres) - rate / 2, max(centres) + rate / 2, bins, file.picture_cells)

    def paint(samples: Samples) -> None:
        nonlocal position
        here, time, centre = place(position)
        position += len(samples)
        if here == scene:
            history.waterfalls[scene] = waterfall
            waterfall.add(samples, time, centre, rate)

    return paint
