"""`abrnet survey`: list who is on the air."""

import argparse
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from tqdm import tqdm

from abrnet.errors import AbrnetError, FileError, SettingError
from abrnet.presentation import printable
from abrnet.survey import Survey
from abrnet.survey.history import MAX_CELLS
from abrnet.survey.logs import read_log
from abrnet_cli import arguments, interrupts, jobs, reading, survey_output
from abrnet_cli.survey_sources import File, Sources

# A report has spectrograms of this many recordings, which share this many cells: about 15 MB of page.
MAX_PICTURES, _ALL_PICTURES_CELLS = 40, 5 * MAX_CELLS
_DEFAULT_RECEIVER = "rx"
_SECONDS_BEFORE_PROGRESS = 2.0
_MAX_JUNK_LINES = 100  # a pipe that begins with more is no log, and may never end
_FOR_SAMPLES = (
    *("format", "sample_rate", "center_freq", "start", "duration"),
    *("offset", "bandwidth", "ignore", "min_confidence", "min_snr_db", "report_interval", "hang_time"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = "a recording, a JSON log, a folder of them, - for standard input, or a ZeroMQ address"
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=kinds)
    survey_output.add_arguments(parser)
    reading.add_arguments(parser)
    jobs.add_options(arguments.add_classifier_options(parser))


def run(args: argparse.Namespace) -> int:
    sources, survey = Sources.of(args), survey_output.new_survey(args)
    _refuse_idle_options(sources, args)
    output = survey_output.Output(survey, args, sources.paths())
    errors = [*_add_logs(survey, sources.logs), *_add_recordings(survey, sources.recordings, args)]
    if sources.pipe or sources.addresses:
        with output.live():
            for status in _follow(survey, sources, args):
                output.update(status)
    elif survey.heard_anything:
        output.finish()
    return int(bool(errors) or not survey.heard_anything)


def _refuse_idle_options(sources: Sources, args: argparse.Namespace) -> None:
    if sources.recordings or (sources.pipe and not sources.pipe_is_log):
        return
    for name in _FOR_SAMPLES:
        if getattr(args, name) not in (None, 0) and not (name == "duration" and sources.addresses):
            hint = "; a pipe of samples needs --format" if sources.pipe else ""
            raise SettingError(f"--{name.replace('_', '-')} is for samples, not for the results of a classifier{hint}")


def _progress(files: list[File], unit: str, items: Any = None) -> Any:
    shown = files if items is None else items
    return tqdm(shown, total=len(files), unit=unit, leave=False, delay=_SECONDS_BEFORE_PROGRESS, disable=None)


def _add_logs(survey: Survey, logs: list[File]) -> Iterator[FileError]:
    """In this process and in order, since a transmission can go on from one part of a rotated log into the next."""
    for log in _progress(logs, "log"):
        try:
            for _ in _add_log(survey, log):
                pass
        except FileError as error:
            logging.error("%s", error)
            yield error


def _add_log(survey: Survey, log: File) -> Iterator[None]:
    lines, malformed, unplaced = 0, survey.malformed, survey.follower.unplaced
    for results in interrupts.until_interrupted(read_log(log.path)):
        lines += len(results)
        for result in results:
            survey.add(result or {}, _source(result or {}, log.name))
        if survey.malformed - malformed == lines > _MAX_JUNK_LINES and not log.path.is_file():
            break
        yield
    malformed, unplaced = survey.malformed - malformed, survey.follower.unplaced - unplaced
    if lines and malformed == lines:
        hint = "" if log.path.is_file() else "; for samples, give --format"
        raise FileError(log.name, f"holds no results of a classifier{hint}")
    if unplaced and malformed + unplaced == lines:
        raise FileError(log.name, "its results are of single windows, which have no band; log the field model's")
    if malformed:
        logging.warning("%s: passed over %d of %d lines, which are not results", log.name, malformed, lines)
    if not lines:
        logging.warning("%s: is empty", log.name)


def _source(result: dict[str, Any], place: str) -> str:
    """The recording or the receiver. One that was given no name goes by its log or its address."""
    name = result.get("recording") or result.get("receiver")
    return name if type(name) is str and name != _DEFAULT_RECEIVER else place


def _add_recordings(survey: Survey, recordings: list[File], args: argparse.Namespace) -> Iterator[FileError]:
    if not recordings:
        return
    from abrnet_cli.survey_recordings import survey_file

    pictured = min(len(recordings), MAX_PICTURES)
    cells = min(MAX_CELLS, _ALL_PICTURES_CELLS // pictured)
    files = [
        File(file.name, file.path.absolute() if args.cluster else file.path, cells * (index < pictured))
        for index, file in enumerate(recordings)
    ]
    # Without the list of sources, which would be sent again with each of them.
    options = argparse.Namespace(**vars(args) | {"sources": ()})
    counted = set()
    with closing(jobs.in_order(partial(survey_file, options), files, args)) as outcomes:
        for findings in _progress(files, "recording", outcomes):
            # Raw samples and the metadata that annotates them are one recording.
            if findings.data_path not in counted:
                counted.add(findings.data_path)
                survey.absorb(findings.survey)
            if findings.error:
                logging.error("%s", findings.error)
                yield findings.error


def _follow(survey: Survey, sources: Sources, args: argparse.Namespace) -> Iterator[str]:
    """Add what a pipe or the receivers send, and yield a line of status after each part."""
    if not sources.pipe:
        return _add_receivers(survey, sources.addresses, args.duration)
    pipe = sources.pipe
    steps = _add_log(survey, pipe) if sources.pipe_is_log else _add_samples(survey, pipe, args)
    return (f"Reading {printable(pipe.name)}" for _ in steps)


def _add_samples(survey: Survey, pipe: File, args: argparse.Namespace) -> Iterator[None]:
    from abrnet_cli import survey_recordings

    began = datetime.now(UTC)
    classifier = survey_recordings.new_classifier(args)
    recording = interrupts.unless_interrupted(lambda: reading.open_from_args(pipe.path, args))
    if recording:
        # A pipe is taken for a radio that has just been started.
        recording = replace(recording, captures=[replace(c, time=c.time or began) for c in recording.captures])
        yield from survey_recordings.feed(survey, recording, pipe._replace(picture_cells=MAX_CELLS), classifier)


def _add_receivers(survey: Survey, addresses: list[str], duration: float | None) -> Iterator[str]:
    from abrnet.io.subscriber import Feed, follow, full_address

    feeds = [Feed(address) for address in dict.fromkeys(map(full_address, addresses))]
    status = printable(f"Listening to {', '.join(feed.address for feed in feeds)}")
    print(f"{status}; Ctrl-C stops.", file=sys.stderr)
    received = [0] * len(feeds)
    with closing(follow(feeds, duration=duration)) as results:
        for result in interrupts.until_interrupted(results):
            index = next(index for index, feed in enumerate(feeds) if feed.received > received[index])
            received[index] += 1
            result.setdefault("host_time", time.time())
            survey.add(result, _source(result, feeds[index].address))
            yield status
    for feed in feeds:
        if feed.missed or not feed.received:
            logging.warning(
                "%s: %s", feed.address, f"{feed.missed} results were lost" if feed.missed else "nothing came"
            )
    if survey.follower.unplaced and not survey.heard_anything:
        raise AbrnetError("the results are of single windows, which have no band; publish the field model's")
