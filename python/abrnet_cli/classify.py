"""`abrnet classify`: label recordings."""

import argparse
import logging
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from abrnet.errors import FileError, SettingError
from abrnet.inference.results import Results
from abrnet.inference.stream import StreamClassifier
from abrnet.io import annotations
from abrnet.io.messages import json_name, to_json
from abrnet.io.recordings import Capture, Recording, open_recording
from abrnet.io.recordings.file_names import hertz
from abrnet.io.recordings.sigmf_files import metadata_path
from abrnet.io.segments import Segment, SegmentMerger
from abrnet_cli import arguments
from abrnet_cli.segment_table import SegmentTable

_SETTINGS = (
    *("offset", "bandwidth", "ignore", "max_signals"),
    *("min_confidence", "min_snr_db", "report_interval", "hang_time"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # By itself argparse takes "-20k" and "-2e4" for options.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.epilog = "Frequencies are in Hz, as 2.4M, 250k or 2.4e6; with no sample rate they are fractions of it."
    parser.add_argument(
        "recordings", nargs="+", type=Path, metavar="RECORDING", help="SigMF, WAV or raw I/Q; - is standard input"
    )

    add = parser.add_argument_group("reading").add_argument
    add("--format", help="of raw samples whose name does not say: cf32, cs16, cs8, cu8 or a SigMF datatype")
    add("--sample-rate", type=hertz, metavar="HZ", help="in place of what the recording says")
    add("--center-freq", type=hertz, metavar="HZ", help="in place of what the recording says")
    add("--salvage", action="store_true", help="read what there is of a cut or altered recording")

    add = parser.add_argument_group("classifying").add_argument
    add("--model", default="field", help="field (the default), radioml, or a model file")
    add("--offset", type=hertz, metavar="HZ", help="classify at this distance from the centre")
    add("--bandwidth", type=hertz, metavar="HZ", help="classify a band this wide")
    add("--max-signals", type=int, metavar="N", help="signals to report at once (default 1)")
    add("--min-confidence", type=float, metavar="P", help="call anything less confident unknown")
    add("--min-snr-db", type=float, metavar="DB", help="pass over weaker signals")
    add("--ignore", type=hertz, nargs=2, action="append", metavar=("LOW", "HIGH"), help="offsets to pass over")
    add("--report-interval", type=float, metavar="SECONDS", help="time between reports")
    add("--hang-time", type=float, metavar="SECONDS", help="how long a signal may pause and still be one signal")
    arguments.add_network_options(add)

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print every result as a line of JSON, in place of the table")
    add("--annotate", action="store_true", help="save the segments in the recording's .sigmf-meta file")
    add("--annotate-to", type=Path, metavar="FILE", help="save them in this .sigmf-meta file instead")
    add("--plot", type=Path, metavar="FILE", help="draw a labelled spectrogram: .png, .jpg, .svg or .pdf")


def run(args: argparse.Namespace) -> int:
    if len(args.recordings) > 1 and (args.plot or args.annotate_to):
        raise SettingError("--plot and --annotate-to take one recording at a time")
    settings = {name: getattr(args, name) for name in _SETTINGS if getattr(args, name) is not None}
    classifier = StreamClassifier(args.model, **settings, **arguments.network_settings(args))
    status = 0
    for path in args.recordings:
        try:
            _classify(path, classifier, args)
        except FileError as error:
            # One bad file should not cost the rest of a folder.
            logging.error("%s", error)
            status = 1
    return status


def _classify(path: Path, classifier: StreamClassifier, args: argparse.Namespace) -> None:
    recording = open_recording(path, args.format, args.sample_rate, args.center_freq, args.salvage)
    if not recording.sample_rate and (args.report_interval or args.hang_time):
        raise FileError(recording.path, "times in seconds need its sample rate; give --sample-rate")
    files = _OutputFiles(recording, args)
    classifier.restart()
    classifier.configure(sample_rate=recording.sample_rate)
    table = SegmentTable(recording)
    source = {"recording": json_name(str(path))} if len(args.recordings) > 1 else {}

    def batches() -> Iterator[Results]:
        for capture, samples in recording.chunks():
            if files.spectrogram:
                files.spectrogram.push(samples)
            yield from classifier.push(samples, _tags(capture) if capture else None)
        yield from classifier.flush()

    reported = False
    try:
        for batch in batches():
            reported = True
            for result in batch:
                files.add(result)
                if args.json:
                    sys.stdout.buffer.write(to_json(result | source) + b"\n")
                else:
                    table.add(result)
            sys.stdout.flush()
    except (KeyboardInterrupt, FileError):
        # A file can be classified again, but what a radio has sent is gone.
        if recording.sample_count is None and reported:
            files.save()
            table.flush()
        raise
    if not reported:
        raise FileError(recording.path, f"its {classifier.position} samples are too few to classify")
    files.save()
    table.flush()


def _tags(capture: Capture) -> dict[str, Any]:
    tags: dict[str, Any] = {"rx_freq": ([0], [capture.center_freq])}
    if time := capture.time:
        tags["rx_time"] = [0], [(int(time.replace(microsecond=0).timestamp()), time.microsecond / 1e6)]
    return tags


class _OutputFiles:
    """The annotations and the picture: checked before the work starts, and written when it ends."""

    def __init__(self, recording: Recording, args: argparse.Namespace) -> None:
        self._recording = recording
        self._merger = SegmentMerger()
        self._segments: list[Segment] = []
        self._meta_path: Path | None = args.annotate_to
        if args.annotate and not args.annotate_to:
            if recording.sample_count is None:
                raise FileError(recording.path, "has no file to annotate; name one with --annotate-to")
            self._meta_path = recording.meta_path or metadata_path(recording.path)
        if self._meta_path:
            annotations.metadata_for_recording(recording, self._meta_path)
        self.spectrogram = None
        if args.plot:
            from abrnet.io.spectrogram import Spectrogram

            arguments.check_output(args.plot, others=[recording.path])
            self.spectrogram = Spectrogram(recording, args.plot)

    def add(self, result: dict[str, Any]) -> None:
        if self._meta_path or self.spectrogram:
            self._segments += filter(annotations.is_annotated, self._merger.add(result))
        if len(self._segments) > annotations.MAX_ANNOTATIONS:
            limit = f"{annotations.MAX_ANNOTATIONS} segments for --annotate and --plot"
            raise FileError(self._recording.path, f"passes the limit of {limit}; --json has no limit")

    def save(self) -> None:
        self._segments += filter(annotations.is_annotated, self._merger.flush())
        if self._meta_path:
            metadata = annotations.metadata_for_recording(self._recording, self._meta_path)
            annotations.write_annotations(self._meta_path, metadata, self._segments)
        if self.spectrogram:
            self.spectrogram.save(self._segments)
