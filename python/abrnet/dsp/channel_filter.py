"""Mix, filter sharply and decimate in one pass, by fast convolution (overlap-save)."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.downconversion import low_pass
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.windows import strided

FRAME = 512  # output samples in each transform
MARGIN = 48  # output samples on each side of the filter's middle, which make its edge 0.045 of the output rate wide
HOP = FRAME - 2 * MARGIN
CHUNK = 2**16  # input samples transformed at once, to stay in the cache

_BINS = np.fft.ifftshift(np.arange(FRAME) - FRAME // 2)
_KEPT = np.arange(MARGIN, FRAME - MARGIN)


@lru_cache(maxsize=FRAME)
def _response(cutoff_bin: int) -> NDArray[np.complex64]:
    taps = np.pad(low_pass(2 * MARGIN + 1, cutoff_bin / FRAME), (0, HOP - 1))
    return fft.fft(np.roll(taps, -MARGIN)).astype(np.complex64)


def filter_channel(
    samples: Samples, start: int, centre: float, factor: int, cutoff: float, gain: complex = 1
) -> Samples:
    """Mix `centre` to DC, filter to `cutoff` of the output rate, and keep every `factor`th sample.

    `samples` has `MARGIN * factor` more on each side than are converted, the first of which is number `start`.
    The mixer's phase is 0 at sample 0, so stretches that are converted apart join without a seam.
    """
    count, size = len(samples) // factor - 2 * MARGIN, FRAME * factor
    output = np.empty((-(-count // HOP), HOP), np.complex64)
    nearest, response = round(centre * size), _response(round(cutoff * FRAME))
    bins = (_BINS + nearest) % size
    # Choosing bins mixes by a whole number of them. The rest of the mixing follows the transform.
    within_frame = phasor(-2 * np.pi * (centre * factor - nearest / FRAME) * _KEPT)
    turns = centre * (start - MARGIN * factor) % 1 + centre * factor * HOP % 1 * np.arange(len(output))
    of_frames = (gain / factor * np.exp(-2j * np.pi * turns)).astype(np.complex64)[:, None]
    rows = max(CHUNK // size, 1)
    for first in range(0, len(output), rows):
        part = output[first : first + rows]
        frames = _frames(samples[first * HOP * factor :], len(part), size, HOP * factor)
        spectra = fft.fft(frames, overwrite_x=True).take(bins, axis=1)
        spectra *= response
        np.multiply(fft.ifft(spectra, overwrite_x=True)[:, MARGIN:-MARGIN], within_frame, out=part)
        part *= of_frames[first : first + rows]
    return output.ravel()[:count]


def _frames(samples: Samples, count: int, size: int, hop: int) -> Samples:
    """Overlapping frames, of which only the last may run past the samples. It is filled with zeros."""
    frames = np.empty((count, size), np.complex64)
    frames[:-1] = strided(samples, (count - 1, size), hop)
    last = samples[(count - 1) * hop :][:size]
    frames[-1, : len(last)], frames[-1, len(last) :] = last, 0
    return frames
