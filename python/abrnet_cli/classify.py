"""`abrnet classify`: find and label the transmissions in recordings."""

import argparse
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from tqdm import tqdm

from abrnet.dsp import Samples
from abrnet.errors import FileError, SettingError
from abrnet.inference.results import Results
from abrnet.inference.stream import StreamClassifier
from abrnet.io.messages import json_name, to_json
from abrnet.io.recordings import Recording, raw
from abrnet.presentation import clipping_warning
from abrnet.schema import BASEBAND, OUT, SIGNALS
from abrnet_cli import arguments, interrupts, jobs, reading
from abrnet_cli.classify_files import OutputFiles
from abrnet_cli.console import Console, Transcript
from abrnet_cli.segment_table import SegmentTable

_ALL_SIGNALS = 64  # the most that `out` reports at once
_SECONDS_BEFORE_PROGRESS = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings", nargs="+", type=Path, metavar="RECORDING", help="SigMF, WAV or raw I/Q; - is standard input"
    )
    reading.add_arguments(parser)
    add = arguments.add_classifier_options(parser)
    add("--max-signals", type=int, metavar="N", help="show only the N strongest signals at each moment")
    jobs.add_options(add)

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print every report as a line of JSON, in place of the table")
    add("--annotate", action="store_true", help="save the transmissions in the recording's .sigmf-meta file")
    add("--annotate-to", type=Path, metavar="FILE", help="save them in this .sigmf-meta file instead")
    add("--export", type=Path, metavar="FILE", help="write an annotated SigMF copy for viewers: NAME.sigmf-meta")
    add("--plot", type=Path, metavar="FILE", help="draw a labelled spectrogram: .png, .jpg, .svg or .pdf")
    add("--signal", type=arguments.whole_number(0, 2**64 - 1), metavar="ID", help="plot this transmission closely")
    add("--show-detector", action="store_true", help="add the noise floor, the threshold and every box to the plot")
    add("--extract", type=Path, metavar="DIR", help="save each transmission's own samples here, as SigMF")
    add("--force", action="store_true", help="replace files of another kind, and our annotations that have no checksum")


def run(args: argparse.Namespace) -> int:
    if len(args.recordings) > 1 and (args.plot or args.annotate_to or args.export):
        raise SettingError("--plot, --annotate-to and --export take one recording at a time")
    if args.signal is not None and not args.plot:
        raise SettingError("--signal chooses what --plot draws; give --plot FILE too")
    if args.show_detector and (not args.plot or args.signal is not None):
        raise SettingError("--show-detector draws on the spectrogram; give --plot FILE too, without --signal")
    console = Console()
    pipes = any(path == raw.STANDARD_INPUT or path.is_fifo() for path in args.recordings)
    if pipes or not jobs.is_parallel(args, len(args.recordings)):
        classifier = _new_classifier(args)
        for path in args.recordings:
            _classify(path, classifier, args, console)
            console.check()
    else:
        paths = [path.absolute() if args.cluster else path for path in args.recordings]
        extract = args.extract and args.extract.absolute()
        # Without the list, which would be sent again with each of its recordings.
        options = argparse.Namespace(**vars(args) | {"recordings": paths[:2], "extract": extract})
        with closing(jobs.in_order(partial(_classify_in_worker, options), paths, args)) as transcripts:
            for transcript in transcripts:
                transcript.replay(console)
                console.check()
    return int(console.failed)


def _new_classifier(args: argparse.Namespace) -> StreamClassifier:
    max_signals = _ALL_SIGNALS if args.max_signals is None else args.max_signals
    classifier = StreamClassifier(args.model, max_signals=max_signals, **arguments.classifier_settings(args))
    if classifier.model.mode != "field" and (args.extract or args.show_detector or args.signal is not None):
        options = "--extract, --signal and --show-detector"
        raise SettingError(f"{options} need a field model, and {args.model} labels every window")
    return classifier


def _classify_in_worker(args: argparse.Namespace, path: Path) -> Transcript:
    transcript = Transcript()
    _classify(path, jobs.kept(_new_classifier, args), args, transcript)
    return transcript


def _classify(path: Path, classifier: StreamClassifier, args: argparse.Namespace, console: Console) -> None:
    failure = None
    try:
        recording = reading.open_from_args(path, args)
        if not recording.sample_rate and (args.report_interval or args.hang_time):
            raise FileError(recording.path, "times in seconds need its sample rate; give --sample-rate")
        _Classification(path, recording, classifier, args, console).run()
    except FileError as error:
        # One bad file should not cost the rest of a folder.
        failure = error
    finally:
        console.write()
    if failure:
        console.fail(failure)


class _Classification:
    """One recording's way from the classifier to the table or JSON, and to the files."""

    def __init__(
        self, path: Path, recording: Recording, classifier: StreamClassifier, args: argparse.Namespace, console: Console
    ) -> None:
        self._recording, self._classifier, self._console = recording, classifier, console
        self._files = OutputFiles(recording, args)
        self._table = None if args.json else SegmentTable(recording)
        self._source = {"recording": json_name(str(path))} if len(args.recordings) > 1 else {}
        # The port whose messages become rows and annotations.
        self._port = SIGNALS if args.max_signals is None and classifier.model.mode == "field" else OUT
        ports = ({OUT} if args.json else set()) | ({self._port} if self._table or self._files.want_results else set())
        ports |= {BASEBAND} if self._files.want_baseband else set()
        classifier.ports = ports
        classifier.watch_detector(self._files.detector_watcher)
        self._reported = False

    def run(self) -> None:
        """An interrupt ends the reading, and what has been found by then is saved and shown."""
        with interrupts.held():
            try:
                with closing(self._batches()) as batches:
                    for batch in batches:
                        self._take(batch)
            finally:
                if self._reported:
                    self._finish()

    def _batches(self) -> Generator[Results, None, None]:
        hidden = None if self._recording.read_count and self._console.shows_progress and self._table else True
        count, delay = self._recording.read_count, _SECONDS_BEFORE_PROGRESS
        with tqdm(total=count, unit="S", unit_scale=True, leave=False, delay=delay, disable=hidden) as progress:

            def on_samples(samples: Samples) -> None:
                # With nobody reading, a file is still worth finishing for what is saved of it. A radio never ends.
                if not ((self._files.want_results or self._files.want_baseband) and self._recording.read_count):
                    self._console.check()
                self._files.push(samples)
                progress.update(len(samples))

            try:
                yield from reading.classify_recording(self._recording, self._classifier, on_samples)
            except (OSError, FileError):
                yield from self._classifier.flush()
                raise

    def _take(self, batch: Results) -> None:
        self._reported = True
        for result in batch:
            if not self._table and batch.port == OUT:
                self._console.print(to_json(result | self._source))
            if batch.samples is not None:
                self._files.add_piece(result, batch.samples)
            if batch.port == self._port:
                self._files.add(result)
                if self._table:
                    self._console.print_lines(self._table.add(result))
            if "clipped" in result:
                self._console.warn(self._recording.path, clipping_warning(result["clipped"]), once_for="clipping")
        self._console.flush()

    def _finish(self) -> None:
        try:
            for contradiction in self._files.save():
                self._console.warn(self._recording.path, contradiction)
            if advice := self._files.advice():
                self._console.warn(self._recording.path, advice, once_for="viewers")
        finally:
            if self._table:
                self._console.print_lines(self._table.finish())
