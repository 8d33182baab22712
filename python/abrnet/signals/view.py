"""What the detector saw in one step, for users whose signal is missed."""

from dataclasses import dataclass

import numpy as np

from abrnet.signals.detect import LEAST_RATIO
from abrnet.signals.floor import Spectrum
from abrnet.signals.tracker import Tracker


@dataclass
class SeenBox:
    start: int  # samples of the stream
    stop: int
    low: float  # fractions of the rate, from its centre
    high: float
    is_muted: bool  # taken for noise, a spur, a click, or another signal's image or harmonic


@dataclass
class DetectorView:
    """The spectra are densities relative to full scale, in equal steps from half the rate below the centre."""

    stop: int  # the sample at which the step ended
    level: Spectrum
    floor: Spectrum
    threshold: Spectrum  # for a steady signal; a short burst must stand higher
    boxes: list[SeenBox]  # those that ended in this step


def view_of(tracker: Tracker, origin: int) -> DetectorView:
    assert tracker.floor
    level, floor = (
        cells / np.float64(tracker.intake.gain) ** 2 for cells in (tracker.floor.level, tracker.floor.cells)
    )
    boxes = [SeenBox(origin + t.start, origin + t.stop, t.band.low, t.band.high, t.is_muted) for t in tracker.closed]
    return DetectorView(origin + tracker.tape.stop, level, floor, LEAST_RATIO * floor, boxes)
