"""ABRNet: RadioAlign, scale attention, a residual backbone and the Bayesian head."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from abrnet.nn.align import RadioAlign
from abrnet.nn.attention import RowFilters, ScaleAttention
from abrnet.nn.bayesian import Head
from abrnet.nn.maps import Convolution, time_average


@dataclass(frozen=True)
class Architecture:
    classes: int
    align: bool = True
    attention: bool = True
    bayesian: bool = True
    filters: int = 16
    fused: int = 32
    # Each stage halves the length, so most parameters sit where they are used least often.
    stages: Sequence[int] = (48, 64, 96, 160)
    depth: int = 1  # residual convolutions in each stage
    features: int = 256
    hidden: int = 128


# The teacher of the bundled `radioml` model.
WIDE: dict[str, Any] = {"filters": 32, "fused": 96, "stages": (96, 128, 192, 256), "depth": 2}


def as_input(windows: NDArray[np.complex64], device: torch.device | str = "cpu") -> Tensor:
    """Complex [N, 128] windows as the network's [N, 2, 128]."""
    return torch.view_as_real(torch.from_numpy(windows).to(device)).transpose(1, 2)


def normalised_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = Convolution(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class ResidualStage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.shorten = normalised_conv(inputs, outputs, 3, stride=2)
        self.residuals = nn.ModuleList(normalised_conv(outputs, outputs, 3) for _ in range(depth))

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.shorten(maps).relu()
        for residual in self.residuals:
            maps = (maps + residual(maps)).relu()
        return maps


class ABRNet(nn.Module):
    """Takes [N, 2, 128] windows of unit power."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.align = RadioAlign() if a.align else nn.Identity()
        self.stem = ScaleAttention(a.filters) if a.attention else RowFilters((5,), a.filters)
        self.iq_fusion = nn.Sequential(normalised_conv(2 * a.filters, a.fused, 2, stride=2), nn.ReLU())
        self.backbone = nn.Sequential(*(ResidualStage(i, o, a.depth) for i, o in pairwise((a.fused, *a.stages))))
        self.project = nn.Sequential(nn.Linear(a.stages[-1], a.features), nn.ReLU())
        self.head = Head(a.features, a.classes, a.hidden, a.bayesian)

    def embed(self, iq: Tensor) -> Tensor:
        """The global feature vector, [N, features]."""
        maps = self.backbone(self.iq_fusion(self.stem(self.align(iq))))
        return self.project(time_average(maps))

    def forward(self, iq: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        """Return logits [draws, N, classes] and the KL term."""
        # bfloat16 trains a third faster, unless it has to be emulated.
        halved = self.training and iq.is_cpu and torch.cpu.get_capabilities().get("avx512_bf16", False)
        with torch.autocast("cpu", enabled=halved):
            features = self.embed(iq)
        return self.head(features.float(), draws)
