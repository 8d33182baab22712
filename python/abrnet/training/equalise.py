"""Even out the ranges of a network's channels, which share one 8-bit grid in each layer."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from abrnet.nn.network import ABRNet

# Half of the imbalance moves into the weights, which are rounded too.
STRENGTH = 0.5
LEAST_RANGE = 0.05  # of the widest channel's


def _scales(*maps: Tensor) -> Tensor:
    ranges = torch.stack([held.amax((2, 3)).quantile(0.998, dim=0) for held in maps]).clamp(min=1e-6)
    return (ranges / ranges.amax(1, keepdim=True)).amax(0).clamp(min=LEAST_RANGE) ** STRENGTH


def _rescale(layer: nn.Module, inputs: Tensor, outputs: Tensor) -> None:
    """Make a convolution and its batch norm take channels divided by `inputs`, and give them divided by `outputs`."""
    taps, gain, bias = layer.parameters()
    taps.mul_(inputs[:, None])
    gain.div_(outputs)
    bias.div_(outputs)


@torch.no_grad()
def equalised(network: ABRNet, windows: Tensor) -> ABRNet:
    """A copy that computes the same function, since a positive scale passes through ReLU."""
    copy = deepcopy(network.eval())
    maps = network.iq_fusion(network.stem(network.align(windows)))
    pooled, scales = network.architecture.pooled, torch.ones(1)
    if not pooled:
        scales = _scales(maps)
        _rescale(copy.get_submodule("iq_fusion.0"), torch.ones(1), scales)
    for stage, changed in zip(network.backbone, copy.backbone, strict=True):
        layers = dict(stage.named_children())
        shortened, maps = layers["shorten"](layers["pool"](maps)).relu(), stage(maps)
        incoming, scales = scales, _scales(shortened, maps)  # the skip connection ties the two together
        if pooled and stage is network.backbone[-1]:
            scales = torch.ones(1)  # its channels are the features themselves
        _rescale(changed.get_submodule("shorten"), incoming, scales)
        for residual in changed.get_submodule("residuals").children():
            _rescale(residual, scales, scales)
        if network.architecture.gated:
            changed.get_parameter("gate.0.weight").mul_(scales)
    if not pooled:
        copy.get_parameter("project.0.weight").mul_(scales)
    return copy
