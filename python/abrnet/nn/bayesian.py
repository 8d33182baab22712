"""The deterministic head and its Bayesian residual branch."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

RESIDUAL_SCALE = 0.2
PRIOR_SPREADS = (1.0, 0.1)  # mixed in equal parts


def prior_log_density(weights: Tensor) -> Tensor:
    components = [-0.5 * (weights / s) ** 2 - math.log(s * math.sqrt(2 * math.pi)) for s in PRIOR_SPREADS]
    return torch.logaddexp(*components) - math.log(2)


class BayesianLinear(nn.Module):
    """A linear layer with a factorised Gaussian posterior. The last row of its weights is the bias."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mean = nn.Parameter(torch.randn(inputs + 1, outputs) / inputs**0.5)
        self.raw_spread = nn.Parameter(torch.full((inputs + 1, outputs), -3.0))

    @property
    def spread(self) -> Tensor:
        return functional.softplus(self.raw_spread)

    def forward(self, hidden: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        """Return [draws, N, outputs] (equation 14), and the KL to the prior as these draws estimate it."""
        spread, noise = self.spread, torch.randn(draws, *self.mean.shape, device=hidden.device)
        weights = self.mean + spread * noise
        posterior_log_density = -0.5 * (noise**2 + math.log(2 * math.pi)) - spread.log()
        divergence = (posterior_log_density - prior_log_density(weights)).sum() / draws
        return hidden @ weights[:, :-1] + weights[:, -1:], divergence


class Head(nn.Module):
    """Base logits plus a scaled, sampled residual (equations 12 to 15)."""

    def __init__(self, features: int, classes: int, hidden: int, bayesian: bool = True) -> None:
        super().__init__()
        self.base = nn.Linear(features, classes)
        self.branch = nn.Sequential(nn.Linear(features, hidden), nn.ReLU()) if bayesian else None
        self.residual = BayesianLinear(hidden, classes) if bayesian else None

    def fixed_part(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """All that does not depend on the draw: the base logits, and the Bayesian layer's input."""
        return self.base(features), features[:, :1] if self.branch is None else self.branch(features)

    def forward(self, features: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        """Return logits [draws, N, classes] and the KL term."""
        base, hidden = self.fixed_part(features)
        if self.residual is None:
            return base[None], base.new_zeros(())
        residual, divergence = self.residual(hidden, draws)
        return base + RESIDUAL_SCALE * residual, divergence

    def posterior(self) -> tuple[Tensor, Tensor]:
        """The mean and spread of the residual's weights, already scaled; zero when the branch is off."""
        if self.residual is None:
            zeros = torch.zeros(2, self.base.out_features)
            return zeros, zeros
        return RESIDUAL_SCALE * self.residual.mean, RESIDUAL_SCALE * self.residual.spread
