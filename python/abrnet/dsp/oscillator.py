"""Complex exponentials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples


def phasor(phase: NDArray[Any]) -> Samples:
    """exp(j phase), several times faster through float32 sines."""
    turns = phase * (0.5 / np.pi)
    wrapped = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    result = np.empty(wrapped.shape, np.complex64)
    result.real, result.imag = np.cos(wrapped), np.sin(wrapped)
    return result
