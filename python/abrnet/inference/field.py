"""The field classifier: detect, track, extract and recognise, and report on each port.

The stream is analysed in steps that are fixed by the samples alone, so the reports do not depend on how it arrives.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from abrnet.dsp import Samples
from abrnet.inference.blas import one_blas_thread
from abrnet.inference.channel import channel_of
from abrnet.inference.field_model import FieldModel
from abrnet.inference.model_file import Model
from abrnet.inference.report import Report
from abrnet.inference.settings import Settings
from abrnet.inference.strongest import stretches
from abrnet.inference.transmission import Transmission
from abrnet.schema import BASEBAND, END, LISTENED, OUT, SIGNALS, START, UPDATE
from abrnet.signals.baseband import Baseband
from abrnet.signals.intake import CLIPPED_SHARE
from abrnet.signals.plan import Plan, Search
from abrnet.signals.track import Track
from abrnet.signals.tracker import MOST_SIGNALS, Tracker
from abrnet.signals.view import DetectorView, view_of

Ports = Collection[str]
Watcher = Callable[[DetectorView], None]

OUTSHONE = 0.25  # of another signal's energy; the tracker's measure and a look's differ by less

logger = logging.getLogger(__name__)


def search_of(settings: Settings) -> Search:
    rate = settings.sample_rate or 1.0
    offset, bandwidth = (None if hertz is None else hertz / rate for hertz in (settings.offset, settings.bandwidth))
    ignore = tuple((max(low / rate, -0.5), min(high / rate, 0.5)) for low, high in settings.ignore)
    hang = None if settings.hang_time is None or not settings.sample_rate else int(settings.hang_time * rate)
    return Search(offset, bandwidth, tuple((low, high) for low, high in ignore if low < high), hang)


class FieldStream:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = FieldModel(model, settings)
        self.watcher: Watcher | None = None
        self._tracker = Tracker(Plan.of(), Search())
        self._waiting = np.empty(self._tracker.plan.step, np.complex64)
        self._held = 0  # of the samples in `_waiting`
        self.restart(0)
        self.configure(settings)

    def restart(self, origin: int) -> None:
        self._signal_ids, self._has_passed_over = count(1), False
        self._begin(origin)

    def configure(self, settings: Settings) -> None:
        """Whatever changes the plan or the search must follow a flush."""
        self.settings = settings
        self.model.configure(settings)
        plan, search = Plan.of(settings.sample_rate, settings.report_interval), search_of(settings)
        if plan != self._tracker.plan:
            self._tracker, self._waiting = Tracker(plan, search), np.empty(plan.step, np.complex64)
        elif search != self._tracker.search:
            self._tracker.restart(search)

    @property
    def earliest(self) -> int:
        """No report of a new transmission, nor any on `out`, will start before this sample."""
        return self.origin + min(self._shown, self._listened, self._tracker.tape.start, self._unannounced())

    def push(self, samples: Samples, ports: Ports) -> list[Report]:
        reports: list[Report] = []
        step = len(self._waiting)
        # A full step waits for one sample more, so that the stream's last step is known to be that.
        while self._held + len(samples) > step:
            taken, samples = samples[: step - self._held], samples[step - self._held :]
            if self._held:
                self._waiting[self._held :] = taken
                taken, self._held = self._waiting, 0
            reports += self._step(taken, ports, False)
        self._waiting[self._held : self._held + len(samples)] = samples
        self._held += len(samples)
        return reports

    def flush(self, ports: Ports, strongest_only: bool = False) -> list[Report]:
        """End every transmission, report all that is held, and forget the past."""
        if not self._held:
            return []
        reports = self._step(self._waiting[: self._held], ports, True, strongest_only)
        self._begin(self.origin + self._tracker.tape.stop)
        return reports

    def classify_burst(self, samples: Samples) -> list[Report]:
        """Report on the strongest signals of one whole burst, which may have silence around it."""
        reports = self.push(samples, (SIGNALS,)) + self.flush((SIGNALS,), strongest_only=True)
        ends = [report for report in reports if report.values["event"] == END]
        ends.sort(key=lambda report: -report.values["power_db"] - 10 * np.log10(report.sample_count))
        found = []
        for rank, end in enumerate(ends[: self.settings.max_signals]):
            values = {key: value for key, value in end.values.items() if key not in ("event", "signal_id")}
            found.append(Report(0, len(samples), end.verdict, values | {"rank": rank}))
        nothing = self.model.noise if np.isfinite(samples).any() else self.model.void
        return found or [Report(0, len(samples), nothing, {"rank": 0})]

    def _begin(self, origin: int) -> None:
        self.origin = origin  # of the sample that the tracker calls 0
        self._tracker.restart(self._tracker.search)
        self._held = self._shown = self._listened = self._passed_over = 0
        self._open: list[Transmission] = []
        self._to_show: list[Transmission] = []

    def _step(self, samples: Samples, ports: Ports, is_last: bool, strongest_only: bool = False) -> list[Report]:
        tracker = self._tracker
        with one_blas_thread():
            known = list(self._open)
            for track in tracker.advance(samples, is_last):
                if strongest_only and self._is_outshone(track):
                    continue
                self._open.append(Transmission(self.model, tracker, track))
                self._open[-1].advance()
            strongest = max(known, key=lambda transmission: transmission.track.band.power, default=None)
            for transmission in known:
                transmission.advance(transmission is strongest)
                if transmission.successor:
                    self._open.append(Transmission(self.model, tracker, transmission.successor))
                    self._open[-1].advance()
            reports = [*self._lives(ports, is_last), *self._strongest(ports, is_last)]
        tracker.intake.forget(min(self._shown, tracker.tape.start))
        if self.watcher and tracker.floor:
            self.watcher(view_of(tracker, self.origin))
        return [replace(report, sample_start=self.origin + report.sample_start) for report in reports]

    def _is_outshone(self, track: Track) -> bool:
        """Whether enough others are far stronger. A signal at DC may have a carrier there that the tracker lacks."""
        named = [t.track for t in self._open if self._is_reportable(t) and not t.track.is_muted]
        stronger = sum(track.energy < OUTSHONE * other.energy for other in named)
        return stronger >= self.settings.max_signals and not track.band.holds_dc

    def _lives(self, ports: Ports, is_last: bool) -> Iterator[Report]:
        """The reports of `signals` and `baseband`."""
        now, interval = self._tracker.tape.stop, self._tracker.plan.interval
        for transmission in self._open:
            events = []
            if transmission.signal_id is None and self._is_reportable(transmission):
                transmission.signal_id = next(self._signal_ids)
                self._to_show.append(transmission)
                events.append(START)
            if transmission.signal_id is None:
                continue
            if not transmission.track.is_open or transmission.track.is_muted:
                events.append(END)
            elif not events and now >= self._listened + interval:
                events.append(UPDATE)
            if SIGNALS in ports:
                yield from (self._life(transmission, event) for event in events if event != END)
            if BASEBAND in ports:
                yield from self._pieces(transmission)
            if SIGNALS in ports and END in events:
                yield self._life(transmission, END)
        self._open = [t for t in self._open if t.track.is_open and not t.track.is_muted]
        while now >= self._listened + interval or (is_last and now > self._listened):
            start, self._listened = self._listened, min(self._listened + interval, now)
            values = {"event": LISTENED} | self._watched() | self._count_passed_over()
            if SIGNALS in ports:
                yield Report(start, self._listened - start, self.model.noise, values, SIGNALS)

    def _is_reportable(self, transmission: Transmission) -> bool:
        least = self.settings.min_snr_db
        return bool(transmission.evidence) and (least is None or transmission.values()["snr_db"] >= least)

    def _life(self, transmission: Transmission, event: str) -> Report:
        assert transmission.evidence
        track, values = transmission.track, transmission.values(event == END) | {"event": event}
        if transmission.clipped_share > CLIPPED_SHARE:
            values["clipped"] = min(transmission.clipped_share, 1.0)
        return Report(track.start, track.stop - track.start, transmission.evidence.verdict, values, SIGNALS)

    def _pieces(self, transmission: Transmission) -> Iterator[Report]:
        channel = channel_of(transmission, self._tracker.plan)
        if transmission.baseband is None:
            transmission.baseband = Baseband(self._tracker, transmission.track, transmission.extractor, channel)
        for piece in transmission.baseband.pieces(channel):
            life = self._life(transmission, END if piece.is_last else UPDATE)
            values = {"sample_rate": 1 / piece.factor, "center_frequency": piece.centre, "last": piece.is_last}
            yield Report(
                piece.start, piece.stop - piece.start, life.verdict, life.values | values, BASEBAND, piece.samples
            )

    def _unannounced(self) -> int:
        """Where the first transmission starts that has no label yet, or whose label is in doubt."""
        starts = [t.doubt.start if t.doubt else t.track.start for t in self._open if t.doubt or not t.evidence]
        return min(starts, default=self._tracker.tape.stop)

    def _strongest(self, ports: Ports, is_last: bool) -> Iterator[Report]:
        """The reports of `out`."""
        tracker, intake = self._tracker, self._tracker.intake
        settled = tracker.tape.stop if is_last else min(tracker.settled, self._unannounced())
        interval, most = tracker.plan.interval, self.settings.max_signals
        for start, stop, shown in stretches(self._to_show, self._shown, settled, interval, most, is_last):
            self._shown = stop
            if OUT not in ports:
                continue
            shared = self._watched()
            if (clipped := intake.clipped(start, stop) / (stop - start)) > CLIPPED_SHARE:
                shared["clipped"] = min(clipped, 1.0)
            for rank, transmission in enumerate(shown):
                assert transmission.evidence
                values = transmission.values() | shared | {"rank": rank}
                yield Report(start, stop - start, transmission.evidence.verdict, values)
            if not shown:
                verdict = self.model.void if intake.is_void(start, stop) else self.model.noise
                yield Report(start, stop - start, verdict, shared | {"rank": 0})
        self._to_show = [t for t in self._to_show if t.track.is_open or t.track.stop > self._shown]

    def _watched(self) -> dict[str, Any]:
        ranges = self._tracker.search.ranges()
        return {} if ranges == [-0.5, 0.5] else {"watched": ranges}

    def _count_passed_over(self) -> dict[str, int]:
        passed_over, self._passed_over = self._tracker.passed_over - self._passed_over, self._tracker.passed_over
        if passed_over and not self._has_passed_over:
            self._has_passed_over = True
            logger.warning("more than %d signals are on the air at once; the weakest are passed over", MOST_SIGNALS)
        return {"passed_over": passed_over} if passed_over else {}
