"""What the three modules do to each window, for the evaluation report."""

from dataclasses import dataclass

import torch

from abrnet.dsp import Samples
from abrnet.inference.model_file import Model
from abrnet.inference.torch_engine import restore_network
from abrnet.inference.uncertainty import Floats
from abrnet.nn.attention import ScaleAttention
from abrnet.nn.network import as_input


@dataclass(frozen=True)
class Internals:
    """A module that the model lacks gives None."""

    before: Floats  # [N, 2, 128], at unit power
    aligned: Floats | None
    attention: Floats | None  # [N, scales]
    relative_residual: Floats | None  # the residual's RMS length over the posterior, over the base logits' length


@torch.no_grad()
def inspect(model: Model, windows: Samples) -> Internals:
    """`windows` are at unit power."""
    network = restore_network(model)
    shape, stem = network.architecture, network.stem
    before = as_input(windows)
    aligned = network.align(before)
    base, hidden = network.head.fixed_part(network.embed(before))
    mean, spread = network.head.posterior()
    squared_residual = (hidden @ mean[:-1] + mean[-1]) ** 2 + hidden**2 @ spread[:-1] ** 2 + spread[-1] ** 2
    return Internals(
        before.numpy(),
        aligned.numpy() if shape.align else None,
        stem.weigh(stem.branches(aligned)).numpy() if isinstance(stem, ScaleAttention) else None,
        (squared_residual.sum(1).sqrt() / base.norm(dim=1)).numpy() if shape.bayesian else None,
    )
