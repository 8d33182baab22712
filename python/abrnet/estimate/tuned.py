"""One transmission's tuned samples, and the views of them that several estimators share."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of

Values = NDArray[Any]

# As fractions of the tuned rate: the signal's band, the tuner's flat passband, and its noise bandwidth.
OCCUPANCY, PASSBAND, NOISE_BANDWIDTH = 0.42, 0.504, 0.574
PAUSE_SAMPLES = 24  # ten times the fastest change in the band, so that noise alone makes no pause
_EROSION_STEPS = (1, 2, 4, 8, 8)  # they add up to one less than that
PAUSE_POWER = 0.35  # of the usual power while on the air


def moving_mean(values: Values, length: int) -> Values:
    return ndimage.uniform_filter1d(values, length, output=np.empty_like(values)) if length > 1 else values


def mean_of(values: Values) -> float:
    """NumPy's own spends longer in Python than on a few thousand values."""
    return float(values.sum()) / len(values)


def quantiles(values: Values, *shares: float) -> list[float]:
    """Nearest-rank quantiles of about a thousand of the values, ten times as fast as NumPy's own."""
    ranked = np.sort(values[:: len(values) // 1024 | 1])
    return [float(ranked[round(share * (len(ranked) - 1))]) for share in shares]


@lru_cache(maxsize=64)
def signed_frequencies(size: int) -> Values:
    """Those of an FFT's bins. The array is shared."""
    bins = np.arange(size, dtype=np.float32)
    bins[(size + 1) // 2 :] -= size
    return bins / np.float32(size)


class Tuned:
    def __init__(self, samples: Samples, snr_db: float, is_whole: bool = True) -> None:
        self.samples = samples  # of unit power
        self.is_whole = is_whole  # if not, estimates that are only statistical wait for the rest
        self.size = 64 * fft.next_fast_len(-(-len(samples) // 64))  # of its FFTs, which divide into equal cells
        # The noise's power for each unit of frequency.
        self.noise_density = 1 / (OCCUPANCY * 10 ** (min(snr_db, 60) / 10) + NOISE_BANDWIDTH)

    @cached_property
    def spectrum(self) -> Samples:
        """Scaled so that a bin's power is a density."""
        return self.spectrum_of(self.samples)

    def spectrum_of(self, values: Values) -> Samples:
        return fft.fft(values, self.size) * np.float32(len(values) ** -0.5)

    @cached_property
    def steady(self) -> NDArray[np.bool_]:
        """Which steps from one sample to the next are on the air, and clear of the ramps at its ends.

        It is for signals that have no amplitude keying.
        """
        power = moving_mean(power_of(self.samples), PAUSE_SAMPLES)
        steady = np.zeros(len(power) - 1 + PAUSE_SAMPLES - 1, bool)
        steady[PAUSE_SAMPLES // 2 :][: len(power) - 1] = power[1:] > PAUSE_POWER * (power @ power) / power.sum()
        for reach in _EROSION_STEPS:
            steady = steady[reach:] & steady[:-reach]
        return steady

    @cached_property
    def steady_count(self) -> int:
        return int(np.count_nonzero(self.steady))

    @cached_property
    def frequency(self) -> Values:
        """The instantaneous frequency between each two samples, and its mean in the pauses."""
        steps = self.samples[1:] * self.samples[:-1].conj()
        frequency = np.arctan2(steps.imag.copy(), steps.real.copy()) * np.float32(0.5 / np.pi)
        if self.steady_count:
            frequency[~self.steady] = mean_of(frequency[self.steady])
        return frequency

    @cached_property
    def swing(self) -> Values:
        """The instantaneous frequency, less its mean."""
        return self.frequency - np.float32(mean_of(self.frequency))

    @cached_property
    def envelope_ripple(self) -> float:
        """The envelope's variance over its power, beyond what the noise explains. It is near 0 for FSK and FM."""
        envelope = np.abs(self.samples[1:]) * self.steady
        if not (energy := float(envelope @ envelope)):
            return 1.0
        return 1 - float(envelope.sum()) ** 2 / self.steady_count / energy - self.noise_density * NOISE_BANDWIDTH / 2
