"""The floor follows a signal that fills the band, so now and then the floor itself is a candidate."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from abrnet.dsp.spectrum import power_of, wrap
from abrnet.signals.bands import CENTRED, Band, wide_band
from abrnet.signals.box import Box, covers
from abrnet.signals.floor import DYNAMIC_RANGE, FLOOR_SAMPLES, FREQUENCIES, MOST_CELLS, Floor, Spectrum
from abrnet.signals.hits import Seed
from abrnet.signals.outline import Outliner

RISE = 1.5  # times; a floor that rises so much may be a new signal
LONGEST_WAIT = 32  # report intervals between looks at a passband that holds only noise
RAISED = 1 / 3  # of the floor's top; the passband is what stands higher
FLATTENED = 8  # times the floor; narrower signals are cut off here, to leave the passband's shape
OUTWEIGHS = 0.5  # of a wide band's power; if narrower signals in it have more, the rest is only their background
RIPPLE_SKEW = 1.25  # the mean of a ripple over its median; signals in a part of the band make it higher
LEAST_SEARCHED = 0.8  # of the passband; a user who leaves out more is after something narrower
LEAST_HEARD = 0.1  # of the floor's samples; a shorter signal cannot have raised it
# Sidebands of AM are in phase with their carrier, and so move its envelope twice as much as noise of their power does.
IN_PHASE = 1.4, 2.4
SLOW_SAMPLES = 16  # what changes more slowly is fading, or a narrow signal's own modulation


def _may_be_ripple(ratios: Spectrum) -> bool:
    """Whether what stands above the floor is low and everywhere, as the ripple that echoes make."""
    return bool(ratios.mean() < min(FLATTENED, RIPPLE_SKEW * np.median(ratios)))


class Passband:
    def __init__(self, outliner: Outliner) -> None:
        self._outliner = outliner
        self._quiet: Floor | None = None  # the floor when it was last a candidate, or lower since
        self.checked = self._wait = 0

    def is_due(self, floor: Floor, is_last: bool) -> bool:
        quiet, now = self._quiet, self._outliner.tape.stop
        if quiet is None:
            return is_last or now >= min(FLOOR_SAMPLES, self._outliner.plan.interval)
        if floor.power < quiet.power / RISE:
            self._quiet = floor
        return now >= self.checked + self._wait or floor.power > RISE * quiet.power

    def candidate(self, floor: Floor, since: int) -> tuple[Box, Seed] | None:
        """`since` is where the last signal that outweighed the floor ended."""
        outliner, plan, now = self._outliner, self._outliner.plan, self._outliner.tape.stop
        before = self._quiet if self._quiet and floor.power > RISE * self._quiet.power else None
        earliest = max(0 if before else self.checked, outliner.tape.start, since)
        self._quiet, self.checked = floor, now
        self._wait = min(max(2 * self._wait, 2 * plan.interval), LONGEST_WAIT * plan.interval)

        raised = np.flatnonzero(floor.cells > RAISED * floor.cells.max())
        flattened = np.minimum(floor.level, FLATTENED * floor.cells)
        band = wide_band(flattened, raised[0] / MOST_CELLS - 0.5, (raised[-1] + 1) / MOST_CELLS - 0.5)
        if band.power <= DYNAMIC_RANGE * floor.dc_power:  # digital silence, or a constant and its rounding
            return None
        inside = covers(band, FREQUENCIES)
        narrower = float(np.maximum(floor.level - floor.cells, 0)[inside].sum()) / MOST_CELLS
        is_rippled = False
        if narrower > OUTWEIGHS * band.power:
            if self._is_sidebands(band, narrower, floor):
                band.power, band.carrier = band.power + narrower, narrower
            elif _may_be_ripple(floor.level[inside] / floor.cells[inside]):
                is_rippled = True
            else:
                return None
        if outliner.search.allows(FREQUENCIES[inside]).mean() < LEAST_SEARCHED:
            return None
        noise = before.within(band.low, band.high) if before else min(band.noise, band.peak / FLATTENED)
        seed = Seed(max(floor.start, now - plan.step), now, band.centre, band.width / 2, band.peak)
        box = outliner.extent(replace(band, noise=noise), outliner.hang(band), seed, [])
        if box is None or box.stop - max(box.start, earliest) < LEAST_HEARD * (now - floor.start):
            return None
        box.start, box.is_rippled = max(box.start, earliest), is_rippled
        return box, seed

    def _is_sidebands(self, band: Band, carrier: float, floor: Floor) -> bool:
        """Whether the band is the AM of a carrier of this power, at its middle."""
        if abs(wrap(FREQUENCIES[floor.level.argmax()] - band.centre)) > CENTRED * band.width + 1 / MOST_CELLS:
            return False
        power = power_of(self._outliner.tape.read(max(floor.start, floor.stop - FLOOR_SAMPLES), floor.stop))
        swing = (power - ndimage.uniform_filter1d(power, SLOW_SAMPLES)).var(dtype=np.float64)
        return bool(IN_PHASE[0] < swing / (floor.power * (2 * carrier + floor.power)) < IN_PHASE[1])
