"""Pack trained networks into a model file's arrays."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from abrnet import __version__
from abrnet.inference.model_file import Model
from abrnet.io.tensor_file import Arrays
from abrnet.nn.bayesian import Head
from abrnet.nn.deployed import DeployedNetwork
from abrnet.nn.network import ABRNet
from abrnet.nn.quantise import quantise

CALIBRATION_WINDOWS = 2048


def to_onnx(module: nn.Module, example: Tensor) -> onnx.ModelProto:
    """The module's graph, for any number of rows."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(module.eval(), (example,), dynamic_shapes=({0: "rows"},), verbose=False)
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, with the paths of whoever trained the model.
    graph = model.graph
    for item in (model, graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        del item.metadata_props[:]
    del graph.value_info[:]
    return model


def packed(name: str, module: nn.Module, graph: onnx.ModelProto) -> Arrays:
    weights = {f"{name}/{key}": value.numpy() for key, value in module.state_dict().items()}
    return weights | {f"graph/{name}": np.frombuffer(graph.SerializeToString(), np.uint8)}


def packed_posterior(head: Head) -> Arrays:
    mean, spread = head.posterior()
    return {"posterior/mean": mean.detach().numpy(), "posterior/spread": spread.detach().numpy()}


def export_network(
    network: ABRNet,
    name: str,
    classes: Sequence[str],
    windows: Tensor,
    provenance: dict[str, Any],
    mode: str = "window",
) -> Model:
    """`windows` are [N, 2, 128] inputs like the training ones; the int8 ranges are fitted to some of them."""
    chosen = np.random.default_rng(0).permutation(len(windows))[:CALIBRATION_WINDOWS]
    rows = windows[chosen].transpose(1, 2).flatten(1)
    graph = to_onnx(DeployedNetwork(network, mode), rows[:8])
    quantise(graph, rows.numpy())
    arrays = packed("network", network, graph) | packed_posterior(network.head)
    made_by = {"gr-abrnet": __version__, "torch": str(torch.__version__)}
    return Model(name, mode, tuple(classes), asdict(network.architecture), provenance | made_by, arrays=arrays)
