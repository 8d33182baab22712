"""Train a field model: ABRNet on windows, then the fusion networks on whole looks, then their calibration."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from abrnet.inference.engines import network_engine
from abrnet.inference.field_model import GLANCE, LAST, STAGES, SYMBOLS
from abrnet.inference.model_file import Model
from abrnet.inference.torch_engine import TorchEngine
from abrnet.labels import FIELD_CLASSES, VERDICTS
from abrnet.recognise.band import measure_band
from abrnet.recognise.features import measure
from abrnet.recognise.front_end import LATEST
from abrnet.recognise.observation import observe
from abrnet.signals.extract import Extract
from abrnet.synth.field import RECIPE
from abrnet.training.export import export_network
from abrnet.training.field_fusion import (
    columns,
    concatenated,
    fit_fusion,
    fitted_novelty,
    fresh_fusion,
    fusion_rows,
    with_stage,
)
from abrnet.training.field_network import train_network
from abrnet.training.loop import Examples, training_device
from abrnet.training.schedule import Schedule
from abrnet.training.shards import Shards

LEAST_CONFIDENCE = 2 / 3  # a class is named only if it is twice as likely right as wrong; its family may still be
TRAINING_STREAM = 1
HELD_OUT_SHARE = 0.03  # of the shards, which are made first
UNSEEN_SHARE = 0.05  # of the rest, which are still being made as ABRNet finishes
WIDTHS = {GLANCE: (256, 128, 32), SYMBOLS: (384, 192, 32), LAST: (512, 256, 32)}
GPU_FEEDERS = 6  # threads
OUTPUTS = len(FIELD_CLASSES) + len(VERDICTS)
FUSION_EPOCHS, FUSION_STEPS_AN_EPOCH = 25, 200
FUSION_BATCHES = 16, 2048  # the least and the most


def feature_count(groups: Sequence[str]) -> int:
    tone = np.exp(1j * np.arange(1024)).astype(np.complex64)
    extract = Extract(tone, 0, len(tone), 1, 0, 0.5, (-0.5, 0.5), (), 1, 1, 0, False)
    return len(measure(observe(extract, measure_band(extract), LATEST).signal, groups))


def fusion_schedule(examples: int, seed: int) -> Schedule:
    batch_size = int(np.clip(examples // FUSION_STEPS_AN_EPOCH, *FUSION_BATCHES))
    return Schedule(FUSION_EPOCHS, batch_size, 3e-3, 0.4, 5, seed=seed)


def with_fusion(model: Model, training: Examples, held_out: Examples, seed: int) -> Model:
    """Also records how well it does without ABRNet, and without the features, when trained on the same examples."""
    schedule, width = fusion_schedule(len(training[1]), seed), training[0].shape[1]
    added = np.cumsum([feature_count(groups) for groups in LATEST.stages]).tolist()
    pooled = width - added[-1]
    stages = {prefix: slice(pooled + count) for prefix, count in zip(STAGES, added, strict=True)}
    halves = {"without_features": slice(pooled), "without_network": slice(pooled, width)}
    for name, taken in (stages | halves).items():
        own, unseen = columns(training, taken), columns(held_out, taken)
        fusion = fresh_fusion(own, OUTPUTS, WIDTHS.get(name, WIDTHS[LAST]), seed)
        temperature, made = fit_fusion(fusion, own, unseen, schedule, {"data": RECIPE})
        model.provenance[name.strip("/") or "fusion"] = made
        if name in stages:
            model = with_stage(model, name, fusion, temperature, fitted_novelty(fusion, own, unseen))
    return model


def train_field(scenes: int, schedule: Schedule, name: str, checkpoint: Path, folder: Path) -> Model:
    """The scenes' examples are kept in `folder`, and ABRNet's progress in `checkpoint`."""
    with Shards(scenes, (schedule.seed, TRAINING_STREAM), LATEST, FIELD_CLASSES, folder) as shards:
        held_out = range(int(np.ceil(HELD_OUT_SHARE * len(shards))))
        seen = range(held_out.stop, len(shards) - int(UNSEEN_SHARE * len(shards)))
        network, windows, made = train_network(shards, held_out, seen, LATEST, FIELD_CLASSES, schedule, checkpoint)
        model = export_network(network, name, FIELD_CLASSES, windows, made | {"scenes": scenes}, "field")
        device = training_device()
        on_gpu = device.type == "cuda"
        engine = TorchEngine(model, str(device)) if on_gpu else network_engine(model, "cpu", torch.get_num_threads())
        with ThreadPoolExecutor(GPU_FEEDERS if on_gpu else 1) as pool:
            pooled = pool.map(lambda index: fusion_rows(engine, shards[index]), range(len(shards)))
            rows = list(tqdm(pooled, "pooling", len(shards), unit=" shards", disable=None))
    training, checking = concatenated(*rows[held_out.stop :]), concatenated(*rows[: held_out.stop])
    del rows
    arrays = {"graph/network": model.arrays["graph/network"]}  # which holds ABRNet's weights, so nothing else does
    model = replace(model, arrays=arrays, front_end=asdict(LATEST), calibration={"least_confidence": LEAST_CONFIDENCE})
    return with_fusion(model, (training[0].to(device), training[1]), checking, schedule.seed)
