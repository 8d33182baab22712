"""Run a fusion network on one row. It is so small that NumPy is done before an engine would have been called."""

import numpy as np
from scipy.special import expit

from abrnet.errors import FileError
from abrnet.inference.model_file import Model
from abrnet.inference.uncertainty import Floats

BOUND = 6  # standard deviations, as in training
LAYERS = ("layers.1", "layers.4", "head.base", "head.branch.0")


def pooled_windows(base: Floats, features: Floats, counts: list[int]) -> Floats:
    """For each run of `counts` windows, a row of their mean features and the roots of their mean vote."""
    votes = np.exp(base - base.max(axis=1, keepdims=True))
    votes /= votes.sum(axis=1, keepdims=True)
    lengths = np.array(counts, np.float32)[:, None]
    means = np.add.reduceat(np.concatenate([features, votes], axis=1), np.cumsum(counts) - counts) / lengths
    np.sqrt(means[:, features.shape[1] :], out=means[:, features.shape[1] :])
    return means


class FusionNetwork:
    """`abrnet.nn.fusion.Fusion`, short of sampling, with the calibration's temperature."""

    def __init__(self, model: Model) -> None:
        weights = {name: array.astype(np.float32) for name, array in model.part("fusion").items()}
        try:
            self._centre, self._scale = weights["centre"], weights["scale"]
            self._layers = [(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in LAYERS]
            self._temperature = np.float32(model.calibration["temperature"])
            self._novelty = {name: array.astype(np.float32) for name, array in model.part("novelty").items()}
            self(self._centre)
        except (KeyError, ValueError) as error:
            raise FileError(model.name, "its fusion network is incomplete") from error

    def __call__(self, row: Floats) -> tuple[Floats, Floats, Floats | None]:
        """The base logits, the Bayesian layer's input and the novelty, each with one row."""
        first, second, base, branch = self._layers
        values = np.minimum(np.maximum((row - self._centre) * self._scale, -BOUND), BOUND)
        for weight, bias in (first, second):
            values = weight @ values + bias
            values *= expit(values)
        logits, hidden = (base[0] @ values + base[1]) / self._temperature, np.maximum(branch[0] @ values + branch[1], 0)
        if not (fitted := self._novelty):
            return logits[None], hidden[None], None
        whitened = fitted["whiten.weight"] @ values + fitted["whiten.bias"]
        log_odds = fitted["odds.weight"] * np.log(whitened @ whitened + np.float32(1e-9)) + fitted["odds.bias"]
        return logits[None], hidden[None], expit(log_odds)
