"""The fusion network: from a report's pooled windows and facts to its class, through ABRNet's Bayesian head."""

import torch
from torch import Tensor, nn

from abrnet.nn.bayesian import Head

# The paper's KL weight would switch the Bayesian branch off; this brings it to about one over the examples.
KL_SHARE = 0.01


class Fusion(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int, widths: tuple[int, int, int] = (384, 192, 48)) -> None:
        super().__init__()
        first, features, hidden = widths
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        self.layers = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(inputs, first),
            nn.SiLU(),
            nn.Dropout(0.2),
            nn.Linear(first, features),
            nn.SiLU(),
        )
        self.head = Head(features, outputs, hidden)

    def standardise_to(self, rows: Tensor) -> None:
        self.centre.copy_(rows.mean(0))
        self.scale.copy_(1 / (rows.std(0) + 0.01))

    def embed(self, rows: Tensor) -> Tensor:
        # Bounded, so that one fact far outside all training cannot outvote the rest.
        return self.layers(((rows - self.centre) * self.scale).clamp(-6, 6))

    def forward(self, rows: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        logits, divergence = self.head(self.embed(rows), draws)
        return logits, KL_SHARE * divergence


class DeployedFusion(nn.Module):
    """Stops short of sampling, and applies the calibration's temperature."""

    def __init__(self, fusion: Fusion, temperature: float) -> None:
        super().__init__()
        self.fusion, self.temperature = fusion, temperature

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        base, hidden = self.fusion.head.fixed_part(self.fusion.embed(rows))
        return base / self.temperature, hidden
