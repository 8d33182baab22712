# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that writes transmissions as SigMF annotations."""

import time
from os import PathLike
from pathlib import Path

import pmt

from abrnet.errors import AbrnetError, FileError
from abrnet.io.annotations import MAX_ANNOTATIONS, AnnotationFile, Findings
from abrnet.io.annotations.alignment import Target, misalignment
from abrnet.io.annotations.file import recording_if_readable
from abrnet.io.annotations.places import Axes
from abrnet.io.messages import Result

from .result_consumer import ResultConsumer

# Saving a large file again and again may take this share of the time at most.
_SAVING_SHARE = 0.1
# Of a recording that is played again and again. More than one, since a File Sink that lags looks the same at first.
_KEPT_LENGTHS = 2


class annotation_sink(ResultConsumer):
    """Saves one annotation for each transmission in a recording's .sigmf-meta file.

    It takes the messages of a classifier's `signals` port, or of `out`. It replaces only annotations that it or
    `abrnet classify` made, that nobody has edited, and that lie where this run looked. `dropped` counts the
    transmissions past the limit of one file.

    Parameters
    ----------
    path
        The recording that the flowgraph reads or writes, or its .sigmf-meta file.
    sample_format
        "cf32", "cs16", "cs8" or "cu8", for a raw file with no metadata whose name does not say.
    save_interval
        Seconds between saves while running. It also saves when the flowgraph stops.
    """

    def __init__(self, path: str | PathLike[str], sample_format: str = "", save_interval: float = 10.0) -> None:
        super().__init__("annotation_sink")
        self._path, self._sample_format = Path(path).expanduser(), sample_format or None
        self._file = AnnotationFile.beside(self._path, self._sample_format)
        self._first_written = self._last_written()
        self._save_interval = save_interval
        self._next_save = time.monotonic() + save_interval
        self._unsaved = False
        self._runs: dict[object, Findings] = {}
        self._starts = 0
        self._said: set[str] = set()

    @property
    def dropped(self) -> int:
        return sum(run.dropped for run in self._runs.values())

    def finish(self) -> None:
        self._save(final=True)
        self._starts += 1

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        if "sample_start" not in result or "sample_count" not in result:
            raise ValueError("no sample_start and sample_count")
        if "last" in result:
            raise ValueError("a piece of an extract; connect `signals` in place of `baseband`")
        if "burst_id" in result:
            self._say("bursts are not annotated: they do not say where in the recording they lie. Use the classifier")
            return
        # Messages of `out` have no run_id; the runs that share this sink differ in these.
        key = result.get("run_id") or (self._starts, result.get("model"), *result.get("watched", ()))
        run = self._runs.get(key) or self._runs.setdefault(key, Findings())
        self._unsaved |= not run.dropped
        run.add(result)
        if run.dropped:
            self._say(f"the limit of {MAX_ANNOTATIONS} annotations is reached; no more are kept")
        if time.monotonic() >= self._next_save:
            self._save(final=False)

    def _save(self, final: bool) -> None:
        began = time.monotonic()
        try:
            if self._unsaved:
                self._unsaved = not self._save_aligned(final)
        except AbrnetError as error:
            self.log.error(str(error))
        now = time.monotonic()
        self._next_save = now + max(self._save_interval, (now - began) / _SAVING_SHARE if self._save_interval else 0)

    def _save_aligned(self, final: bool) -> bool:
        """Save the runs whose sample numbers are the recording's. Returns whether that was all of them."""
        recording = recording_if_readable(self._file.data_path or self._path, self._sample_format)
        sample_count = (recording and recording.sample_count) or 0
        growing = self._last_written() != self._first_written
        target = Target(Axes(self._file.read(), self._file.path).rate, sample_count, growing)
        runs = []
        # `signals` comes last, so that it replaces what the same classifier's `out` said.
        for _, run in sorted(self._runs.items(), key=lambda item: isinstance(item[0], str)):
            if not (reason := misalignment(run, self._runs.values(), target, final)):
                runs.append(run)
            elif final:
                self._say(f"not annotated: {reason}")
        limit = None if growing else sample_count or None
        if limit and any(stop > limit for run in runs for _, stop in run.described):
            self._say(f"the stream goes on past its {limit:,} samples, as with Repeat; the rest is not annotated")
        if limit:
            for run in self._runs.values():
                run.forget_from(_KEPT_LENGTHS * limit)
        for contradiction in self._file.save(runs, limit) if runs else ():
            self._say(contradiction)
        return len(runs) == len(self._runs)

    def _last_written(self) -> int | None:
        data_path = self._file.data_path
        return data_path.stat().st_mtime_ns if data_path and data_path.exists() else None

    def _say(self, problem: str) -> None:
        if problem not in self._said:
            self._said.add(problem)
            self.log.error(str(FileError(self._path, problem)))
