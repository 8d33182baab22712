"""A receiver's audio as an analytic signal, in which only the positive frequencies remain."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

# The filter looks this far each way. It takes 80 dB off the mirror image of all above rate / 800, or 60 Hz at 48 kHz.
REACH = 1024
_KAISER_BETA = 8.0
_LARGEST = 1e30  # no sample of sound; an FFT of such float32 values would overflow


def analytic(chunks: Iterable[NDArray[np.float32]]) -> Iterator[NDArray[np.complex64]]:
    """One sample out for each sample in, with no delay. The real part is the input."""
    from scipy.signal import oaconvolve  # slow to import

    lags = np.arange(-REACH, REACH + 1)
    hilbert = np.divide(2 / np.pi, lags, out=np.zeros(len(lags)), where=lags % 2 == 1)
    hilbert = (hilbert * np.kaiser(len(lags), _KAISER_BETA)).astype(np.float32)
    silence = np.zeros(REACH, np.float32)

    def padded() -> Iterator[NDArray[np.float32]]:
        yield from chunks
        yield silence

    held = silence
    for chunk in padded():
        held = np.concatenate([held, chunk])
        if len(held) > 2 * REACH:
            samples = held[REACH:-REACH].astype(np.complex64)
            # An FFT would spread one bad sample over all of its block.
            samples.imag = oaconvolve(np.where(np.abs(held) < _LARGEST, held, 0), hilbert, "valid")
            yield samples
            held = held[-2 * REACH :]
