"""Turn a float ONNX graph of ABRNet into an int8 one.

Only the inputs of the backbone's convolutions are rounded, so that the CPU runtime folds each bias, ReLU and
rounding into the convolution before it. General-purpose quantisers also round outputs, which costs time and accuracy.
"""

import os
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from abrnet.inference.uncertainty import Floats

# Seven bits: without VNNI, pairs of full 8-bit products saturate a 16-bit accumulator.
WEIGHT_LEVELS = 63
CLIP_QUANTILES = (0.999, 0.9999, 0.99999, 1.0)


def import_onnxruntime() -> Any:
    """ONNX Runtime reports usage, unless told otherwise before it loads."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def _activations(graph: onnx.ModelProto, names: list[str], rows: Floats) -> dict[str, Floats]:
    onnxruntime = import_onnxruntime()
    probe = onnx.ModelProto.FromString(graph.SerializeToString())
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    return dict(zip(names, session.run(names, {graph.graph.input[0].name: rows}), strict=True))


def _best_step(values: Floats) -> np.float32:
    """The step of an unsigned 8-bit grid that loses least of these non-negative values."""
    steps = np.maximum(np.quantile(values, CLIP_QUANTILES), 1e-6).astype(np.float32) / 255
    return min(steps, key=lambda step: np.square(np.minimum(np.rint(values / step), 255) * step - values).mean())


def _round_weights(weights: Floats, inputs: Floats, stride: int) -> tuple[NDArray[np.int8], Floats]:
    """Round one weight at a time, and let the later ones make up for its error on these inputs."""
    outputs, _, _, taps = weights.shape
    padded = np.pad(inputs[:, :, 0], [(0, 0), (0, 0), [(taps - 1) // 2] * 2])
    patches = np.lib.stride_tricks.sliding_window_view(padded, taps, axis=2)[:, :, ::stride]
    patches = patches.transpose(0, 2, 1, 3).reshape(-1, weights[0].size)
    gram = (patches.T @ patches).astype(np.float64)
    order = np.argsort(-gram.diagonal())  # the weights that matter most have the most others to make up for them
    gram = gram[np.ix_(order, order)] + np.eye(len(gram)) * (0.001 * gram.diagonal().mean() + 1e-9)
    factor = np.linalg.cholesky(np.linalg.inv(gram)).T
    remaining = weights.reshape(outputs, -1)[:, order].astype(np.float64)
    steps = np.maximum(np.abs(remaining).max(axis=1), 1e-12) / WEIGHT_LEVELS
    rounded = np.empty(remaining.shape, np.int8)
    for column in range(remaining.shape[1]):
        rounded[:, column] = np.clip(np.rint(remaining[:, column] / steps), -WEIGHT_LEVELS, WEIGHT_LEVELS)
        error = (remaining[:, column] - rounded[:, column] * steps) / factor[column, column]
        remaining[:, column:] -= np.outer(error, factor[column, column:])
    return rounded[:, np.argsort(order)].reshape(weights.shape), steps.astype(np.float32)


def quantise(model: onnx.ModelProto, rows: Floats) -> None:
    """Rewrite `model` in place, with ranges and rounding fitted to `rows`."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    # The convolutions that read I and Q stay in float: two channels gain nothing from int8.
    convolutions = [n for n in graph.node if n.op_type == "Conv" and stored[n.input[1]].dims[1] > 2]
    seen = _activations(model, sorted({n.input[0] for n in convolutions}), rows)

    def constant(name: str, value: Any) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    nodes = []
    for node in graph.node:
        if node in convolutions:
            name = node.input[1]
            stride = helper.get_node_attr_value(node, "strides")[1]
            rounded, steps = _round_weights(numpy_helper.to_array(stored[name]), seen[node.input[0]], stride)
            graph.initializer.remove(stored[name])
            packed = [constant(f"{name}.int8", rounded), constant(f"{name}.step", steps)]
            nodes.append(helper.make_node("DequantizeLinear", packed, [name], axis=0))
        nodes.append(node)
        if (name := node.output[0]) in seen:
            node.output[0] = f"{name}.float"
            grid = [constant(f"{name}.step", _best_step(seen[name])), constant(f"{name}.zero", np.uint8(0))]
            nodes.append(helper.make_node("QuantizeLinear", [f"{name}.float", *grid], [f"{name}.uint8"]))
            nodes.append(helper.make_node("DequantizeLinear", [f"{name}.uint8", *grid], [name]))
    del graph.node[:]
    graph.node.extend(nodes)
