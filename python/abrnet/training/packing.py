"""A trained network's float weights, as a model file holds them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from abrnet import __version__
from abrnet.inference.model_file import Model
from abrnet.io.tensor_file import Arrays
from abrnet.nn.bayesian import Head
from abrnet.nn.network import ABRNet


def packed_weights(name: str, module: nn.Module) -> Arrays:
    return {f"{name}/{key}": value.numpy() for key, value in module.state_dict().items()}


def packed_posterior(head: Head) -> Arrays:
    mean, spread = head.posterior()
    return {"posterior/mean": mean.detach().numpy(), "posterior/spread": spread.detach().numpy()}


def float_model(
    network: ABRNet, name: str, classes: Sequence[str], provenance: dict[str, Any], mode: str = "window"
) -> Model:
    """A model with no int8 graph yet, which only the torch engine runs."""
    arrays = packed_weights("network", network) | packed_posterior(network.head)
    made_by = {"gr-abrnet": __version__, "torch": str(torch.__version__)}
    return Model(name, mode, tuple(classes), asdict(network.architecture), made_by | provenance, arrays=arrays)
