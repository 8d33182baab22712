"""Complex exponentials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples

FINE_STEPS = 128  # samples; about the root of a usual length


def phasor(phase: NDArray[Any]) -> Samples:
    """exp(j phase), several times faster through float32 sines."""
    turns = phase * (0.5 / np.pi)
    wrapped = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    result = np.empty(wrapped.shape, np.complex64)
    result.real, result.imag = np.cos(wrapped), np.sin(wrapped)
    return result


def tone(frequency: float, count: int, first_turn: float = 0.0) -> Samples:
    """exp(2 pi j (first_turn + frequency n)), as the product of a coarse and a fine table, which spares most sines."""
    coarse = np.exp(2j * np.pi * (first_turn + frequency * np.arange(0, count, FINE_STEPS))).astype(np.complex64)
    fine = np.exp(2j * np.pi * frequency * np.arange(FINE_STEPS)).astype(np.complex64)
    return (coarse[:, None] * fine).ravel()[:count]
