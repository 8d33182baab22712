"""The first step in training a field model: ABRNet learns from the windows of scenes, while more are being made."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from abrnet.io.tensor_file import Arrays
from abrnet.labels import VERDICTS
from abrnet.nn.network import ABRNet, Architecture
from abrnet.nn.pooled import PooledNetwork
from abrnet.recognise.front_end import FrontEnd
from abrnet.synth.field import RECIPE
from abrnet.training.field_fusion import concatenated
from abrnet.training.loop import Examples, fit, training_device
from abrnet.training.schedule import Schedule
from abrnet.training.shards import SCENES_PER_SHARD, Shards

# The draws come from the fusion network's head, so this one needs no Bayesian branch.
SHAPE: dict[str, Any] = {"bayesian": False, "stem_stride": 2, "stages": (64, 96, 128), "features": 96}
SHARDS_AN_EPOCH = 200
VALIDATION_SHARDS = 4
SHARD_BYTES = SCENES_PER_SHARD * 2**14


def _filled(shard: Arrays, front_end: FrontEnd) -> Examples:
    """With each view's windows repeated, where a short signal has fewer than the most."""
    counts, most = shard["counts"], [view.most_windows for view in front_end.views]
    views, places = np.arange(len(most)).repeat(most), np.concatenate([np.arange(count) / count for count in most])
    firsts = (counts.cumsum() - counts.ravel()).reshape(counts.shape)
    rows = firsts[:, views] + (places * counts[:, views] + 1e-6).astype(int)
    return torch.from_numpy(shard["windows"][rows]), torch.from_numpy(shard["targets"])


def train_network(
    shards: Shards,
    held_out: range,
    training: range,
    front_end: FrontEnd,
    classes: Sequence[str],
    schedule: Schedule,
    checkpoint: Path | None,
) -> tuple[ABRNet, Tensor, dict[str, Any]]:
    """Returns the network, held-out windows as it takes them, and the record of how it was made."""
    device = training_device()

    @lru_cache(torch.cuda.mem_get_info()[0] // 2 // SHARD_BYTES if device.type == "cuda" else 0)
    def load(index: int) -> Examples:
        windows, targets = _filled(shards[index], front_end)
        return windows.to(device), targets

    def halves(indices: Sequence[int], rng: np.random.Generator) -> Examples:
        """The odd or the even windows of each example."""
        loaded = [load(index) for index in indices]
        return concatenated(*((windows[:, rng.integers(2) :: 2], targets) for windows, targets in loaded))

    def examples_for(epoch: int) -> Examples:
        rng = np.random.default_rng((schedule.seed, epoch))
        # Each epoch has more shards to choose from, and prefers the new ones, which fewer epochs will see.
        ready = -(-len(training) * (epoch + 1) // schedule.epochs)
        chosen = (np.sqrt(rng.random(min(SHARDS_AN_EPOCH, len(training)))) * ready).astype(int)
        return halves([training[index] for index in chosen], rng)

    inputs, targets = halves(held_out[:VALIDATION_SHARDS], np.random.default_rng(schedule.seed))
    torch.manual_seed(schedule.seed)
    network = ABRNet(Architecture(len(classes) + len(VERDICTS), **SHAPE))
    run = {"data": RECIPE, "shards": len(training), "architecture": asdict(network.architecture)}
    pooled = PooledNetwork(network, [view.most_windows // 2 for view in front_end.views])
    made = fit(pooled, examples_for, (inputs, targets), schedule, run=run, checkpoint=checkpoint)
    return network, inputs.cpu().float().flatten(0, 1).unflatten(1, (-1, 2)).transpose(1, 2), made
