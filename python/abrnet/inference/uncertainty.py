"""Monte Carlo inference. Only the Bayesian layer is sampled, so the backbone runs once however many draws."""

import numpy as np
from numpy.typing import NDArray

from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction

Floats = NDArray[np.float32]

# Products this small stay on the calling thread; BLAS would otherwise wake a pool that spins.
ROWS_PER_PRODUCT = 128
TINY = np.float32(1e-30)


class MonteCarloHead:
    """Its weights are drawn once, from the seed, so that a result does not depend on its batch."""

    def __init__(self, model: Model, draws: int, seed: int) -> None:
        mean, spread = model.arrays["posterior/mean"], model.arrays["posterior/spread"]
        weights = mean + spread * np.random.default_rng(seed).standard_normal((draws, *mean.shape), np.float32)
        self.weights = np.ascontiguousarray(weights[:, :-1].transpose(0, 2, 1))
        self.bias = weights[:, -1, :, None]

    def sample(self, base: Floats, hidden: Floats) -> Floats:
        """Class probabilities, [draws, classes, rows]. With rows last, every reduction runs over whole vectors."""
        logits = np.empty((*self.weights.shape[:2], len(base)), np.float32)
        for start in range(0, len(base), ROWS_PER_PRODUCT):
            rows = slice(start, start + ROWS_PER_PRODUCT)
            np.matmul(self.weights, hidden[rows].T, out=logits[:, :, rows])
        logits += self.bias
        logits += np.ascontiguousarray(base.T)
        logits -= logits.max(axis=1, keepdims=True)
        np.maximum(logits, -40, out=logits)  # smaller probabilities square to denormals, which are slow
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=1, keepdims=True)
        return logits


def summarise(sampled: Floats, classified: NDArray[np.bool_]) -> Prediction:
    """Reduce [draws, classes, rows] probabilities to their mean and spread (equations 16 and 17)."""
    draws, classes, _ = sampled.shape
    if not classified.all():
        sampled[:, :, ~classified] = 1 / classes
    mean = sampled.mean(axis=0)
    deviation = sampled - mean
    class_variance = np.einsum("dcr,dcr->cr", deviation, deviation) * (classified / np.float32(draws))
    entropy = -np.einsum("cr,cr->r", mean, np.log(mean + TINY))
    mean_entropy = -np.einsum("dcr,dcr->r", sampled, np.log(sampled + TINY)) / draws
    return Prediction(
        probabilities=np.ascontiguousarray(mean.T),
        class_variance=np.ascontiguousarray(class_variance.T),
        confidence=mean.max(axis=0) * classified,
        entropy=entropy,
        mutual_information=np.maximum(entropy - mean_entropy, 0) * classified,
        variance=class_variance.sum(axis=0),
        classified=classified,
    )
