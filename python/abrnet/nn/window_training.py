"""Train an every-window model, on regenerated RadioML frames or on a dataset."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.windows import unit_power
from abrnet.labels import RADIOML_CLASSES
from abrnet.nn.network import ABRNet, Architecture, as_input
from abrnet.nn.schedule import Schedule
from abrnet.nn.training import Examples, fit
from abrnet.synth.radioml import RECIPE, generate_windows

VARIED_SHARE = 0.25
TRAINING_STREAM, VALIDATION_STREAM = 1, 2  # keep both apart from what `abrnet generate` makes of any seed


def as_examples(windows: Samples, classes: NDArray[np.int64]) -> Examples:
    scaled, usable = unit_power(windows)
    if not usable.all():
        scaled, classes = scaled[usable], classes[usable]
    return as_input(scaled), torch.from_numpy(classes)


def fresh_network(architecture: Architecture, seed: int) -> ABRNet:
    torch.manual_seed(seed)
    return ABRNet(architecture)


def train_on_recipe(
    architecture: Architecture,
    schedule: Schedule,
    frames_per_cell: int = 1000,
    checkpoint: Path | None = None,
    teacher: ABRNet | None = None,
) -> tuple[ABRNet, Examples, dict[str, Any]]:
    """Train on frames made afresh for every epoch. Return the network, validation frames and provenance."""

    def examples_for(epoch: int) -> Examples:
        seed = (schedule.seed, TRAINING_STREAM, epoch)
        return as_examples(*generate_windows(frames_per_cell, seed, VARIED_SHARE)[:2])

    validation = as_examples(*generate_windows(max(1, frames_per_cell // 5), (schedule.seed, VALIDATION_STREAM))[:2])
    network = fresh_network(architecture, schedule.seed)
    run = {
        "data": RECIPE,
        "frames_per_cell": frames_per_cell,
        "architecture": asdict(architecture),
        "teacher": teacher and asdict(teacher.architecture),
    }
    return (
        network,
        validation,
        fit(network, examples_for, validation, schedule, run=run, checkpoint=checkpoint, teacher=teacher),
    )
