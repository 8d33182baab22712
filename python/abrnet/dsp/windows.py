"""Windows as the network takes them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples

# Outside this range a float32 sum of squares has overflowed or lost its precision.
SAFE_ENERGY = (1e-25, 1e35)


def strided(values: NDArray[Any], shape: tuple[int, int], hop: int) -> NDArray[Any]:
    """Rows that begin `hop` values apart, as a view. It spares the Python calls of NumPy's `as_strided`."""
    values = np.ascontiguousarray(values)
    return np.ndarray(shape, values.dtype, values, 0, (hop * values.itemsize, values.itemsize))


def unit_power(windows: Samples) -> tuple[Samples, NDArray[np.bool_]]:
    """Scale each row to a mean power of 1. Rows with no finite energy become zeros, and are marked False."""
    values = np.ascontiguousarray(windows, np.complex64).view(np.float32)
    length = windows.shape[1]
    with np.errstate(all="ignore"):
        energy = np.einsum("ij,ij->i", values, values)
        usable = (energy > SAFE_ENERGY[0]) & (energy < SAFE_ENERGY[1])
        scaled = values * np.sqrt(length / energy)[:, None]
        if not usable.all():
            rare = np.flatnonzero(~usable)
            exact = values[rare].astype(np.float64)
            exact *= np.sqrt(length / (exact**2).sum(1, keepdims=True))
            usable[rare] = np.isfinite(exact).all(1)
            scaled[rare] = np.where(usable[rare, None], exact, 0)
    return scaled.view(np.complex64), usable
