"""A signal's place in time and frequency, and what it adds to the spectrum around it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp.spectrum import apart, wrap
from abrnet.signals.bands import Band
from abrnet.signals.floor import Spectrum

GUARD = 0.1  # of a band's width on each side, in which lies the last 2% of its power
MOST_SHADOWS = 32
MUCH_WIDER = 4  # times; such a signal passes over a narrow one, which may go on beneath it
FOREIGN = 3  # times a signal's power; when a carrier or one tone gives way to data, the power changes by less
DROWNED = 0.01  # of another signal's power; a signal with less is lost under it, and cannot account for it


@dataclass(eq=False)
class Box:
    band: Band
    start: int
    stop: int  # so far, while it is open
    hang: int  # for how long it may pause
    is_open: bool = True
    sweep_gap: int = 0  # for how long it may be lost, if it was seen to sweep
    is_rippled: bool = False  # a passband with humps, which may be weak signals or the work of echoes
    is_joined: bool = False  # of several, so that all in its band is its own
    shadows: list[Band] = field(default_factory=list)  # where its image, harmonics and splatter fall

    @property
    def length(self) -> int:
        return self.stop - self.start

    def shares_time(self, start: int, stop: int) -> bool:
        return self.start < stop and (self.is_open or start < self.stop)

    def gap_to(self, band: Band) -> float:
        """Between the edges of the two bands; negative where they overlap."""
        return abs(wrap(band.centre - self.band.centre)) - (band.width + self.band.width) / 2

    def repeats(self, other: "Box") -> bool:
        """Whether it is the same outline, as a seed on the skirt of a signal gives."""
        band, is_coeval = self.band, (self.start, self.stop) == (other.start, other.stop)
        return is_coeval and abs(band.low - other.band.low) + abs(band.high - other.band.high) < GUARD * band.width

    def drowns(self, band: Band) -> bool:
        return band.power < DROWNED * self.band.power and self.gap_to(band) < self.band.width / 2

    def spans(self, band: Band) -> bool:
        """Whether it lies right over a band that is far narrower."""
        return self.band.width > MUCH_WIDER * band.width and self.gap_to(band) < -band.width / 2

    def masks(self, band: Band) -> bool:
        """Whether it lies over a narrow signal, and is too strong to be that one's own modulation."""
        return self.band.power > FOREIGN * band.power and self.spans(band)

    @property
    def casts_shadows(self) -> bool:
        return bool(self.shadows or self.band.pedestal)

    def cast(self, shadow: Band) -> None:
        self.shadows = [*self.shadows[1 - MOST_SHADOWS :], shadow]

    def spill(self, frequencies: Spectrum, reach: Any = 0.0) -> Any:
        """The density that it adds to the floor, at or within `reach` of these frequencies."""
        spilt: Any = 0.0
        if self.band.skirt:
            spilt = self.band.skirt.at(apart(frequencies, self.band.centre) - reach)
        for shadow in (*self.shadows, self.band.pedestal) if self.band.pedestal else self.shadows:
            spilt = np.maximum(spilt, shadow.peak * covers(shadow, frequencies, reach))
        return spilt


def covers(band: Band, frequencies: Spectrum, reach: Any = 0.0) -> NDArray[np.bool_]:
    return apart(frequencies, band.centre) < (0.5 + GUARD) * band.width + reach
