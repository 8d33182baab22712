"""Cut a stream into whole windows, wherever its buffers happen to end."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abrnet.errors import SettingError
from abrnet.labels import WINDOW


def as_samples(samples: ArrayLike) -> NDArray[np.complex64]:
    array = np.asarray(samples)
    if array.ndim != 1 or (array.size and array.dtype.kind != "c"):
        raise SettingError(f"samples must be a one-dimensional complex array, not {array.dtype} {list(array.shape)}")
    return np.ascontiguousarray(array, np.complex64)


class Framer:
    """Holds the start of a window until the rest arrives."""

    def __init__(self) -> None:
        self._held = np.empty(0, np.complex64)

    @property
    def held(self) -> int:
        return len(self._held)

    def push(self, samples: NDArray[np.complex64]) -> NDArray[np.complex64]:
        """Return the windows that are now complete, as [count, WINDOW]. They may be a view of `samples`."""
        if self.held:
            samples = np.concatenate([self._held, samples])
        whole = len(samples) - len(samples) % WINDOW
        self._held = samples[whole:].copy()
        return samples[:whole].reshape(-1, WINDOW)

    def clear(self) -> None:
        self._held = self._held[:0]
