"""The fusion network: from a look's pooled windows and features to its class, through ABRNet's Bayesian head."""

import torch
from torch import Tensor, nn

from abrnet.nn.bayesian import Head

# The paper's KL weight would switch the Bayesian branch off; this brings it to about one over the examples.
KL_SHARE = 0.01
BOUND = 6  # standard deviations


class Fusion(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int, widths: tuple[int, int, int] = (384, 256, 32)) -> None:
        super().__init__()
        first, features, hidden = widths
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        self.layers = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(inputs, first),
            nn.SiLU(),
            nn.Dropout(0.1),
            nn.Linear(first, features),
            nn.SiLU(),
        )
        self.head = Head(features, outputs, hidden)

    def standardise_to(self, rows: Tensor) -> None:
        self.centre.copy_(rows.float().mean(0))
        self.scale.copy_(1 / (rows.float().std(0) + 0.01))

    def embed(self, rows: Tensor) -> Tensor:
        # Bounded, so that one feature far outside all training cannot outvote the rest.
        return self.layers(((rows - self.centre) * self.scale).clamp(-BOUND, BOUND))

    def forward(self, rows: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        logits, divergence = self.head(self.embed(rows), draws)
        return logits, KL_SHARE * divergence
