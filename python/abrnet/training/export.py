"""Pack trained networks into a model file's arrays."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxscript
import torch
from torch import Tensor, nn

from abrnet.inference.model_file import Model
from abrnet.inference.torch_engine import DeployedNetwork
from abrnet.io.tensor_file import MAX_BYTES, Arrays
from abrnet.nn.network import ABRNet
from abrnet.nn.novelty import Novelty
from abrnet.training.equalise import equalised
from abrnet.training.packing import float_model, packed_weights
from abrnet.training.quantise import quantise

CALIBRATION_WINDOWS = 2048
# The paper's KL weight gives the spread that 2,000 examples would leave, alike for all inputs, and that would hide
# a faint novelty. This narrows it to that of 200,000.
SPREAD_BESIDE_NOVELTY = 0.1


def to_onnx(module: nn.Module, example: Tensor) -> onnx.ModelProto:
    """The module's graph, for any number of rows."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        shapes = ({0: "rows"},)
        program = torch.onnx.export(module.eval(), (example,), dynamic_shapes=shapes, optimize=False, verbose=False)
    assert program is not None
    # The exporter's own pass folds only small constants, and so no large convolution's batch norm.
    onnxscript.optimizer.optimize(program.model, input_size_limit=MAX_BYTES, output_size_limit=MAX_BYTES)
    model = program.model_proto
    # The exporter's notes hold stack traces, with the paths of whoever trained the model.
    graph = model.graph
    annotated: list[Any] = [model, graph, *graph.node, *graph.initializer, *graph.input, *graph.output]
    for item in annotated:
        del item.metadata_props[:]
    del graph.value_info[:]
    return model


def packed(name: str, module: nn.Module, graph: onnx.ModelProto) -> Arrays:
    return packed_weights(name, module) | {f"graph/{name}": np.frombuffer(graph.SerializeToString(), np.uint8)}


def export_network(
    network: ABRNet,
    name: str,
    classes: Sequence[str],
    windows: Tensor,
    provenance: dict[str, Any],
    mode: str = "window",
    novelty: Novelty | None = None,
) -> Model:
    """`windows` are [N, 2, 128] inputs like the training ones; the int8 ranges are fitted to some of them."""
    chosen = np.random.default_rng(0).permutation(len(windows))[:CALIBRATION_WINDOWS]
    rows = windows[chosen].transpose(1, 2).flatten(1)
    graph = to_onnx(DeployedNetwork(equalised(network, windows[chosen]), mode, novelty), rows[:8])
    quantise(graph, rows.numpy())
    model = float_model(network, name, classes, provenance, mode)
    model.arrays |= packed("network", network, graph)
    if novelty is not None:
        model.arrays |= packed_weights("novelty", novelty)
        model.arrays["posterior/spread"] *= SPREAD_BESIDE_NOVELTY
    return model
