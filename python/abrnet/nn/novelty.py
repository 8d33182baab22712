"""How unlike the training data an input is, judged by the Mahalanobis distance of its features.

The Bayesian layer cannot say this. Far from its data a network's logits lie so far apart that no draw reorders them.
"""

import math
from typing import Self

import torch
from torch import Tensor, nn

# The odds of novelty at two quantiles of held-out familiar inputs: so low that their calibration stays as it is.
QUANTILES, ODDS = (0.9, 0.99), (3e-4, 3e-3)
LEAST_STEP = 0.3  # of log squared distance between those quantiles, which a few rows may put side by side
RIDGE = 1e-3  # of the features' mean variance; keeps int8 rounding out of the distance


class Novelty(nn.Module):
    """From [N, features] to [N, 1]: 0 among the training data, and 1 far from it."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.whiten = nn.Linear(features, features // 2)
        self.odds = nn.Linear(1, 1)

    def log_squared_distance(self, features: Tensor) -> Tensor:
        whitened = self.whiten(features)
        return ((whitened * whitened).sum(1, keepdim=True) + 1e-9).log()

    def forward(self, features: Tensor) -> Tensor:
        # As a matrix product, this one multiplication would cost the CPU runtime as much as a whole layer.
        return (self.odds.weight * self.log_squared_distance(features) + self.odds.bias).sigmoid()

    @classmethod
    @torch.no_grad()
    def fitted(cls, training: Tensor, held_out: Tensor) -> Self:
        """Fit to the features of familiar inputs: the covariance to the first, and the scale to the second."""
        novelty = cls(training.shape[1]).requires_grad_(False)
        variances, directions = torch.linalg.eigh(training.double().T.cov(correction=0))
        whitening = directions / (variances.clamp(min=0) + RIDGE * variances.mean() + 1e-12).sqrt()
        # The strongest quarter of the directions part the familiar classes, and the weakest are mostly idle units.
        kept = whitening.narrow(1, len(variances) // 4, len(variances) // 2)
        novelty.whiten.weight.copy_(kept.T)
        novelty.whiten.bias.copy_(-training.double().mean(0) @ kept)
        low, high = novelty.log_squared_distance(held_out).quantile(torch.tensor(QUANTILES)).tolist()
        slope = math.log(ODDS[1] / ODDS[0]) / max(high - low, LEAST_STEP)
        novelty.odds.weight.fill_(slope)
        novelty.odds.bias.fill_(math.log(ODDS[0]) - slope * low)
        return novelty.eval()
