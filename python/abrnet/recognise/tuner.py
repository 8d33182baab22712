"""Centre a band, filter it, and resample it so that every signal is about as wide."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import some_bins
from abrnet.labels import WINDOW
from abrnet.recognise.band import MeasuredBand
from abrnet.recognise.front_end import FrontEnd
from abrnet.signals.extract import Extract

FLAT, STOP = 0.6, 0.85  # the filter's edges, in bandwidths from the centre


@dataclass
class Tuned:
    samples: Samples
    centre: float  # as fractions of the extract's rate, from its centre
    rate: float


def tune(extract: Extract, band: MeasuredBand, front_end: FrontEnd) -> Tuned:
    """The start of the extract, at up to `max_windows` windows' length."""
    rate = band.width / front_end.occupancy
    samples = band.samples[: int(front_end.max_windows * WINDOW / rate)]
    size = fft.next_fast_len(len(samples))
    count = fft.next_fast_len(max(WINDOW, round(size * rate)))
    middle = round((extract.offset + band.centre) * size)
    centre, (below, above) = middle / size - extract.offset, extract.room
    lowest = max(min(below - centre, -band.width / 2), -STOP * band.width, -0.5)
    highest = min(max(above - centre, band.width / 2), STOP * band.width, 0.5)
    bins = np.arange(max(math.ceil(lowest * size), -(count // 2)), min(math.ceil(highest * size), (count + 1) // 2))
    away = bins.astype(np.float32) / np.float32(size)
    response = np.minimum((STOP * band.width - np.abs(away)) / ((STOP - FLAT) * band.width), 1)
    for low, high in extract.notches:
        response *= np.abs(centre + away - (low + high) / 2) > (high - low) / 2
    narrowed = np.zeros(count, np.complex64)
    narrowed[bins] = some_bins(samples, size, middle + int(bins[0]), len(bins)) * (response * np.float32(count / size))
    tuned = fft.ifft(narrowed, overwrite_x=True)
    kept = min(max(WINDOW, count * len(samples) // size), front_end.max_windows * WINDOW)
    return Tuned(tuned[:kept], centre, count / size)
