"""What the field model is shown of one extract. Training examples and live samples both come through here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.windows import unit_power
from abrnet.recognise.band import MeasuredBand
from abrnet.recognise.features import gather_features, on_air
from abrnet.recognise.tuner import FrontEnd, Tuned, cut_windows, tune
from abrnet.signals.extract import Extract


@dataclass
class Observation:
    tuned: Tuned
    windows: Samples  # of unit power
    features: NDArray[np.float32]
    on_share: float  # of the tuned samples, between the silences before and after a burst


def observe(extract: Extract, band: MeasuredBand, front_end: FrontEnd) -> Observation:
    tuned = tune(extract, band, front_end)
    windows, _ = unit_power(cut_windows(tuned.samples, front_end.max_windows))
    active = on_air(tuned.samples)
    features = gather_features(tuned.samples, active, extract, band, front_end.occupancy)
    return Observation(tuned, windows, features, len(tuned.samples[active]) / len(tuned.samples))
