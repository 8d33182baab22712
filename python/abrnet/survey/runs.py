"""Turns the messages of any number of classifiers into transmissions, and into the time spent listening."""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from abrnet import schema
from abrnet.labels import NOISE
from abrnet.survey.occupancy import Listening
from abrnet.survey.pieces import MAX_OPEN, Pieces
from abrnet.survey.transmission import LARGEST, Transmission, Tuning

# Far more than are alive at once. The stalest are closed first: their last messages were lost.
MAX_RUNS = 1024
# An `rx_time` before 2000 counts from when the radio was switched on, and is no date.
EARLIEST_DATE = 946_684_800
# Seconds that a message may take to arrive. A stream that is later than that has lost samples.
MAX_DELAY = 2.0

Result = dict[str, Any]


class _Run:
    """One classifier's messages, from one start: its clock, and the transmissions that have not ended."""

    def __init__(self) -> None:
        self.open: dict[Hashable, Transmission] = {}
        self.sequence = -1
        self.first_listened: int | None = None
        self._anchor: tuple[int, float, float] | None = None  # a sample, its time, and the rate from there on
        self._dated = False

    def time_of(self, result: Result, rate: float, prompt: bool) -> tuple[float, bool]:
        """The time of a result's first sample, and whether it is a date. A `prompt` one is sent as its samples end."""
        start = result["sample_start"]
        if "rx_time" in result and result["rx_time"][0] >= EARLIEST_DATE:
            return result["rx_time"][0] + result["rx_time"][1], True
        sample, time, old_rate = self._anchor or (0, 0.0, rate)
        time += (start - sample) / old_rate
        moved = not self._anchor or rate != old_rate
        if "host_time" in result and "sample_rate" in result and (prompt or not self._dated):
            # The host's clock only sets the stream's, since a file can be played faster than it was recorded.
            by_host = result["host_time"] - result["sample_count"] / rate
            if time + MAX_DELAY < by_host < LARGEST:
                time, moved, self._dated = by_host, True, True
        if moved:
            self._anchor = start, time, rate
        return time, self._dated


class _Reports(_Run):
    """The messages of `out` on one tuning, which are pieced together into transmissions."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds = 0.0  # listened to
        self.listened_until = 0
        self.pieces = Pieces(self.open)


class Follower:
    """Hands each transmission to `finished` once, when it ends.

    It takes the messages of `signals`, of `out` and of the burst classifier. Where a classifier sends both `signals`
    and `out`, it follows `signals`. `unplaced` counts results that have no band, as those of single windows do.
    """

    def __init__(self, finished: Callable[[Transmission], object], listening: Listening) -> None:
        self.unplaced = self.passed_over = 0
        self._finished, self._listening = finished, listening
        self._runs: dict[Hashable, _Run] = {}
        self._told_by_signals: dict[tuple[str, Tuning], int] = {}  # and the last sequence number there
        self._last_reports: _Reports | None = None
        self._serials = 0

    def add(self, result: Result, source: str) -> None:
        """Raises KeyError, TypeError or ValueError for what is not a result."""
        if "last" in result:
            return  # a piece of an extract, which `signals` describes too
        if not (0 <= result["sample_start"] < LARGEST and 0 <= result["sample_count"] < LARGEST):
            raise ValueError("samples out of range")
        tuning = Tuning.of(result, source)
        if "event" in result:
            self._add_event(result, source, tuning)
        elif "rank" in result:
            self._add_report(result, source, tuning)
        elif "bandwidth" in result and "offset" in result and result["label"] != NOISE:
            self._finished(self._numbered(_transmission(result, source, tuning, _Run())))
        else:
            self.unplaced += 1

    def on_air(self) -> Iterator[Transmission]:
        """The transmissions that have not ended, as far as they have come."""
        return (heard for run in self._runs.values() for heard in run.open.values())

    def flush(self) -> None:
        """End every transmission where it was last heard."""
        for key in list(self._runs):
            self._close(key)

    def serials(self, count: int = 1) -> int:
        """The first of `count` numbers that no transmission has had."""
        self._serials += count
        return self._serials - count

    def _add_event(self, result: Result, source: str, tuning: Tuning) -> None:
        key, sequence = result.get("run_id", source), int(result.get("sequence", 0))
        if key in self._runs and sequence < self._runs[key].sequence:
            self._close(key)  # an earlier part of a rotated log
        run = self._run(key, _Run)
        run.sequence = sequence
        self._supersede_reports((source, tuning), sequence)
        if result["event"] == schema.LISTENED:
            run.time_of(result, tuning.rate, prompt=True)
            self.passed_over += int(result.get("passed_over", 0))
            self._listening.add(tuning, result["sample_count"] / tuning.rate)
            if run.first_listened is None:
                run.first_listened = result["sample_start"]
            return
        heard = _transmission(result, source, tuning, run)
        # A log, or a subscriber, can begin in the middle of a transmission.
        unheard = ((run.first_listened or 0) - result["sample_start"]) / tuning.rate
        if unheard > 0:
            heard.airtime = max(heard.airtime - unheard, 0.0)
        earlier = run.open.pop(result["signal_id"], None)
        heard.serial = earlier.serial if earlier else self.serials()
        if result["event"] == schema.END:
            self._finished(heard)
            return
        run.open[result["signal_id"]] = heard
        if len(run.open) > MAX_OPEN:
            self._finished(run.open.pop(next(iter(run.open))))

    def _supersede_reports(self, key: tuple[str, Tuning], sequence: int) -> None:
        """Take back the reports on `out` that came just before the first message on `signals`."""
        if key not in self._told_by_signals:
            reports = self._runs.get(key)
            if isinstance(reports, _Reports) and reports.sequence <= sequence and reports.seconds < MAX_DELAY:
                self._listening.add(key[1], -reports.seconds)
                del self._runs[key]
            if len(self._told_by_signals) >= MAX_RUNS:
                del self._told_by_signals[next(iter(self._told_by_signals))]
        self._told_by_signals[key] = sequence

    def _add_report(self, result: Result, source: str, tuning: Tuning) -> None:
        key, sequence = (source, tuning), int(result.get("sequence", 0))
        if sequence >= self._told_by_signals.get(key, math.inf):
            return
        self._told_by_signals.pop(key, None)  # the sink has started again
        start, samples, tiles = result["sample_start"], result["sample_count"], not result["rank"]
        earlier = self._runs.get(key)
        if tiles and isinstance(earlier, _Reports) and start < earlier.listened_until:
            self._close(key)  # so has the classifier
        run = self._run(key, _Reports)
        if tiles:
            # A gap that is neither a retune nor a loss is the work of a filter before the sink.
            filtered = "sequence" in result and sequence == run.sequence + 1 and run is self._last_reports
            gap = max(start - result.get("skipped", 0) - run.listened_until, 0) if filtered else 0
            seconds = (gap + samples) / tuning.rate
            run.time_of(result, tuning.rate, prompt=True)
            self._listening.add(tuning, seconds)
            run.seconds += seconds
            run.listened_until, self._last_reports = start + samples, run
            for heard in run.pieces.ended_before(start, samples):
                self._finished(heard)
        run.sequence = sequence
        if result["label"] != NOISE and "bandwidth" in result:
            run.pieces.add(result, self._numbered(_transmission(result, source, tuning, run)))

    def _numbered(self, heard: Transmission) -> Transmission:
        heard.serial = self.serials()
        return heard

    def _run(self, key: Hashable, kind: type) -> Any:
        """The run, which is now the freshest."""
        run = self._runs[key] = self._runs.pop(key) if key in self._runs else kind()
        if len(self._runs) > MAX_RUNS:
            self._close(next(iter(self._runs)))
        return run

    def _close(self, key: Hashable) -> None:
        for heard in self._runs.pop(key).open.values():
            self._finished(heard)


def _transmission(result: Result, source: str, tuning: Tuning, run: _Run) -> Transmission:
    start, dated = run.time_of(result, tuning.rate, prompt=False)
    return Transmission.of(result, source, tuning, start, result["sample_count"] / tuning.rate, dated)
