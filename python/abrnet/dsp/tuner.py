"""Centre a band, filter it, and resample it so that every signal is about as wide."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.activity import FRAME, channels_of, power_in
from abrnet.dsp.bands import Band
from abrnet.dsp.segments import Segment
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.errors import AbrnetError
from abrnet.labels import WINDOW

FLAT, STOP = 0.6, 0.85  # the filter's edges, in bandwidths from the centre
FIRST_STAGE_SHARE = 1 / 12  # of its output rate, at most, does the band fill
FIRST_STAGE_PHASES = 4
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


def _loudest_stretch(segment: Segment, band: Band, length: int) -> Samples:
    frames = length // FRAME
    if frames >= len(segment.powers):
        return segment.samples[:length]
    # By amplitude, so that a long burst outweighs a click.
    running = np.cumsum(np.sqrt(power_in(segment.powers, channels_of(band.centre, band.width))), dtype=np.float64)
    start = FRAME * int((running[frames:] - running[:-frames]).argmax() + 1)
    return segment.samples[start : start + length]


def _decimate(samples: Samples, mean: complex, centre: float, factor: int) -> Samples:
    """Keep every `factor`th output of a band-pass filter, as one matrix product. The band aliases, unharmed."""
    time = np.arange(FIRST_STAGE_PHASES * factor)
    window = np.blackman(len(time))
    taps = (window / window.sum() * np.exp(-2j * np.pi * centre * time)).astype(np.complex64)
    phases = samples[: len(samples) // factor * factor].reshape(-1, factor) @ taps.reshape(-1, factor).T
    count = len(phases) - FIRST_STAGE_PHASES + 1
    return np.sum([phases[k : k + count, k] for k in range(FIRST_STAGE_PHASES)], 0) - np.complex64(mean * taps.sum())


def tune(segment: Segment, band: Band, front_end: FrontEnd) -> Samples:
    """The band's loudest stretch, without the segment's mean, at up to `max_windows` windows' length."""
    rate = band.width / front_end.occupancy
    samples = _loudest_stretch(segment, band, int(front_end.max_windows * WINDOW / rate))
    factor = int(FIRST_STAGE_SHARE / band.width)
    if factor >= 4:
        samples = _decimate(samples, segment.spectrum.mean, band.centre, factor)
    else:
        factor, samples = 1, samples - np.complex64(segment.spectrum.mean)
    size = fft.next_fast_len(len(samples))
    spectrum = fft.fft(samples, size, overwrite_x=True)

    count = fft.next_fast_len(max(WINDOW, round(size * factor * rate)))
    bins = np.rint(fft.fftfreq(count) * count).astype(int)
    centre = round(band.centre * factor * size)
    away = bins / (factor * size)
    response = np.clip((STOP - np.abs(away) / band.width) / (STOP - FLAT), 0, 1)
    response *= (away >= band.room[0]) & (away < band.room[1])
    for low, high in segment.search.ignore:
        response *= np.abs(wrap(band.centre + away - (low + high) / 2)) > (high - low) / 2
    tuned = fft.ifft(spectrum.take(bins + centre, mode="wrap") * response.astype(np.float32), overwrite_x=True)
    kept = min(max(WINDOW, count * len(samples) // size), front_end.max_windows * WINDOW)
    return tuned[:kept] * np.float32(count / size)


def cut_windows(tuned: Samples, most: int) -> Samples:
    """Windows spread over the signal, overlapping if it is short, and leaving out its pauses."""
    spare = len(tuned) - WINDOW
    count = min(most, max(len(tuned) // WINDOW, min(16, spare // 16 + 1)))
    windows = np.lib.stride_tricks.sliding_window_view(tuned, WINDOW)[np.linspace(0, spare, count).astype(int)]
    energy = power_of(windows).sum(axis=1)
    return windows[energy >= 0.3 * np.sort(energy)[count * 9 // 10]]
