"""Constellations, pulses and noise that both recipes use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

from abrnet.dsp import Samples


def levels(order: int) -> NDArray[np.float64]:
    return np.arange(1.0 - order, order, 2)


def square_grid(side: int) -> NDArray[np.complex128]:
    return (levels(side)[:, None] + 1j * levels(side)).ravel()


def circle(order: int, start: float = 0.0) -> NDArray[np.complex128]:
    return np.exp(1j * (start + 2 * np.pi * np.arange(order) / order))


def cross(side: int) -> NDArray[np.complex128]:
    """A square grid without its corners, each a sixth of the side."""
    grid = square_grid(side)
    return grid[np.minimum(np.abs(grid.real), np.abs(grid.imag)) < side * 2 / 3]


def rings(counts: Sequence[int], radii: Sequence[float]) -> NDArray[np.complex128]:
    return np.concatenate([radius * circle(n, np.pi / n) for n, radius in zip(counts, radii, strict=True)])


# Not normalised: in RadioML the grids' own power sets each class's SNR.
CONSTELLATIONS: dict[str, NDArray[Any]] = {
    "BPSK": levels(2),
    "QPSK": circle(4, np.pi / 4),
    "8PSK": circle(8),
    "PAM4": levels(4),
    "QAM16": square_grid(4),
    "QAM64": square_grid(8),
}


def root_raised_cosine(symbols: NDArray[Any], rolloff: float) -> NDArray[np.float64]:
    """The pulse of unit energy at times given in symbols."""
    t = symbols + 1e-6 * np.pi  # steps off the formula's removable singularities
    numerator = np.sin(np.pi * t * (1 - rolloff)) + 4 * rolloff * t * np.cos(np.pi * t * (1 + rolloff))
    return numerator / (np.pi * t * (1 - (4 * rolloff * t) ** 2))


def gaussian_pulse(symbols: NDArray[Any], bt: float) -> NDArray[np.float64]:
    """A one-symbol rectangle through a Gaussian filter of bandwidth-time product `bt`."""
    slope = np.pi * bt * np.sqrt(2 / np.log(2))
    return (erf(slope * (symbols + 0.5)) - erf(slope * (symbols - 0.5))) / 2


def white_noise(rng: np.random.Generator, *shape: int) -> Samples:
    """Complex Gaussian noise of unit power."""
    return (rng.standard_normal((*shape, 2), np.float32) * np.float32(0.5**0.5)).view(np.complex64)[..., 0]
