"""Find a symbol clock as a spectral line, for the groups that sample a signal at its symbols."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp.oscillator import phasor, tone
from abrnet.dsp.spectrum import power_of
from abrnet.recognise.features.statistics import TINY, Values, block_means

MAX_SYMBOLS = 7000
LEAST_SYMBOLS = 8
BACKGROUND_CELLS = 24
CERTAIN_LINE = 20  # times the background: noise reaches about 12 in so many bins
FUNDAMENTAL_SHARE = 0.25  # of a line's power: a line this strong at a half or a third of it is the clock itself
BLOCKS = 6  # through whose phases a slope is fitted
FINE_OFFSETS = np.linspace(-1, 1, 65)  # bins from the peak, at which that slope is tried


@dataclass
class Clock:
    rate: float  # symbols a sample
    first: float  # the series' first crest, in symbols
    strength: float  # of its line, over the background

    def times(self, samples: int, per_symbol: int = 1) -> Values:
        """In samples, from the first crest on."""
        symbols = max(LEAST_SYMBOLS, min(MAX_SYMBOLS, int(samples * self.rate) - 1))
        return (self.first + np.arange(per_symbol * symbols) / per_symbol) / self.rate


def find_clock(series: Values, lowest: float, highest: float) -> Clock:
    """The line in a real series that stands highest above its surroundings, between two rates."""
    series = series - series.mean()
    size = 2 * fft.next_fast_len(len(series), real=True)
    power = power_of(fft.rfft(series, size))[: size // 2]
    cells = min(BACKGROUND_CELLS, len(power) // 32)
    # A mean of amplitudes, which the lines themselves hardly raise.
    background = np.square(block_means(np.sqrt(power), len(power) // cells)) + 1e-3 * power.mean() + TINY
    height = power / np.interp(
        np.arange(len(power)), (np.arange(len(background)) + 0.5) * (len(power) // cells), background
    )
    low, high = max(int(lowest * size), 2 * LEAST_SYMBOLS), int(highest * size)
    peak = low + int(height[low:high].argmax())
    for divisor in (4, 3, 2):
        near = round(peak / divisor) - 1
        if near >= low:
            below = near + int(power[near : near + 3].argmax())
            if height[below] > CERTAIN_LINE and power[below] > FUNDAMENTAL_SHARE * power[peak]:
                peak = below
                break
    # The line's phase in each of a few blocks gives its rate far more finely than a bin.
    length = len(series) // BLOCKS
    turned = block_means(series * tone(-peak / size, len(series)), length)[:BLOCKS]
    middles = (np.arange(BLOCKS) - (BLOCKS - 1) / 2) * length
    offsets = FINE_OFFSETS / size
    fits = phasor(-2 * np.pi * np.outer(offsets, middles)) @ turned
    best = int(np.abs(fits).argmax())
    first = (offsets[best] * (BLOCKS * length - 1) / 2 - np.angle(fits[best]) / (2 * np.pi)) % 1
    return Clock(peak / size + offsets[best], first, float(height[peak]))
