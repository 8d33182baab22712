"""The detector's hits, and which signal accounts for each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp.spectrum import apart
from abrnet.signals.box import DROWNED, GUARD, Box

# The rows of a table of hits, which has a column for each. BLUR is how far beyond its REACH from the CENTRE a signal
# still spills into a cell, and MARGIN how much higher the floor would have to be for the cell to pass unnoticed.
START, STOP, CENTRE, REACH, BLUR, DENSITY, MARGIN = range(ROWS := 7)
Hits = NDArray[np.float64]

EDGE_SYMBOLS = 8  # by which a box's edges may be off
SKIRT_MARGIN = 2.5  # times the measured skirt, which is itself noisy
# A hard edge spills 1 / (2 pi distance)^2 of the signal's power, over 3/8 of a Hann frame. This allows for six edges.
CLICK = 6 / (4 * np.pi**2 * 0.375)


@dataclass(frozen=True)
class Seed:
    """A cell in which a signal was seen."""

    start: int
    stop: int
    centre: float
    reach: float
    density: float


def accounted_for(box: Box, hits: Hits) -> NDArray[np.bool_]:
    """Which hits lie in the box, on its skirts, or in the clicks of its keying."""
    band, slack = box.band, min(box.hang // 4, EDGE_SYMBOLS / box.band.width)
    during = hits[STOP] > box.start - slack
    if not box.is_open:
        during &= hits[START] < box.stop + slack
    if not during.any():
        return during
    reach = hits[REACH] + hits[BLUR]
    distance = apart(hits[CENTRE], band.centre) - reach
    is_own = (distance < (0.5 + GUARD) * band.width) & (hits[DENSITY] * hits[REACH] < band.power / (2 * DROWNED))
    beyond = np.sin(np.pi * np.maximum(distance, band.width / 2), dtype=np.float32)
    spilt = CLICK * np.pi**2 * band.power / (beyond * beyond * (hits[STOP] - hits[START]))
    if band.skirt or box.casts_shadows:
        [others] = (during > is_own).nonzero()
        spilt[others] += SKIRT_MARGIN * box.spill(hits[CENTRE][others], reach[others])
    return during & (is_own | (hits[MARGIN] < spilt))


class HitPool:
    """A watched signal only borrows its hits, since its outline may yet change."""

    def __init__(self) -> None:
        self._free: Hits = np.empty((ROWS, 0))
        self._lent: dict[Box, list[Hits]] = {}

    def add(self, hits: Hits) -> None:
        self._free = np.hstack([self._free, hits]) if self._free.size else hits

    def spend(self, boxes: Iterable[Box]) -> None:
        for box in boxes:
            self._take(box)

    def lend(self, boxes: Iterable[Box]) -> None:
        for box in boxes:
            if (taken := self._take(box)) is not None:
                self._lent.setdefault(box, []).append(taken)

    def take_back(self, box: Box) -> None:
        if box in self._lent:
            self._free = np.hstack([self._free, *self._lent.pop(box)])

    def write_off(self, box: Box) -> None:
        self._lent.pop(box, None)

    def strongest(self) -> Seed | None:
        """The densest free hit, which is then spent."""
        if not self._free.size:
            return None
        best = self._free[DENSITY].argmax()
        start, stop, centre, reach, _, density, _ = self._free[:, best].tolist()
        self._free[:, best] = self._free[:, -1]
        self._free = self._free[:, :-1]
        return Seed(int(start), int(stop), centre, reach, density)

    def spend_around(self, seed: Seed) -> None:
        """No signal could be outlined from this seed, nor would one be from the hits that touch it or repeat it."""
        hits = self._free
        touching = apart(hits[CENTRE], seed.centre) <= seed.reach + hits[REACH]
        touching &= ((hits[START] < seed.stop) & (hits[STOP] > seed.start)) | (hits[REACH] == seed.reach)
        self._free = hits[:, ~touching]

    def clear(self) -> None:
        self._free = self._free[:, :0]

    def _take(self, box: Box) -> Hits | None:
        if not self._free.size:
            return None
        accounted = accounted_for(box, self._free)
        if not accounted.any():
            return None
        taken, self._free = self._free.compress(accounted, axis=1), self._free.compress(~accounted, axis=1)
        return taken
