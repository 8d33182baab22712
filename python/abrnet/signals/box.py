"""A signal's place in time and frequency, and what else in the spectrum it accounts for."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp.spectrum import wrap
from abrnet.signals.bands import Band
from abrnet.signals.detect import Hits
from abrnet.signals.floor import Spectrum

GUARD = 0.1  # of a band's width on each side, in which lies the last 2% of its power
SKIRT_MARGIN = 2.5  # times the measured skirt, which is itself noisy
# A hard edge spills 1 / (2 pi distance)^2 of the signal's power, over 3/8 of a Hann frame. This allows for six edges.
CLICK = 6 / (4 * np.pi**2 * 0.375)
MOST_SHADOWS = 32


@dataclass(eq=False)
class Box:
    band: Band
    start: int
    stop: int  # so far, while it is open
    hang: int  # for how long it may pause
    is_open: bool = True
    shadows: list[Band] = field(default_factory=list)  # where its image, harmonics and splatter fall

    def shares_time(self, start: int, stop: int) -> bool:
        return self.start < stop and (self.is_open or start < self.stop)

    def gap_to(self, band: Band) -> float:
        """Between the edges of the two bands; negative where they overlap."""
        return abs(wrap(band.centre - self.band.centre)) - (band.width + self.band.width) / 2

    def cast(self, shadow: Band) -> None:
        self.shadows = [*self.shadows[1 - MOST_SHADOWS :], shadow]

    def spill(self, frequencies: Spectrum, reach: Any = 0.0) -> Any:
        """The density that it adds to the floor, at or within `reach` of these frequencies."""
        spilt: Any = 0.0
        if self.band.skirt:
            spilt = self.band.skirt.at(np.maximum(np.abs(wrap(frequencies - self.band.centre)) - reach, 0))
        for shadow in self.shadows:
            spilt = np.maximum(spilt, shadow.peak * covers(shadow, frequencies, reach))
        return spilt

    def accounts_for(self, hits: Hits) -> NDArray[np.bool_]:
        band, centres, reach = self.band, hits["centre"], hits["reach"] + hits["blur"]
        during = hits["stop"] > self.start - self.hang // 4
        if not self.is_open:
            during &= hits["start"] < self.stop + min(self.hang // 4, 8 / band.width)
        distance = np.abs(wrap(centres - band.centre)) - reach
        beyond = np.sin(np.pi * np.maximum(distance, band.width / 2)) / np.pi
        click = CLICK * band.power / (beyond**2 * (hits["stop"] - hits["start"]))
        spilt = click + SKIRT_MARGIN * self.spill(centres, reach)
        return during & ((distance < (0.5 + GUARD) * band.width) | (hits["margin"] < spilt))


def covers(band: Band, frequencies: Spectrum, reach: Any = 0.0) -> NDArray[np.bool_]:
    return np.abs(wrap(frequencies - band.centre)) < (0.5 + GUARD) * band.width + reach
