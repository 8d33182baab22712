"""What the display shows. Results arrive on the block's thread, and Qt's takes a snapshot at its own pace."""

import threading
from collections import Counter, deque
from dataclasses import dataclass

from abrnet.io.messages import Result
from abrnet.labels import NOISE

# Messages can name any number of ranks and labels; the screen has room for these.
MAX_SIGNALS = 16
MAX_MATRIX_LABELS = 32
# After this long with no result, the last one no longer stands for the present.
STALE_SECONDS = 3.0


@dataclass(frozen=True)
class Snapshot:
    signals: list[Result]  # the latest report, by rank
    stale: bool
    timeline: list[dict[int, Result]]  # for each redraw, oldest first: label and confidence by rank
    confusion: dict[tuple[str, str], int]  # by true label, then label
    scored: int
    right: int


class DisplayState:
    """Takes the same memory however many results it is given."""

    def __init__(self, redraw_interval: float, history: float) -> None:
        self.ticks = max(round(history / redraw_interval), 1)
        self.history = history
        self._stale_ticks = STALE_SECONDS / redraw_interval
        self._lock = threading.Lock()
        self._signals: dict[int, Result] = {}
        self._last_rank = 0
        self._since_tick: dict[int, Result] = {}
        self._idle_ticks = 0
        self._timeline: deque[dict[int, Result]] = deque(maxlen=self.ticks)
        self.reset_score()

    def reset_score(self) -> None:
        with self._lock:
            self._confusion: Counter[tuple[str, str]] = Counter()
            self._matrix_labels: set[str] = set()
            self._scored = self._right = 0

    def add(self, result: Result) -> None:
        rank = result.get("rank", 0)
        if rank >= MAX_SIGNALS:
            return
        with self._lock:
            if rank == 0:
                # Weaker signals stay until a whole report has lacked them, so that their rows do not flicker.
                kept = 0 if result["label"] == NOISE else self._last_rank
                self._signals = {r: signal for r, signal in self._signals.items() if r <= kept}
            self._signals[rank], self._last_rank = result, rank
            # A burst between two redraws must not be hidden by the noise that follows it.
            if result["label"] != NOISE or rank not in self._since_tick:
                self._since_tick[rank] = result
            if rank == 0 and "true_label" in result:
                self._score(result["true_label"], result["label"])

    def tick(self) -> Snapshot:
        """Move the timeline on by one redraw."""
        with self._lock:
            self._idle_ticks = 0 if self._since_tick else self._idle_ticks + 1
            stale = self._idle_ticks > self._stale_ticks
            current = {} if stale else self._signals | self._since_tick
            self._timeline.append({r: {key: s[key] for key in ("label", "confidence")} for r, s in current.items()})
            self._since_tick = {}
            signals = [self._signals[rank] for rank in sorted(self._signals)]
            return Snapshot(signals, stale, list(self._timeline), dict(self._confusion), self._scored, self._right)

    def _score(self, truth: str, label: str) -> None:
        self._scored += 1
        self._right += truth == label
        if len(labels := self._matrix_labels | {truth, label}) <= MAX_MATRIX_LABELS:
            self._matrix_labels = labels
            self._confusion[truth, label] += 1
