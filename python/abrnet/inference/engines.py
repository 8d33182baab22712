"""Run a model's graphs: OpenVINO on the CPU, torch on CUDA."""

import os
import sys
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from abrnet.errors import FileError, SettingError
from abrnet.inference.model_file import Model
from abrnet.inference.uncertainty import Floats

# Takes rows of input, and gives each of the graph's outputs for those rows.
Engine = Callable[[Floats], list[Floats]]

BATCH = 128  # its activations fit the L2 cache
SMALL_BATCH = 16
MOST_IN_SMALL_BATCHES = 80  # rows; more take longer than one full batch
LOOK_BATCH = 32  # the windows of one look at a signal


def import_openvino() -> Any:
    """OpenVINO reports usage as it loads, unless its telemetry module cannot be imported."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


def _compiled_request(serialised: bytes, batch: int) -> Any:
    core = import_openvino().Core()
    network = core.read_model(serialised)
    network.reshape([batch, *list(network.input().partial_shape)[1:]])
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    request = core.compile_model(network, "CPU", options).create_infer_request()
    request.get_input_tensor().data[:] = 0
    request.infer()  # the first run is slow, and must not delay the first result
    return request


@lru_cache(maxsize=8)
def _idle_requests(serialised: bytes, batch: int, process: int) -> list[Any]:
    """Those of engines that are gone. Compiling takes far longer than classifying a short recording."""
    return []


class CpuEngine:
    """A graph compiled for one batch size, with a single-threaded request for each thread."""

    def __init__(self, model: Model, graph: str, batch: int = BATCH, threads: int = 1) -> None:
        serialised = model.arrays[f"graph/{graph}"].tobytes()
        if b"location" in serialised:  # ONNX's key for weights that lie in another file
            raise FileError(model.name, f"its {graph} graph refers to other files, which are never opened")
        idle = _idle_requests(serialised, batch, os.getpid())

        def idle_or_new() -> Any:
            with suppress(IndexError):
                return idle.pop()
            return _compiled_request(serialised, batch)

        try:
            self.requests = [idle_or_new() for _ in range(threads)]
        except RuntimeError as error:
            raise FileError(model.name, f"its {graph} graph cannot be loaded") from error
        weakref.finalize(self, idle.extend, self.requests)
        self.buffers = [(r.get_input_tensor().data, [t.data for t in r.output_tensors]) for r in self.requests]
        self.batch = batch
        self.pool = ThreadPoolExecutor(threads)

    def __call__(self, rows: Floats) -> list[Floats]:
        outputs = [np.empty((len(rows), held.shape[1]), np.float32) for held in self.buffers[0][1]]
        starts = iter(range(0, len(rows), self.batch))  # shared: each thread takes the next batch

        def work(thread: int) -> None:
            held_input, held_outputs = self.buffers[thread]
            for start in starts:
                count = min(self.batch, len(rows) - start)
                held_input[:count] = rows[start : start + count]
                self.requests[thread].infer(share_outputs=True)
                for output, held in zip(outputs, held_outputs, strict=True):
                    output[start : start + count] = held[:count]

        others = [self.pool.submit(work, t) for t in range(1, len(self.requests)) if t * self.batch < len(rows)]
        work(0)
        for other in others:
            other.result()
        return outputs


def network_engine(model: Model, device: str, threads: int) -> Engine:
    """Takes unit-power windows as float32 [N, 256], I and Q interleaved."""
    if model.mode == "field":  # one look is done on the CPU before a GPU would have answered
        return CpuEngine(model, "network", LOOK_BATCH, threads)
    if device == "cpu":
        full = CpuEngine(model, "network", threads=threads)
        # A live stream brings a few windows at a time, and padding them to a full batch would take a whole core.
        small = CpuEngine(model, "network", SMALL_BATCH)

        def engine(rows: Floats) -> list[Floats]:
            whole = len(rows) - len(rows) % BATCH
            if whole == len(rows) or len(rows) - whole > MOST_IN_SMALL_BATCHES:
                return full(rows)
            return [np.concatenate(parts) for parts in zip(full(rows[:whole]), small(rows[whole:]), strict=True)]

        return engine
    try:
        from abrnet.inference.torch_engine import TorchEngine
    except ImportError as error:
        raise SettingError(f'device="{device}" needs torch with CUDA ({error})') from error
    return TorchEngine(model, device)
