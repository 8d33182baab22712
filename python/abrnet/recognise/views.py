"""The windows through which ABRNet sees a tuned signal: its I and Q, and its amplitude and frequency at lower rates.

The lower rates show pulses, tones, sweeps and syllables that outlast 128 samples.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.windows import strided, unit_power
from abrnet.labels import WINDOW
from abrnet.recognise.features.statistics import block_means
from abrnet.recognise.front_end import View

OVERLAPPING, LEAST_HOP = 16, 16  # a short signal gives up to so many windows, so many samples apart
PAUSE = 0.3  # of the energy of the louder windows
FREQUENCY_GAIN = 2  # the band's edge is then about as large as the amplitude


@lru_cache(maxsize=1024)
def _spread(last: int, count: int) -> NDArray[np.intp]:
    return np.linspace(0, last, count).astype(np.intp)


def cut_windows(series: Samples, most: int) -> Samples:
    """Windows spread over the series, overlapping if it is short, and leaving out its pauses."""
    spare = len(series) - WINDOW
    count = max(len(series) // WINDOW, min(OVERLAPPING, spare // LEAST_HOP + 1))
    windows = strided(series, (spare + 1, WINDOW), 1)[_spread(spare, count)]
    values = windows.view(np.float32)
    energy = np.einsum("ij,ij->i", values, values)
    [loud] = (energy >= PAUSE * np.sort(energy)[count * 9 // 10]).nonzero()
    return windows[loud if len(loud) <= most else loud[_spread(len(loud) - 1, most)]]


def view_windows(tuned: Samples, views: tuple[View, ...]) -> tuple[Samples, list[int]]:
    """The windows of every view, each of unit power, and how many each view has. `tuned` has unit power."""
    steps = np.empty_like(tuned)
    np.multiply(tuned[1:], tuned[:-1].conj(), out=steps[1:])
    steps[0] = steps[1]
    parts = []
    for view in views:
        averaged = min(view.averaged, len(tuned) // WINDOW)  # less, where that would leave no whole window
        series = block_means(steps, averaged) if averaged > 1 else steps if averaged else tuned
        parts.append(cut_windows(series, view.most_windows))
        if averaged:
            amplitude = np.sqrt(np.abs(parts[-1]))
            parts[-1].imag, parts[-1].real = FREQUENCY_GAIN * amplitude * np.angle(parts[-1]), amplitude
    return unit_power(np.concatenate(parts))[0], [len(part) for part in parts]
