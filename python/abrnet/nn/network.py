"""ABRNet: RadioAlign, scale attention, a residual backbone and the Bayesian head."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from abrnet.nn.align import RadioAlign
from abrnet.nn.attention import RowFilters, ScaleAttention
from abrnet.nn.bayesian import Head
from abrnet.nn.maps import Convolution, time_average, time_maximum


@dataclass(frozen=True)
class Architecture:
    classes: int
    align: bool = True
    attention: bool = True
    bayesian: bool = True
    filters: int = 16
    fused: int = 32
    # Each stage halves the length. A strided one is given by its channels alone, and a pooled one by its channels and
    # then the taps of each convolution. Only a strided backbone has `fused` and `depth`.
    stages: Sequence[Any] = (48, 64, 96, 160)
    depth: int = 1  # residual convolutions in each stage
    features: int = 256
    hidden: int = 128
    stem_stride: int = 1
    unpooled: int = 0  # how many of a pooled backbone's first stages keep the length
    gated: bool = False  # each stage weighs its channels by what the whole window holds
    projected: bool = False  # a layer mixes a pooled backbone's summary, as one always does a strided one's

    @property
    def pooled(self) -> bool:
        return not isinstance(self.stages[0], int)


# Convolutions of stride 1 treat every symbol timing alike, and so learn far more from a fixed set of frames. The
# strided table must learn each timing apart, but runs at line rate.
POOLED: dict[str, Any] = {
    "stages": ((64, 5, 5, 3), (64, 5, 5, 3), (128, 3, 1)),
    "gated": True,
    "projected": True,
    "features": 128,
}
POOLED_DROPOUT = 0.1
GATE_UNITS = 16
# The teacher of the bundled `radioml` model.
WIDE: dict[str, Any] = {
    "filters": 32,
    "stages": ((96, 3, 3, 3), (96, 3, 3, 3), (128, 3, 3, 1)),
    "gated": True,
    "projected": True,
}
STRIDED: dict[str, Any] = {"stem_stride": 2, "stages": (64, 96, 128), "features": 128, "hidden": 32}


def as_input(windows: NDArray[np.complex64], device: torch.device | str = "cpu") -> Tensor:
    """Complex [N, 128] windows as the network's [N, 2, 128]."""
    return torch.view_as_real(torch.from_numpy(windows).to(device)).transpose(1, 2)


def in_bfloat16(device: torch.device) -> AbstractContextManager[Any]:
    """It trains a third faster, unless it has to be emulated."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(device.type, torch.bfloat16) if native else nullcontext()


def normalised_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = Convolution(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class ChannelGate(nn.Sequential):
    """Squeeze and excitation. It tells each short filter of the window's noise and gain, which it cannot see."""

    def __init__(self, channels: int) -> None:
        super().__init__(nn.Linear(channels, GATE_UNITS), nn.ReLU(), nn.Linear(GATE_UNITS, channels), nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        return maps * super().forward(time_average(maps))[..., None, None]


class ResidualStage(nn.Module):
    """Halves the length, by an average or by the first convolution's stride. The other convolutions are residual."""

    def __init__(self, inputs: int, outputs: int, taps: Sequence[int], pool: int, stride: int, gated: bool) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d((1, pool)) if pool > 1 else nn.Identity()
        self.shorten = normalised_conv(inputs, outputs, taps[0], stride)
        self.residuals = nn.ModuleList(normalised_conv(outputs, outputs, kernel) for kernel in taps[1:])
        self.gate = ChannelGate(outputs) if gated else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.shorten(self.pool(maps)).relu_()
        for residual in self.residuals:
            maps = residual(maps).add_(maps).relu_()
        return self.gate(maps)


class ABRNet(nn.Module):
    """Takes [N, 2, 128] windows of unit power."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.align = RadioAlign() if a.align else nn.Identity()
        self.stem = (
            ScaleAttention(a.filters, a.stem_stride) if a.attention else RowFilters((5,), a.filters, a.stem_stride)
        )
        self.iq_fusion: nn.Module
        self.project: nn.Module
        if a.pooled:
            table, inputs = a.stages, 2 * a.filters
            self.iq_fusion = nn.Identity()  # the first stage does it
        else:
            table, inputs = [(width, *[3] * (1 + a.depth)) for width in a.stages], a.fused
            self.iq_fusion = nn.Sequential(normalised_conv(2 * a.filters, a.fused, 2, stride=2), nn.ReLU())
        self.backbone = nn.Sequential()
        for index, (width, *taps) in enumerate(table):
            pool, stride = (1 if index < a.unpooled else 2, 1) if a.pooled else (1, 2)
            self.backbone.append(ResidualStage(inputs, width, taps, pool, stride, a.gated))
            inputs = width
        if a.pooled:
            mixing = [nn.Linear(2 * inputs, a.features), nn.ReLU()] if a.projected else []
            self.project = nn.Sequential(nn.Dropout(POOLED_DROPOUT), *mixing)
        else:
            self.project = nn.Sequential(nn.Linear(inputs, a.features), nn.ReLU())
        self.head = Head(a.features, a.classes, a.hidden, a.bayesian)

    def embed(self, iq: Tensor) -> Tensor:
        """The global feature vector, [N, features]. A pooled backbone's is each last channel's mean and maximum."""
        maps = self.backbone(self.iq_fusion(self.stem(self.align(iq))))
        summary = time_average(maps)
        return self.project(torch.cat([summary, time_maximum(maps)], 1) if self.architecture.pooled else summary)

    def forward(self, iq: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        """Return logits [draws, N, classes] and the KL term."""
        with in_bfloat16(iq.device) if self.training else nullcontext():
            features = self.embed(iq)
        return self.head(features.float(), draws)
