"""Generated examples, made a shard at a time on every core and kept on disk, so that a stopped run loses little.

This module and its workers do without torch.
"""

import multiprocessing
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import Self
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits

from abrnet import __version__
from abrnet.io.atomic import atomic_write
from abrnet.io.tensor_file import Arrays
from abrnet.labels import UNKNOWN, VERDICTS
from abrnet.recognise.features import measure
from abrnet.recognise.front_end import FrontEnd
from abrnet.recognise.observation import observe
from abrnet.synth.field import random_scene
from abrnet.synth.field_examples import Example, scene_examples

SCENES_PER_SHARD = 200
SUFFIX = ".shard"


def observed(examples: Iterable[Example], front_end: FrontEnd, classes: Sequence[str]) -> Arrays:
    """Each example's output, features and number of windows in each view; and all the windows, I and Q interleaved."""
    outputs = {name: index for index, name in enumerate((*classes, *VERDICTS))}
    targets, features, counts, windows = [], [], [], []
    for label, extract, band in examples:
        observation = observe(extract, band, front_end)
        targets.append(outputs.get(label, outputs[UNKNOWN]))  # a class that a model lacks is unknown to it
        features.append(measure(observation.signal, sum(front_end.stages, ())))
        counts.append(observation.counts)
        windows.append(observation.windows.view(np.float32).astype(np.float16))
    arrays = {"targets": np.array(targets), "features": np.array(features, np.float16), "counts": np.array(counts)}
    return arrays | {"windows": np.concatenate(windows)}


def _make(path: Path, scenes: int, seed: tuple[int, ...], front_end: FrontEnd, classes: Sequence[str]) -> None:
    rng = np.random.default_rng(seed)
    examples = (example for _ in range(scenes) for example in scene_examples(rng, random_scene(rng)))
    with threadpool_limits(1), atomic_write(path) as file:
        file.write(save(observed(examples, front_end, classes)))


class Shards:
    """They depend on the seed alone, and are made in order. Only those that `folder` lacks are made."""

    def __init__(
        self, scenes: int, seed: tuple[int, ...], front_end: FrontEnd, classes: Sequence[str], folder: Path
    ) -> None:
        count = max(2, -(-scenes // SCENES_PER_SHARD))
        each = -(-scenes // count)
        run = crc32(repr((__version__, each, seed, asdict(front_end), classes)).encode())
        self._paths = [folder / f"{run:08x}-{index}{SUFFIX}" for index in range(count)]
        folder.mkdir(parents=True, exist_ok=True)
        self._pool = ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), os.nice, (10,))
        self._making = {
            index: self._pool.submit(_make, path, each, (*seed, index), front_end, classes)
            for index, path in enumerate(self._paths)
            if not path.exists()
        }

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Arrays:
        """Waits until it is made."""
        if index in self._making:
            self._making[index].result()
        return load_file(self._paths[index])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._pool.shutdown(cancel_futures=True)


def remove_shards(folder: Path) -> None:
    """And the folder, unless it holds anything else."""
    for path in folder.glob(f"*{SUFFIX}"):
        path.unlink()
    with suppress(OSError):
        folder.rmdir()
