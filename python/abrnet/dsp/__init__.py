"""Signal processing: finding, tuning, windowing and describing signals."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex64]
