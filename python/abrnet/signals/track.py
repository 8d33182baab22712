"""One transmission, followed from step to step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abrnet.dsp.spectrum import quantile_edges, wrap
from abrnet.signals.activity import Gate
from abrnet.signals.bands import CONTAINED, Band
from abrnet.signals.box import Box
from abrnet.signals.floor import Floor
from abrnet.signals.hits import Seed
from abrnet.signals.outline import WIDE, holes_in
from abrnet.signals.plan import Plan
from abrnet.signals.spectrogram import Spectrogram

REFIT_SYMBOLS = 64  # at the least between two measurements of the band
REFIT_SECONDS = 0.1
DRIFT_ROOM = 0.3  # of its width, by which a band may move between two measurements
LEAST_DRIFT = 0.02  # of its width; less is the measurement's scatter
SLOPE_WEIGHT = 0.25  # of each new measurement of the drift
LEVEL_WEIGHT = 0.3  # of each new measurement of the power, so that the gate follows a slow fade


@dataclass(eq=False, kw_only=True)
class Track(Box):
    seed: Seed
    floor: Floor  # as it was when the signal was first seen, since a wide one raises it
    outlined: int  # where the stream was when its band was last outlined
    is_passband: bool = False  # the raised part of the floor itself: the receiver's noise, or a signal that fills it
    is_muted: bool = False  # followed only so that it is not found again
    drift: float = 0.0  # by which the band has moved since the start
    _slope: float = 0.0  # of the drift, for each sample
    _refitted: int = 0
    _gate: Gate | None = None

    def follow(self, spectrograms: Mapping[int, Spectrogram], plan: Plan, others: Sequence[Box], now: int) -> None:
        """Take in the latest step, and close the track if its pause has outlasted the hang time."""
        holes = holes_in(self.band, others)
        if holes or self._gate is None:
            self._gate = Gate(spectrograms, plan, self.band, holes)
        gate = self._gate
        pause = max(self.hang, gate.blur)
        for start, stop in gate.runs(max(self.stop, now - plan.step) - gate.blur, now, self.hang):
            if start > self.stop + pause:
                break
            self.stop = max(self.stop, stop)
        self.is_open = self.stop + pause + gate.size > now
        self._gate = None if holes else gate

    @property
    def slope(self) -> float:
        """By how much its frequency changes in each sample, once it has clearly drifted."""
        return self._slope * (abs(self.drift) > DRIFT_ROOM * self.band.width)

    def close(self, end: int) -> None:
        """The stream ends here. A signal that was still on reaches to its end."""
        frames = self._gate.blur if self._gate else int(16 / self.band.width)
        if self.is_open and end - self.stop <= 2 * frames:
            self.stop = end
        self.is_open = False

    def set_band(self, band: Band) -> None:
        self.band, self._gate = band, None

    def refit(self, spectrograms: Mapping[int, Spectrogram], plan: Plan, floor: Floor, others: Sequence[Box]) -> None:
        """Move the band with a signal that drifts, and the gate with one that fades."""
        band, start = self.band, max(self._refitted, self.outlined)
        if self.stop - start < max(
            REFIT_SYMBOLS / band.width / 4 if band.is_line else REFIT_SYMBOLS / band.width, REFIT_SECONDS * plan.second
        ):
            return
        spectrogram = spectrograms[plan.size_for(band.width, 16)]
        first, last = spectrogram.held(max(start, self.stop - 2**18, self.stop - 256 * spectrogram.size), self.stop)
        if last - first < 2:
            return
        self._refitted, size = self.stop, spectrogram.size
        noise = band.noise
        if band.width < WIDE and not band.pedestal:
            spilt = (
                np.max(other.spill(np.array([band.centre])))
                for other in others
                if other.band.skirt and other is not self
            )
            noise = floor.within(band.low, band.high) + sum(spilt)
        below, above = self.room(others)
        room = max(DRIFT_ROOM * band.width, 2 / size)
        low, high = spectrogram.bins(max(band.low - room, below), min(band.high + room, above))
        excess = spectrogram.read(first, last, low, high).mean(axis=0, dtype=np.float64) - noise
        power = float(excess.sum()) / size
        if power < max(band.power / 30, band.noise * band.width / 2):
            return
        shift = 0.0
        if band.width < WIDE:
            lower, upper = (
                (low + edge - 0.5) / size - 0.5 for edge in quantile_edges(excess, 0.6 if band.is_line else CONTAINED)
            )
            if band.is_line:
                shift = (lower + upper) / 2 - band.centre
            else:  # both edges must move the same way, since data and speech move one at a time
                shift = float(np.median([lower - band.low, upper - band.high, 0]))
            shift *= abs(shift) > LEAST_DRIFT * band.width
        self.drift += shift
        self._slope += SLOPE_WEIGHT * (shift / (self.stop - start) - self._slope)
        power = band.power + LEVEL_WEIGHT * (power - band.power)
        carrier = band.carrier * power / band.power
        self.set_band(
            replace(band, low=band.low + shift, high=band.high + shift, power=power, carrier=carrier, noise=noise)
        )

    def clearest(self, start: int, stop: int, others: Sequence[Box]) -> tuple[int, int]:
        """The longest stretch of these samples in which no other signal drowns it, or all of them if there is none."""
        stretches, free = [], start
        for other in sorted((other for other in others if other.drowns(self.band)), key=lambda other: other.start):
            stretches.append((free, min(other.start, stop)))
            free = max(free, stop if other.is_open else other.stop)
        first, last = max([*stretches, (free, stop)], key=lambda stretch: stretch[1] - stretch[0])
        return (first, last) if (last - first) * self.band.width > REFIT_SYMBOLS / 4 else (start, stop)

    def room(self, others: Sequence[Box]) -> tuple[float, float]:
        """The frequencies halfway to the neighbours on each side, of those that are strong enough to matter."""
        band = self.band
        below, above = band.centre - 0.5, band.centre + 0.5
        for other in others:
            distance = wrap(other.band.centre - band.centre)
            if other is not self and other.band.power > 0.03 * band.power and abs(distance) > band.width / 2:
                edge = max((abs(distance) - other.band.width / 2 + band.width / 2) / 2, band.width / 2)
                if abs(distance) > other.band.width / 2:
                    below, above = (
                        (below, min(above, band.centre + edge))
                        if distance > 0
                        else (max(below, band.centre - edge), above)
                    )
        return below, above
