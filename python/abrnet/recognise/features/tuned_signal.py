"""A tuned signal, and what several groups of features derive from it, each computed once."""

from functools import cached_property

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.recognise.band import MeasuredBand
from abrnet.recognise.features.statistics import Values, cell_means
from abrnet.signals.extract import Extract

ACTIVITY_CELL = 16  # samples
ACTIVE_POWER = 0.3  # of the mean power; what is quieter at either end is the silence around a burst
LEAST_ACTIVE = 96  # samples


def on_air(power: Values) -> slice:
    """All but the silence before and after a burst."""
    cells = cell_means(power, len(power) // ACTIVITY_CELL)
    [loud] = (cells >= ACTIVE_POWER * cells.sum() / len(cells)).nonzero()
    start, stop = loud[0] * ACTIVITY_CELL, (loud[-1] + 1) * ACTIVITY_CELL
    return slice(start, stop) if stop - start >= LEAST_ACTIVE else slice(0, len(power))


def _rms(power: Values) -> float:
    return (float(power.sum()) / len(power)) ** 0.5 + 1e-18


class TunedSignal:
    def __init__(self, tuned: Samples, occupancy: float, extract: Extract, band: MeasuredBand) -> None:
        self.extract, self.band = extract, band
        self.occupancy = occupancy  # the share of the rate that the band fills
        self.from_dc = wrap(extract.centre + band.centre / extract.factor) * extract.factor / band.width  # bandwidths
        power = power_of(tuned)
        active = on_air(power)
        self.scale = _rms(power)
        self.whole = tuned * (1 / self.scale)  # of unit power, with its silences
        self.samples = tuned[active] * (1 / _rms(power[active]))  # of unit power, without them

    def transform(self, series: Values) -> Samples:
        return fft.fft(series.astype(np.complex64), fft.next_fast_len(len(self.samples)))

    @cached_property
    def spectrum(self) -> Samples:
        return self.transform(self.samples)

    @cached_property
    def envelope(self) -> Values:
        return np.abs(self.samples)

    @cached_property
    def steps(self) -> Samples:
        """Each sample against the one before."""
        return self.samples[1:] * self.samples[:-1].conj()

    @cached_property
    def frequency(self) -> Values:
        """In radians a sample."""
        return np.angle(self.steps)

    @cached_property
    def swing(self) -> Values:
        """The frequency about its mean, kept within the band, and turned down where the signal is weak."""
        limit = np.pi * self.occupancy
        swing = np.clip(self.frequency, -limit, limit) * np.minimum(self.envelope[1:], 1)
        return swing - swing.mean()

    @cached_property
    def swing_power(self) -> Values:
        """The power spectrum of `swing`."""
        return power_of(self.transform(self.swing))
