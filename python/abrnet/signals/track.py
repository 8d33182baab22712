"""One transmission, followed from step to step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abrnet.dsp.spectrum import quantile_edges, wrap
from abrnet.signals.activity import ABOVE_MASK, Gate
from abrnet.signals.bands import Band
from abrnet.signals.box import Box, covers
from abrnet.signals.floor import FREQUENCIES, MOST_CELLS, QUIET_RATIO, Floor, Spectrum
from abrnet.signals.hits import Seed
from abrnet.signals.lobes import CONTAINED
from abrnet.signals.outline import WIDE, holes_in
from abrnet.signals.plan import SHORT_SIZE, Plan
from abrnet.signals.spectrogram import Spectrogram

REFIT_SYMBOLS, REFIT_SYMBOLS_OF_LINE = 64, 16  # at the least between two measurements of the band
REFIT_SECONDS, STILL_SECONDS = 0.1, 0.4  # likewise, and for a band that was last found not to have moved
REFIT_BINS = 16  # across the band
REFIT_FRAMES, REFIT_SAMPLES = 256, 2**18  # at the most in one measurement
DRIFT_ROOM = 0.3  # of its width, by which a band may move between two measurements
LEAST_DRIFT = 0.02  # of its width; less is the measurement's scatter
LINE_CORE = 0.6  # of a line's power places it; the rest is noise and leakage
SLOPE_WEIGHT = 0.25  # of each new measurement of the drift
LEVEL_WEIGHT = 0.3  # of each new measurement of the power, so that the gate follows a slow fade
STEADY_LEVEL = 2  # times; a signal that has fallen by more is measured again soon, lest the gate lose it
PAUSED = 1 / 30  # of its power; a measurement of less fell in a pause
NEIGHBOURHOOD = 8  # of its widths; a signal that is further off neither limits a band nor raises its noise
FADED_SHADOW = 0.1  # of its density when it was cast; with less left, it is gone
MATTERS = 0.03  # of a signal's power; a weaker neighbour does no harm in its extract
LEAST_CLEAR_SYMBOLS = 16  # a shorter stretch between stronger signals shows nothing


def _shows(shadow: Band, floor: Floor) -> bool:
    """Whether a wide shadow still has a cause. One that a spark or a step of gain has left would hide signals."""
    excess = (floor.level - floor.cells)[covers(shadow, FREQUENCIES, 1 / MOST_CELLS)]
    return bool(np.median(excess) > FADED_SHADOW * shadow.power / shadow.width)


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
    _stop_before: int = 0  # this step
    _is_still: bool = False
    _gate: Gate | None = None

    @property
    def energy(self) -> float:
        return self.band.power * self.length

    @property
    def slope(self) -> float:
        """By how much its frequency changes in each sample, once it has clearly drifted."""
        return self._slope * (abs(self.drift) > DRIFT_ROOM * self.band.width)

    def drift_in(self, length: int) -> float:
        """As an extract of the latest `length` samples shows it: at their middle, unless the slope is taken out."""
        return self.drift - (self._slope - self.slope) * length / 2

    def follow(
        self,
        spectrograms: Mapping[int, Spectrogram],
        plan: Plan,
        floor: Floor,
        on_air: Sequence[Box],
        heard: Sequence[Box],
    ) -> None:
        """Take in the latest step, and close the track if its pause has outlasted the hang time."""
        band, now, self._stop_before = self.band, floor.stop, self.stop
        if band.width < WIDE and floor.least > QUIET_RATIO * band.noise:  # the receiver's gain has come back
            self.set_band(replace(band, noise=floor.within(band.low, band.high)))
        holes = holes_in(band, on_air)
        masks = [other for other in heard if other.start > self.stop and other.masks(band)]
        if holes or masks or self._gate is None:
            self._gate = Gate(spectrograms, plan, self.band, holes, masks, self.length)
        gate = self._gate
        pause = max(self.hang, gate.blur)
        for start, stop in gate.runs(max(self.stop, now - plan.step) - gate.blur, now, self.hang):
            if not gate.bridges(self.stop, start, pause):
                self.is_open = False
                break
            self.stop = max(self.stop, stop)
        else:
            self.is_open = gate.bridges(self.stop, now - gate.size + 1, pause)
        self._gate = None if holes or masks else gate

    def rewind(self, step_start: int) -> None:
        """Forget what it heard in this step, which may have been another signal."""
        self.stop = min(self.stop, max(self._stop_before or max(self.seed.stop, step_start), self.start + 1))

    def close(self, end: int) -> None:
        """The stream ends here. A signal that was still on reaches to its end."""
        blur = self._gate.blur if self._gate else max(LEAST_CLEAR_SYMBOLS / self.band.width, SHORT_SIZE)
        if self.is_open and end - self.stop <= 2 * blur:
            self.stop = end
        self.is_open = False

    def set_band(self, band: Band) -> None:
        self.band, self._gate = band, None

    def refit(self, spectrograms: Mapping[int, Spectrogram], plan: Plan, floor: Floor, others: Sequence[Box]) -> None:
        """Move the band with a signal that drifts, and the gate with one that fades."""
        band, start = self.band, max(self._refitted, self.outlined)
        symbols = REFIT_SYMBOLS_OF_LINE if band.is_line else REFIT_SYMBOLS
        seconds = STILL_SECONDS if self._is_still else REFIT_SECONDS
        if self.stop - start < max(symbols / band.width, seconds * plan.second):
            return
        spectrogram = spectrograms[size := plan.size_for(band.width, REFIT_BINS)]
        first, last = spectrogram.held(max(start, self.stop - min(REFIT_SAMPLES, REFIT_FRAMES * size)), self.stop)
        if last - first < 2:
            return
        self._refitted = self.stop
        self.shadows = [shadow for shadow in self.shadows if shadow.width < band.width or _shows(shadow, floor)]
        near = [other for other in others if other.gap_to(band) < NEIGHBOURHOOD * other.band.width]
        noise, (below, above) = self._noise(floor, near), self.room(near)
        reach = max(DRIFT_ROOM * band.width, 2 / size)
        low, high = spectrogram.bins(max(band.low - reach, below), min(band.high + reach, above))
        excess = spectrogram.read(first, last, low, high).mean(axis=0, dtype=np.float64) - noise
        power = float(excess.sum()) / size
        if power < max(PAUSED * band.power, band.noise * band.width / 2):
            return
        shift = self._shift(excess, low, size)
        self.drift += shift
        self._slope += SLOPE_WEIGHT * (shift / (self.stop - start) - self._slope)
        self._is_still = not shift and abs(self._slope) * STILL_SECONDS * plan.second < LEAST_DRIFT * band.width
        self._is_still &= STEADY_LEVEL * power > band.power
        power = band.power + LEVEL_WEIGHT * (power - band.power)
        moved = replace(band, low=band.low + shift, high=band.high + shift, power=power, noise=noise)
        moved.carrier *= power / band.power
        self.set_band(moved)

    def clearest(self, start: int, stop: int, others: Sequence[Box]) -> tuple[int, int]:
        """The longest stretch of these samples in which no other signal drowns it, or all of them if there is none."""
        stretches, free, band = [], start, self.band
        louder = [o for o in others if o.drowns(band) or (o.masks(band) and ABOVE_MASK * o.band.peak > band.peak)]
        for other in sorted(louder, key=lambda other: other.start):
            stretches.append((free, min(other.start, stop)))
            free = max(free, stop if other.is_open else other.stop)
        first, last = max([*stretches, (free, stop)], key=lambda stretch: stretch[1] - stretch[0])
        return (first, last) if (last - first) * self.band.width > LEAST_CLEAR_SYMBOLS else (start, stop)

    def room(self, others: Sequence[Box]) -> tuple[float, float]:
        """The frequencies halfway to the neighbours on each side, of those that are strong enough to matter."""
        band, below, above = self.band, 0.5, 0.5
        for other in others:
            away = wrap(other.band.centre - band.centre)
            if other.band.power > MATTERS * band.power and abs(away) > max(band.width, other.band.width) / 2:
                edge = (band.width + max(other.gap_to(band), 0)) / 2
                below, above = (below, min(above, edge)) if away > 0 else (min(below, edge), above)
        return band.centre - below, band.centre + above

    def _noise(self, floor: Floor, near: Sequence[Box]) -> float:
        band = self.band
        if band.width > WIDE or band.pedestal or not floor.least:
            return band.noise
        skirts = (other for other in near if other.band.skirt and other is not self)
        return floor.within(band.low, band.high) + sum(float(other.spill(np.array(band.centre))) for other in skirts)

    def _shift(self, excess: Spectrum, first_bin: int, size: int) -> float:
        band = self.band
        if band.width > WIDE:
            return 0.0
        edges = quantile_edges(excess, LINE_CORE if band.is_line else CONTAINED)
        low, high = ((first_bin + edge - 0.5) / size - 0.5 for edge in edges)
        # Both edges must move the same way, since data and speech move one at a time.
        shift = (low + high) / 2 - band.centre if band.is_line else sorted([low - band.low, high - band.high, 0])[1]
        return shift * (abs(shift) > LEAST_DRIFT * band.width)
