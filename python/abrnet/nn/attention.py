"""Scale attention: four kernel lengths, weighted afresh for each window."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from abrnet.nn.maps import as_maps, convolve, time_average

KERNELS = (3, 5, 7, 9)


class RowFilters(nn.Module):
    """1 x k filters with ReLU, each run over the I row and the Q row alike (equation 7).

    Output channel 2f is filter f on I, and 2f + 1 the same filter on Q.
    """

    def __init__(self, kernels: tuple[int, ...], filters: int, stride: int) -> None:
        super().__init__()
        self.taps = nn.ParameterList(torch.randn(filters // len(kernels), k) / k**0.5 for k in kernels)
        self.bias = nn.Parameter(torch.zeros(filters))
        self.length, self.stride = max(kernels), stride

    def forward(self, iq: Tensor) -> Tensor:
        # Padded to one length, all branches and both rows are a single convolution.
        taps = torch.cat([functional.pad(t, [(self.length - t.shape[1]) // 2] * 2) for t in self.taps])
        weight = (taps[:, None, None] * torch.eye(2, device=taps.device)[..., None]).flatten(0, 1)
        bias = self.bias[:, None].expand(-1, 2).flatten()
        return convolve(as_maps(iq), weight, bias, self.stride, self.length // 2).relu()


class ScaleAttention(nn.Module):
    channels: Tensor

    def __init__(self, filters: int, stride: int = 1) -> None:
        super().__init__()
        self.branches = RowFilters(KERNELS, filters, stride)
        self.gate = nn.Sequential(nn.Linear(2 * filters, 16), nn.ReLU(), nn.Linear(16, len(KERNELS)))
        # Hands each scale's weight to its channels. The CPU runtime does a product far faster than a repeat.
        channels = torch.eye(len(KERNELS)).repeat_interleave(2 * filters // len(KERNELS), 1)
        self.register_buffer("channels", channels, persistent=False)

    def weigh(self, responses: Tensor) -> Tensor:
        """The weight of each scale, [N, 4] (equations 8 to 10)."""
        return torch.softmax(self.gate(time_average(responses)), -1)

    def forward(self, iq: Tensor) -> Tensor:
        responses = self.branches(iq)
        return responses * (self.weigh(responses) @ self.channels)[..., None, None]
