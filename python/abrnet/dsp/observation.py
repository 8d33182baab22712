"""What the field model is shown of one band. Training examples and live samples both come through here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.bands import Band
from abrnet.dsp.facts import gather_facts, on_air
from abrnet.dsp.segments import Segment
from abrnet.dsp.tuner import FrontEnd, cut_windows, tune
from abrnet.dsp.windows import unit_power


@dataclass
class Observation:
    windows: Samples  # of unit power
    facts: NDArray[np.float32]
    on_share: float  # of the tuned samples, between the silences before and after a burst


def observe(segment: Segment, band: Band, front_end: FrontEnd, sample_rate: float) -> Observation:
    tuned = tune(segment, band, front_end)
    windows, _ = unit_power(cut_windows(tuned, front_end.max_windows))
    active = on_air(tuned)
    facts = gather_facts(tuned, active, segment.spectrum, band, front_end.occupancy, sample_rate)
    return Observation(windows, facts, len(tuned[active]) / len(tuned))


def candidates(segment: Segment, taken: list[Band]) -> Iterator[Band]:
    """The bands to try. The caller adds those that held a signal to `taken`, which rules out their overlaps."""
    tries = 0
    for band in segment.bands:
        if tries == segment.search.tries or len(taken) == segment.search.signals:
            return
        if not any(band.overlaps(other) for other in taken):
            tries += 1
            yield band
