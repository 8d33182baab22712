"""Feature maps are [N, C, 1, L], channels last. Torch has that layout only in 2-D, and trains far faster in it."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def as_maps(iq: Tensor) -> Tensor:
    return iq.transpose(1, 2)[:, None].contiguous().permute(0, 3, 1, 2)


def convolve(maps: Tensor, taps: Tensor, bias: Tensor | None, stride: int = 1, padding: int = 0) -> Tensor:
    """`taps` are [outputs, inputs, length]."""
    return functional.conv2d(maps, taps[:, :, None], bias, (1, stride), (0, padding))


class Convolution(nn.Conv1d):
    def forward(self, maps: Tensor) -> Tensor:
        return convolve(maps, self.weight, self.bias, self.stride[0], int(self.padding[0]))


def time_average(maps: Tensor) -> Tensor:
    """To [N, C]. Exported as a pool it reads the convolutions' layout; `mean` costs a transpose, but trains faster."""
    if maps.requires_grad and not torch.compiler.is_exporting():
        return maps.mean((2, 3))
    return functional.avg_pool2d(maps, (1, maps.shape[-1])).flatten(1)


def time_maximum(maps: Tensor) -> Tensor:
    return functional.max_pool2d(maps, (1, maps.shape[-1])).flatten(1)
