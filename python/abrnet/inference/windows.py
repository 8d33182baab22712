"""Classify 128-sample windows, each on its own."""

from dataclasses import fields

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.windows import unit_power
from abrnet.inference.engines import Engine, network_engine
from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction
from abrnet.inference.settings import Settings
from abrnet.inference.uncertainty import MonteCarloHead, summarise

# Windows in flight. More at once on one thread make arrays that the allocator hands back to the system after each
# call, and faulting them in again takes a fifteenth of the time. Several threads get several batches each.
ONE_THREAD_CHUNK, CHUNK_A_THREAD, CUDA_CHUNK = 256, 1024, 8192


def joined(parts: list[Prediction]) -> Prediction:
    return Prediction(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Prediction)))


class WindowClassifier:
    def __init__(self, model: Model, settings: Settings, engine: Engine | None = None) -> None:
        self.model = model
        self.engine = engine or network_engine(model, settings.device, settings.threads)
        on_cpu = ONE_THREAD_CHUNK if settings.threads == 1 else CHUNK_A_THREAD * settings.threads
        self.chunk = on_cpu if settings.device == "cpu" else CUDA_CHUNK
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.head = MonteCarloHead(self.model, settings.mc_samples, settings.seed)

    def classify(self, windows: Samples) -> Prediction:
        """`windows` is [N, 128], at any gain."""
        if len(windows) > self.chunk:
            return joined([self.classify(windows[i : i + self.chunk]) for i in range(0, len(windows), self.chunk)])
        scaled, usable = unit_power(windows)
        return summarise(self.head.sample(*self.engine(scaled.view(np.float32))), usable)
