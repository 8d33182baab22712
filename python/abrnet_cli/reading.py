"""The options that say how to read a recording, and its way through a classifier. Nothing here prints."""

import argparse
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.inference.results import Results
from abrnet.inference.stream import StreamClassifier
from abrnet.inference.tags import CLOCK, FREQUENCY
from abrnet.io.recordings import Capture, Recording, open_recording
from abrnet.io.recordings.file_names import hertz
from abrnet.io.recordings.sigmf_metadata import MAX_CHANNELS
from abrnet_cli import arguments, interrupts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    add("--format", help="of raw samples whose name does not say: cf32, cs16, cs8, cu8, rs16 or a SigMF datatype")
    add("--sample-rate", type=hertz, metavar="HZ", help="in place of what the recording says")
    add("--center-freq", type=hertz, metavar="HZ", help="in place of what the recording says")
    add(
        "--channel",
        type=arguments.whole_number(0, MAX_CHANNELS - 1),
        metavar="N",
        help="one of several, counted from 0",
    )
    add("--audio", action="store_true", help="read a receiver's audio, in which offsets are audio frequencies")
    add("--start", type=_seconds, default=0.0, metavar="SECONDS", help="begin this far into the recording")
    add("--duration", type=_seconds, metavar="SECONDS", help="read only this much")
    add("--salvage", action="store_true", help="read what there is of a cut, altered or implausible recording")


def open_from_args(path: Path, args: argparse.Namespace) -> Recording:
    """Open a recording as the options say. `args` can be sent to another process; a Recording cannot."""
    recording = open_recording(
        path, args.format, args.sample_rate, args.center_freq, args.salvage, args.channel, args.audio
    )
    return recording.part(args.start, args.duration)


def classify_recording(
    recording: Recording,
    classifier: StreamClassifier,
    on_samples: Callable[[NDArray[np.complex64]], object] | None = None,
) -> Iterator[Results]:
    """Restart the classifier and yield its results, whose sample numbers and times are those of the whole file.

    `on_samples` sees each chunk before it is classified.
    """
    classifier.restart(recording.first_sample)
    # A capture starts exactly where it says, so no old samples follow it.
    classifier.configure(sample_rate=recording.sample_rate, settling_time=0)

    def batches() -> Iterator[Results]:
        for capture, samples in interrupts.until_interrupted(recording.chunks()):
            if on_samples:
                on_samples(samples)
            yield from classifier.push(samples, _tags(recording, capture, classifier.position) if capture else None)
        yield from classifier.flush()

    reported = False
    for batch in batches():
        reported = True
        yield batch
    if not reported and not interrupts.pending():
        count = classifier.position - recording.first_sample
        raise FileError(recording.path, f"its {count} samples are too few to classify")


def _tags(recording: Recording, capture: Capture, position: int) -> dict[str, Any]:
    tags: dict[str, Any] = {FREQUENCY: ([0], [capture.center_freq])}
    timed = capture
    if position == recording.first_sample:
        # The clock has run on from the last capture that gave a time.
        timed = next((c for c in reversed(recording.captures) if c.time and c.sample_start <= position), capture)
    if timed.time:
        elapsed = (position - timed.sample_start) / recording.sample_rate if recording.sample_rate else 0.0
        whole, fraction = divmod(timed.time.microsecond / 1e6 + elapsed, 1.0)
        tags[CLOCK] = [0], [(int(timed.time.replace(microsecond=0).timestamp() + whole), fraction)]
    return tags


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number of seconds, 0 or more, not {text!r}")
    return seconds
