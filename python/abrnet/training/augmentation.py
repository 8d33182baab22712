"""Stretch a fixed set of frames, on which the strided backbone would otherwise learn the noise by heart."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from abrnet.labels import WINDOW
from abrnet.training.loop import Examples

# Names what `augmented` does, so that a run is never resumed under another recipe.
AUGMENTATION = "clean first, shifted, flipped"

MAX_SHIFT = 8  # samples: a symbol of RadioML 2016
# Shares of the epochs. QAM16 and QAM64 part late or never while noisy frames swamp the gradient.
CLEAN_UNTIL = 0.2
# Flips hide a dataset's own carrier phase and echoes, which the last epochs are left to learn.
FLIPPED_UNTIL = 0.8


def augmented(examples: Examples, clean: NDArray[np.bool_], progress: float, rng: np.random.Generator) -> Examples:
    """An epoch's examples. `clean` marks the less noisy ones, and `progress` is the share of the epochs done."""
    inputs, labels = examples
    count = len(labels)
    rows = np.resize(np.flatnonzero(clean), count) if progress < CLEAN_UNTIL else np.arange(count)
    shifts = functional.pad(inputs, (MAX_SHIFT, MAX_SHIFT)).unfold(2, WINDOW, 1)
    varied = shifts[rows, :, rng.integers(2 * MAX_SHIFT + 1, size=count)]
    if progress < FLIPPED_UNTIL:
        backwards, negated = torch.from_numpy(rng.random((2, count)) < 0.5)
        varied[backwards] = varied[backwards].flip(2)
        varied[negated] *= -1
    return varied, labels[rows]
