"""ABRNet as a field model trains it: on several windows of one signal, whose features are pooled within each view."""

import math
from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from abrnet.nn.network import ABRNet, in_bfloat16

HEAD_WIDTH = 384
POOLED_WEIGHT = 3  # times that of all the single windows, in the loss


class PooledNetwork(nn.Module):
    """Takes [N, windows, 256] with I and Q interleaved: `counts` windows of each view in turn, the first of I and Q."""

    def __init__(self, network: ABRNet, counts: Sequence[int]) -> None:
        super().__init__()
        self.network, self.counts = network, list(counts)
        inputs, outputs = len(counts) * network.architecture.features, network.architecture.classes
        self.head = nn.Sequential(
            nn.BatchNorm1d(inputs), nn.Linear(inputs, HEAD_WIDTH), nn.SiLU(), nn.Linear(HEAD_WIDTH, outputs)
        )

    def _varied(self, pairs: Tensor) -> Tensor:
        """Half of the signals mirrored, half played backwards, and each window of I and Q at a phase of its own."""
        mirrored, backwards = torch.rand(2, len(pairs), 1, 1, device=pairs.device) < 0.5
        first, second = torch.where(backwards[..., None], pairs.flip(2), pairs).unbind(-1)
        second = torch.where(mirrored, -second, second)
        phase = 2 * math.pi * torch.rand(*pairs.shape[:2], 1, device=pairs.device)
        phase[:, self.counts[0] :] = 0
        return torch.stack([first * phase.cos() - second * phase.sin(), first * phase.sin() + second * phase.cos()], -1)

    def forward(self, windows: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        """Logits [1, N, classes]. In training, each window's own logits stand beside them, as if they were draws."""
        pairs = windows.float().unflatten(2, (-1, 2))
        iq = (self._varied(pairs) if self.training else pairs).flatten(0, 1).transpose(1, 2)
        with in_bfloat16(iq.device) if self.training else nullcontext():
            features = self.network.embed(iq)
        features = features.float().unflatten(0, windows.shape[:2])
        logits = self.head(torch.cat([view.mean(1) for view in features.split(self.counts, 1)], 1))[None]
        if self.training:
            single = self.network.head.base(features).transpose(0, 1)
            logits = torch.cat([logits.expand(POOLED_WEIGHT * len(single), -1, -1), single])
        return logits, logits.new_zeros(())
