"""Networks alone, batched. Each function gives windows a second, by title."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from abrnet.inference.engines import CpuEngine, import_openvino
from abrnet.inference.model_file import Model, load_model
from abrnet.inference.settings import Settings
from abrnet.inference.windows import WindowClassifier

PEER_BATCHES = (8, 32, 128)
SECONDS = 0.15


def rate(call: Callable[[], Any], count: float) -> float:
    """From the median time of a call that handles `count` things."""
    call()
    times = [time.perf_counter()]
    while times[-1] - times[0] < SECONDS or len(times) < 4:
        call()
        times.append(time.perf_counter())
    return count / float(np.median(np.diff(times)))


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def runtime_session(graph: str | bytes) -> Any:
    from abrnet.training.quantise import import_onnxruntime

    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def multiply_adds(model: Model) -> int:
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from abrnet.inference.torch_engine import restore_network

    with FlopCounterMode(display=False) as counter:
        restore_network(model)(torch.zeros(1, 2, 128), 10)
    return counter.get_total_flops() // 2


def int8_multiply_adds_a_second(side: int = 1024) -> float:
    import onnx

    graph = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 18]> g (uint8[{side}, {side}] a) => (int32[{side}, {side}] c)'
        "{c = MatMulInteger(a, b)}"
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((side, side), np.int8), "b"))
    session = runtime_session(graph.SerializeToString())
    return rate(partial(session.run, None, {"a": np.ones((side, side), np.uint8)}), side**3)


def on_one_thread(folder: Path) -> dict[str, float]:
    import torch
    from awn import AWN, quantised_in_torch

    from abrnet.inference.torch_engine import TorchEngine

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)

    def in_torch(network: Any, frames: Any) -> Callable[[], Any]:
        return partial(network, torch.from_numpy(frames))

    def in_onnxruntime(path: Path, frames: Any) -> Callable[[], Any]:
        return partial(runtime_session(str(path)).run, None, {"iq": frames})

    def in_openvino(path: Path, frames: Any, floats: str = "f32") -> Callable[[], Any]:
        core = import_openvino().Core()
        graph = core.read_model(path)
        graph.reshape(list(frames.shape))
        compiled = core.compile_model(graph, "CPU", {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": floats})
        return partial(compiled.create_infer_request().infer, [frames], share_inputs=True, share_outputs=True)

    rates = {}
    for precision, network in {"fp32": AWN().eval(), "int8": quantised_in_torch()}.items():
        path = folder / f"awn-{precision}.onnx"
        engines = {
            "torch": partial(in_torch, network),
            "ONNX Runtime": partial(in_onnxruntime, path),
            "OpenVINO": partial(in_openvino, path),
            "OpenVINO with bf16 for fp32": partial(in_openvino, path, floats="bf16"),
        }
        for name, engine in engines.items():
            rates[f"AWN, {precision}, {name}"] = max(rate(engine(noise(n, 2, 128)), n) for n in PEER_BATCHES)

    model, rows = load_model("radioml"), noise(1024, 256)
    classifier = WindowClassifier(model, Settings())
    return rates | {
        "ABRNet, fp32, torch": rate(partial(TorchEngine(model, "cpu"), rows[:128]), 128),
        "ABRNet, int8, OpenVINO": rate(partial(CpuEngine(model, "network"), rows), len(rows)),
        "The same, with scaling and 10 draws": rate(partial(classifier.classify, rows.view(np.complex64)), len(rows)),
        "Limit: int8 matrix rate over ABRNet's multiply-adds": int8_multiply_adds_a_second() / multiply_adds(model),
    }


def on_cuda(folder: Path) -> dict[str, float]:
    """From host memory and back to it. Needs torch alone."""
    import torch

    classifier, rates = WindowClassifier(load_model("radioml"), Settings(device="cuda")), {}
    for count in (1024, 8192):
        rows, title = noise(count, 256), f"{torch.cuda.get_device_name()}, {count} windows a call"
        rates[f"{title}, network"] = rate(partial(classifier.engine, rows), count)
        rates[f"{title}, with scaling and 10 draws"] = rate(
            partial(classifier.classify, rows.view(np.complex64)), count
        )
    return rates
