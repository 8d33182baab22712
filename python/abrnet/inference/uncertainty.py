"""Monte Carlo inference. Only the Bayesian layer is sampled, so the backbone runs once however many draws."""

import numpy as np
from numpy.typing import NDArray

from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction

Floats = NDArray[np.float32]

# Products this small stay on the calling thread; BLAS would otherwise wake a pool that spins.
ROWS_PER_PRODUCT, LOGITS_PER_PRODUCT = 16, 120
TINY = np.float32(1e-30)
# Less would square to denormals; more would let rounding choose the label.
LEAST_NOVELTY, MOST_NOVELTY = 1e-12, 0.99
# Mixing in the prior parts the draws of a confident answer, but hardly those of a doubtful one. Tilting the logits
# does the reverse. With this deviation, either way mutual information comes to about twice a small novelty.
TILT = 2


def prior_draws(draws: int, classes: int) -> Floats:
    """What untrained weights answer, [draws, classes]: each draw is sure of another class, and their mean is uniform.

    They are stratified, not random, so that mixing them in favours no class.
    """
    edges = np.arange(draws + 1)[:, None] * classes / draws - np.arange(classes)
    return (np.diff(edges.clip(0, 1), axis=0) * draws / classes).astype(np.float32)


class MonteCarloHead:
    """Its weights are drawn once, from the seed, so that a result does not depend on its batch."""

    def __init__(self, model: Model, draws: int, seed: int) -> None:
        mean, spread = model.arrays["posterior/mean"], model.arrays["posterior/spread"]
        weights = mean + spread * np.random.default_rng(seed).standard_normal((draws, *mean.shape), np.float32)
        classes = mean.shape[1]
        self.prior = prior_draws(draws, classes)[:, :, None]
        tilt = TILT * (self.prior - self.prior.mean(axis=0)) * classes**0.5
        # One product also adds the bias, the base logits and the tilt, each of which would be a pass over all draws.
        terms = [weights.transpose(0, 2, 1), np.tile(np.eye(classes), (draws, 1, 1)), tilt]
        self.weights = np.concatenate(terms, axis=2, dtype=np.float32).reshape(draws * classes, -1)

    def sample(self, base: Floats, hidden: Floats, novelty: Floats | None = None) -> Floats:
        """Class probabilities, [draws, classes, rows]. With rows last, every reduction runs over whole vectors.

        `novelty`, [rows, 1], is the share of each draw that comes from the prior, since no training data bears on it.
        """
        rows, width = hidden.shape
        share = None if novelty is None else novelty[:, 0].clip(LEAST_NOVELTY, MOST_NOVELTY)
        inputs = np.zeros((rows + -rows % ROWS_PER_PRODUCT, self.weights.shape[1]), np.float32)
        inputs[:rows, :width], inputs[:, width], inputs[:rows, width + 1 : -1] = hidden, 1, base
        if share is not None:
            inputs[:rows, -1] = np.sqrt(share)
        tiles = inputs.reshape(-1, ROWS_PER_PRODUCT, inputs.shape[1]).transpose(0, 2, 1)
        products = np.empty((len(self.weights), len(tiles), ROWS_PER_PRODUCT), np.float32)
        for start in range(0, len(self.weights), LOGITS_PER_PRODUCT):
            block = slice(start, start + LOGITS_PER_PRODUCT)
            np.matmul(self.weights[block], tiles, out=products[block].transpose(1, 0, 2))
        logits = np.ascontiguousarray(products.reshape(*self.prior.shape[:2], len(inputs))[:, :, :rows])
        logits -= logits.max(axis=1, keepdims=True)
        np.maximum(logits, -40, out=logits)  # smaller probabilities square to denormals, which are slow
        np.exp(logits, out=logits)
        if share is None:
            logits /= logits.sum(axis=1, keepdims=True)
        else:
            logits *= (1 - share) / logits.sum(axis=1, keepdims=True)
            logits += self.prior * share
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
