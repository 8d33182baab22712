"""Move a band to DC and lower its sample rate."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor, tone
from abrnet.dsp.windows import strided

PHASES = 8  # output samples that the anti-alias filter spans
FLAT = 0.23  # of the output rate; up to here on each side the filter is flat, and free of aliases
KAISER_BETA = 7.0  # 70 dB in the stop band
CHUNK = 2**16  # samples multiplied at once, to stay in the cache


@lru_cache(maxsize=256)
def low_pass(length: int, cutoff: float) -> NDArray[np.float32]:
    """A Kaiser-windowed sinc of unit gain, centred on tap `length // 2`."""
    time = np.arange(length) - length // 2
    taps = np.sinc(2 * cutoff * time) * special.i0(KAISER_BETA * np.sqrt(1 - np.square(time / (length // 2))))
    return (taps / taps.sum()).astype(np.float32)


def margin_of(factor: int) -> int:
    """How many samples `downconvert` needs on each side of those that it converts."""
    return PHASES // 2 * factor if factor > 1 else 0


@lru_cache(maxsize=1)
def _droop_table() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    response = np.abs(fft.fft(low_pass(PHASES * 16, 0.5 / 16), 1024)[:65]).astype(np.float64) ** 2
    return np.arange(33) / 64, response[:33] + response[:31:-1]


def droop(frequency: NDArray[Any]) -> NDArray[np.float64]:
    """What `downconvert` makes of a flat density, aliases included, at these fractions of its output rate."""
    return np.interp(np.abs(frequency), *_droop_table())


def downconvert(read: Callable[[int, int], Samples], start: int, stop: int, centre: float, factor: int) -> Samples:
    """Mix `centre` to DC and keep every `factor`th sample. `read` gives those between two numbers, a chunk at a time.

    The mixer's phase is 0 at sample 0, so stretches that are converted apart join without a seam.
    """
    first_turn = centre * start % 1
    if factor == 1:
        return read(start, stop) * tone(-centre, stop - start, -first_turn) if centre else read(start, stop)
    margin = margin_of(factor)
    time = np.arange(PHASES * factor) - margin
    taps = (low_pass(PHASES * factor, 0.5 / factor) * phasor(-2 * np.pi * centre * time)).reshape(PHASES, factor)
    count, step = (stop - start) // factor, max(CHUNK // factor, 8 * PHASES)
    output = np.empty(count, np.complex64)
    for first in range(0, count, step):
        last = min(first + step, count)
        # A polyphase filter as one matrix product: each output is the sum along a diagonal.
        products = taps @ read(start + first * factor - margin, start + last * factor + margin).reshape(-1, factor).T
        strided(products, (PHASES, last - first), products.shape[1] + 1).sum(axis=0, out=output[first:last])
    output *= tone(-(centre * factor % 1), count, -first_turn)
    return output
