"""What Monte Carlo inference says of a batch of windows or reports."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass
class Prediction:
    """One row for each thing classified. A row that was not classified is uniform, with confidence 0."""

    probabilities: NDArray[np.float32]  # [rows, classes], the mean over draws
    class_variance: NDArray[np.float32]  # [rows, classes]
    confidence: NDArray[np.float32]
    entropy: NDArray[np.float32]
    mutual_information: NDArray[np.float32]
    variance: NDArray[np.float32]
    classified: NDArray[np.bool_]
