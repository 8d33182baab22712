"""What the display shows. Results and spectra arrive on the blocks' threads; Qt's takes a snapshot at its own pace."""

import threading
from collections import Counter, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from abrnet.io.messages import Result
from abrnet.labels import NOISE
from abrnet.survey.transmission import HERTZ

from .emitters import Emitters, Listed
from .history import ASSUMED_RATE, STALE_SECONDS, BandHistory, Box, Tuning
from .spectrogram import ROWS, Spectrogram

MAX_MATRIX_LABELS = 32  # messages can name any number; the screen has room for these
LISTING_SECONDS = 0.5  # figures that change more often cannot be read
# A box that is on the air grows with the picture, but only so far past the last result: the classifier may be behind.
LEAD_SECONDS = 0.5
WARNING_SECONDS = 5.0  # long enough to read a warning that one burst brought


@dataclass
class Snapshot:
    result: Result | None = None  # of the chosen signal, or else the strongest
    ended: bool = False  # that signal is no longer on the air
    stale: bool = False  # no results have come for a while
    clipped: float | None = None
    # For results with no band. The label and confidence at each redraw, oldest first:
    timeline: list[tuple[str | None, float]] = field(default_factory=list)
    confusion: dict[tuple[str, str], int] = field(default_factory=dict)  # by true label, then label
    scored: int = 0
    right: int = 0
    # For results with a band.
    now: float = 0.0
    in_hertz: bool = True
    tunings: list[Tuning] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    on_air: set[Hashable] = field(default_factory=set)
    on_air_until: float = 0.0
    picture: tuple[float, NDArray[np.uint8]] | None = None
    emitters: dict[int, Listed] = field(default_factory=dict)
    chosen_emitter: int | None = None
    chosen_boxes: set[Hashable] = field(default_factory=set)


class DisplayState:
    """Takes a bounded amount of memory however many results it is given."""

    def __init__(self, redraw_interval: float, history: float) -> None:
        self.ticks = max(round(history / redraw_interval), 1)
        self.history = history
        self._interval = redraw_interval
        self._lock = threading.Lock()
        self._clock = self._heard_at = 0.0  # seconds, counted in redraws
        self._signals_at = self._listed_at = self._clipped_at = -np.inf
        self._clipped = 0.0
        self._latest: Result | None = None  # the last that was of the strongest signal
        self._since_tick: Result | None = None
        self._timeline: deque[tuple[str | None, float]] = deque(maxlen=self.ticks)
        self._band = BandHistory(history)
        self._spectrogram: Spectrogram | None = None
        self._spectra: deque[tuple[int, int, NDArray[np.uint8]]] = deque(maxlen=ROWS)  # not yet in the spectrogram
        self._chosen_emitter: int | None = None
        self._chosen_box: Box | None = None
        self.reset_score()
        self.forget_emitters()

    def reset_score(self) -> None:
        with self._lock:
            self._confusion: Counter[tuple[str, str]] = Counter()
            self._matrix_labels: set[str] = set()
            self._scored = self._right = 0

    def forget_emitters(self) -> None:
        with self._lock:
            self._emitters = Emitters()
            self._listing: dict[int, Listed] = {}
            self._chosen_emitter = None

    def add(self, result: Result) -> None:
        if "last" in result:
            return  # a piece of an extract, whose rate and place are its own
        with self._lock:
            self._heard_at = self._clock
            if "clipped" in result:
                self._clipped, self._clipped_at = result["clipped"], self._clock
            if "event" in result:
                self._add_event(result)
                return
            if result.get("rank", 0) == 0:
                self._add_strongest(result)
            # Where both ports are connected, `signals` has all that `out` has.
            if ("rank" in result or "bandwidth" in result) and not self._follows_signals():
                self._emitters.add(result, self._band.add(result))

    def samples_in_a_row(self) -> float:
        """Of the waterfall."""
        source = self._band.source
        return self.history / ROWS * (source.rate if source else ASSUMED_RATE)

    def add_spectra(self, first: int, last: int, levels: NDArray[np.uint8]) -> None:
        """Take the spectra of equal parts of the samples between two positions. This never waits for a lock."""
        self._spectra.append((first, last, levels))

    def choose(self, choice: Box | int | None) -> dict[str, float] | None:
        """Choose a box, an emitter by its id, or nothing. Returns its frequency, and its band if in the stream."""
        with self._lock:
            self._chosen_box = choice if isinstance(choice, Box) else None
            self._chosen_emitter = self._emitters.owner_of(choice) if isinstance(choice, Box) else choice
            if isinstance(choice, Box):
                middle, width = (choice.low + choice.high) / 2, choice.result["bandwidth"]
                absolute = "frequency" in choice.result
            elif choice in self._listing:
                row = self._listing[choice].row
                middle, width, absolute = row["frequency"], row["bandwidth"], row["frequency_unit"] == HERTZ
            else:
                return None
            tuning, band = self._band.tunings[-1], {"frequency": middle} if absolute else {}
            if tuning.low <= middle <= tuning.high:
                band |= {"offset": middle - tuning.centre, "bandwidth": width}
            return band

    def tick(self) -> Snapshot:
        """Move on by one redraw."""
        picture = self._picture()
        with self._lock:
            self._clock += self._interval
            stale = self._clock - self._heard_at > STALE_SECONDS + self._interval
            shown = self._since_tick or (None if stale else self._latest)
            self._timeline.append((shown["label"], shown["confidence"]) if shown else (None, 0.0))
            self._since_tick = None
            snapshot = Snapshot(
                self._latest, stale=stale, timeline=list(self._timeline), confusion=dict(self._confusion)
            )
            snapshot.scored, snapshot.right = self._scored, self._right
            if self._clock - self._clipped_at < WARNING_SECONDS:
                snapshot.clipped = self._clipped
            if self._band.tunings:
                self._describe_band(snapshot, picture)
            return snapshot

    def _picture(self) -> tuple[float, NDArray[np.uint8]] | None:
        """Spectra wait until a result has said how samples count against time."""
        while (source := self._band.source) and self._spectra:
            first, last, levels = self._spectra.popleft()
            times = np.linspace(source.time_of(first), source.time_of(last), len(levels) + 1).tolist()
            self._spectrogram = self._spectrogram or Spectrogram(self.history)
            for start, end, spectrum in zip(times, times[1:], levels, strict=False):
                self._spectrogram.write(start, end, spectrum)
        return self._spectrogram.picture() if self._spectrogram else None

    def _follows_signals(self) -> bool:
        return self._clock - self._signals_at < STALE_SECONDS

    def _add_event(self, result: Result) -> None:
        if not self._follows_signals():
            self._band.boxes = {key: box for key, box in self._band.boxes.items() if "event" in box.result}
        self._signals_at = self._clock
        self._emitters.add(result, self._band.add(result))
        self._latest = result

    def _add_strongest(self, result: Result) -> None:
        self._latest = result
        # A burst between two redraws must not be hidden by the noise that follows it.
        if result["label"] != NOISE or not self._since_tick:
            self._since_tick = result
        if "true_label" in result:
            self._score(result["true_label"], result["label"])

    def _describe_band(self, snapshot: Snapshot, picture: tuple[float, NDArray[np.uint8]] | None) -> None:
        band = self._band
        band.forget_the_old()
        if self._clock - self._listed_at >= LISTING_SECONDS:
            self._listing, self._listed_at = self._emitters.listing(), self._clock
        # The picture is a little ahead of the results.
        snapshot.now, snapshot.picture = max(band.now, picture[0]) if picture else band.now, picture
        snapshot.tunings, snapshot.boxes = list(band.tunings), list(band.boxes.values())
        snapshot.in_hertz = band.tunings[-1].width != 1
        snapshot.emitters, snapshot.chosen_emitter = self._listing, self._chosen_emitter
        snapshot.on_air = set() if snapshot.stale else {box.key for box in snapshot.boxes if box.heard_until > band.now}
        snapshot.on_air_until = min(snapshot.now, band.now + LEAD_SECONDS)
        if box := self._box_in_focus(snapshot):
            snapshot.result, snapshot.ended = box.result, box.key not in snapshot.on_air

    def _box_in_focus(self, snapshot: Snapshot) -> Box | None:
        if self._chosen_box:
            self._chosen_box = self._band.boxes.get(self._chosen_box.key, self._chosen_box)
            snapshot.chosen_boxes = {self._chosen_box.key}
            return self._chosen_box
        if self._chosen_emitter in self._listing:
            listed = self._listing[self._chosen_emitter]
            middle, reach = listed.row["frequency"], listed.row["bandwidth"]
            near = (box for box in snapshot.boxes if box.low - reach < middle < box.high + reach)
            snapshot.chosen_boxes = {box.key for box in near if self._emitters.owner_of(box) == self._chosen_emitter}
            return listed.box
        if self._latest is None or ("event" not in self._latest and not self._follows_signals()):
            return None  # rank 0 is the strongest
        on_air = [box for box in snapshot.boxes if box.key in snapshot.on_air]
        last_heard = snapshot.boxes[-1] if snapshot.boxes else None
        return max(on_air, key=lambda box: box.result.get("power_db", 0.0), default=last_heard)

    def _score(self, truth: str, label: str) -> None:
        self._scored += 1
        self._right += truth == label
        if len(labels := self._matrix_labels | {truth, label}) <= MAX_MATRIX_LABELS:
            self._matrix_labels = labels
            self._confusion[truth, label] += 1
