"""Stateless textbook pieces: spectra, filters, mixing and resampling. Frequencies are fractions of the sample rate."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex64]
