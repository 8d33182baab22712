"""What the three modules do to each window, for the evaluation report."""

from dataclasses import dataclass

import torch

from abrnet.dsp import Samples
from abrnet.dsp.windows import unit_power
from abrnet.inference.model_file import Model
from abrnet.inference.uncertainty import Floats
from abrnet.nn.attention import ScaleAttention
from abrnet.nn.deployed import restore_network
from abrnet.nn.network import as_input


@dataclass(frozen=True)
class Internals:
    """A module that the model lacks gives None."""

    before: Floats  # [N, 2, 128], at unit power
    aligned: Floats | None
    attention: Floats | None  # [N, scales]
    relative_residual: Floats | None  # the length of the mean residual over that of the base logits


@torch.no_grad()
def inspect(model: Model, windows: Samples) -> Internals:
    network = restore_network(model)
    shape, stem = network.architecture, network.stem
    before = as_input(unit_power(windows)[0])
    aligned = network.align(before)
    base, hidden = network.head.fixed_part(network.embed(before))
    mean, _ = network.head.posterior()
    return Internals(
        before.numpy(),
        aligned.numpy() if shape.align else None,
        stem.weigh(stem.branches(aligned)).numpy() if isinstance(stem, ScaleAttention) else None,
        ((hidden @ mean[:-1] + mean[-1]).norm(dim=1) / base.norm(dim=1)).numpy() if shape.bayesian else None,
    )
