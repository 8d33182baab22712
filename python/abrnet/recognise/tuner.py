"""Centre a band, filter it, and resample it so that every signal is about as wide."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of
from abrnet.errors import AbrnetError
from abrnet.labels import WINDOW
from abrnet.recognise.band import MeasuredBand
from abrnet.signals.extract import Extract

FLAT, STOP = 0.6, 0.85  # the filter's edges, in bandwidths from the centre
FRONT_END_VERSION = 1


@dataclass(frozen=True)
class FrontEnd:
    """What a field model was trained behind. Any change to what the front end computes needs a new version."""

    version: int = FRONT_END_VERSION
    occupancy: float = 0.42  # of the tuned rate, which the band fills
    max_windows: int = 128

    def __post_init__(self) -> None:
        if self.version > FRONT_END_VERSION:
            raise AbrnetError(f"the model was trained behind front end {self.version}, which needs a newer gr-abrnet")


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
    spectrum = fft.fft(samples, size)

    count = fft.next_fast_len(max(WINDOW, round(size * rate)))
    bins = np.arange(count)
    bins[(count + 1) // 2 :] -= count
    middle = round((extract.offset + band.centre) * size)
    centre, away = middle / size - extract.offset, bins / size
    response = np.clip((STOP - np.abs(away) / band.width) / (STOP - FLAT), 0, 1)
    below, above = extract.room
    response *= (away >= max(min(below - centre, -band.width / 2), -0.5)) & (
        away < min(max(above - centre, band.width / 2), 0.5)
    )
    for low, high in extract.notches:
        response *= np.abs(centre + away - (low + high) / 2) > (high - low) / 2
    tuned = fft.ifft(spectrum.take(bins + middle, mode="wrap") * response.astype(np.float32), overwrite_x=True)
    kept = min(max(WINDOW, count * len(samples) // size), front_end.max_windows * WINDOW)
    return Tuned(tuned[:kept] * np.float32(count / size), centre, count / size)


def cut_windows(tuned: Samples, most: int) -> Samples:
    """Windows spread over the signal, overlapping if it is short, and leaving out its pauses."""
    spare = len(tuned) - WINDOW
    count = min(most, max(len(tuned) // WINDOW, min(16, spare // 16 + 1)))
    windows = np.lib.stride_tricks.sliding_window_view(tuned, WINDOW)[np.linspace(0, spare, count).astype(int)]
    energy = power_of(windows).sum(axis=1)
    return windows[energy >= 0.3 * np.sort(energy)[count * 9 // 10]]
