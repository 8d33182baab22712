"""Train an every-window model, on regenerated RadioML frames or on a dataset."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from abrnet.dsp import Samples
from abrnet.dsp.windows import unit_power
from abrnet.errors import FileError, SettingError
from abrnet.evaluation.split import Split, split_arrays, split_dataset
from abrnet.io.datasets import Dataset
from abrnet.io.tensor_file import Arrays
from abrnet.labels import NOISE, RADIOML_CLASSES, UNKNOWN, WINDOW
from abrnet.nn.network import ABRNet, Architecture, as_input
from abrnet.nn.novelty import Novelty
from abrnet.synth.radioml import RECIPE, generate_windows
from abrnet.training.augmentation import Augmenter
from abrnet.training.checkpoint import shaped_as_begun
from abrnet.training.loop import PREDICTION_BATCH, Examples, fitting, training_device
from abrnet.training.schedule import AUGMENTATION, AUGMENTED, Schedule
from abrnet.training.side_by_side import Job, to_the_end

VARIED_SHARE = 0.25
# These keep their draws apart from each other, and from what `abrnet generate` makes of any seed.
TRAINING_STREAM, VALIDATION_STREAM, AUGMENTATION_STREAM = 1, 2, 3
MAX_WINDOWS = 4_000_000  # held in memory, at 1 KiB each
NOVELTY_WINDOWS = 20_000  # 80 for each feature, and 200 beyond the last quantile


@dataclass(frozen=True)
class Source:
    """What a network learns from."""

    classes: tuple[str, ...]
    examples_for: Callable[[int], Examples]  # given the epoch
    validation: Examples
    description: dict[str, Any]
    arrays: Arrays = field(default_factory=dict)  # for the model to carry
    snr: NDArray[np.int64] | None = None  # of a dataset: each example's SNR label


def as_examples(windows: Samples, labels: NDArray[np.int64]) -> Examples:
    """Leaves out the windows that have no finite energy."""
    scaled, usable = unit_power(windows)
    if not usable.all():
        scaled, labels = scaled[usable], labels[usable]
    return as_input(scaled), torch.from_numpy(labels)


def fresh_network(architecture: Architecture, seed: int) -> ABRNet:
    torch.manual_seed(seed)
    return ABRNet(architecture)


def recipe_source(frames_per_cell: int, seed: int) -> Source:
    """Regenerated frames, made afresh for every epoch, a share of them through random channels."""

    def examples_for(epoch: int) -> Examples:
        return as_examples(*generate_windows(frames_per_cell, (seed, TRAINING_STREAM, epoch), VARIED_SHARE)[:2])

    validation = as_examples(*generate_windows(max(1, frames_per_cell // 5), (seed, VALIDATION_STREAM))[:2])
    return Source(RADIOML_CLASSES, examples_for, validation, {"data": RECIPE, "frames_per_cell": frames_per_cell})


def dataset_source(dataset: Dataset, frames_per_cell: int | None = None) -> tuple[Source, Split]:
    """The training and validation parts of a dataset's 6:2:2 split, and that split."""
    if len(dataset.classes) < 2 or {NOISE, UNKNOWN} & set(dataset.classes):
        raise FileError(dataset.name, f"training needs two classes or more, none named {NOISE} or {UNKNOWN}")
    split = split_dataset(dataset, frames_per_cell)
    parts = split.train, split.validation
    if (count := sum(map(len, parts)) * dataset.windows_per_frame) > MAX_WINDOWS:
        raise FileError(dataset.name, f"{count:,} windows are over the limit of {MAX_WINDOWS:,}; set --frames-per-cell")
    windows = [dataset.windows(part) for part in parts]
    labels = [dataset.labels[part].repeat(dataset.windows_per_frame) for part in parts]
    arrays = split_arrays(*(held.reshape(-1, dataset.windows_per_frame * WINDOW) for held in windows))
    inputs, usable_rows = as_examples(windows[0], np.arange(len(labels[0])))
    validation = as_examples(windows[1], labels[1])
    if min(len(inputs), len(validation[1])) < 1:
        raise FileError(dataset.name, "too few of its frames have any finite energy")
    description = {
        "data": Path(dataset.name).name,
        "split": {name: len(part) for name, part in vars(split).items()},
        "fingerprint": zlib.crc32(b"".join(array.tobytes() for array in (*arrays.values(), *labels))),
        "augmentation": None,
    }
    frames = split.train[usable_rows.numpy() // dataset.windows_per_frame]
    resident, snr = (inputs.to(training_device()), torch.from_numpy(dataset.labels[frames])), dataset.snr[frames]
    return Source(dataset.classes, lambda _: resident, validation, description, arrays, snr), split


def augmented_source(source: Source, schedule: Schedule) -> Source:
    """A dataset's frames, varied afresh for every epoch."""
    if source.snr is None:
        raise SettingError(f"--preset {AUGMENTED} is for a dataset; generated frames are new in every epoch already")
    inputs, labels = source.examples_for(0)
    augmenter = Augmenter((inputs.cpu(), labels), source.snr)

    def examples_for(epoch: int) -> Examples:
        rng = np.random.default_rng((schedule.seed, AUGMENTATION_STREAM, epoch))
        return augmenter(epoch / schedule.epochs, rng)

    return replace(source, examples_for=examples_for, description=source.description | {"augmentation": AUGMENTATION})


@torch.no_grad()
def fitted_novelty(network: ABRNet, source: Source) -> Novelty:
    """`source` is not augmented: what is familiar is the data as it comes."""

    def features(inputs: Tensor, most: int) -> Tensor:
        chosen = np.random.default_rng(0).permutation(len(inputs))[:most]
        return torch.cat([network.embed(batch.cpu()) for batch in inputs[chosen].split(PREDICTION_BATCH)])

    seen, held_out = source.examples_for(0)[0], source.validation[0]
    return Novelty.fitted(features(seen, NOVELTY_WINDOWS), features(held_out, NOVELTY_WINDOWS))


def training(
    source: Source,
    architecture: Architecture,
    schedule: Schedule,
    checkpoint: Path | None = None,
    teacher: ABRNet | None = None,
) -> Job[tuple[ABRNet, dict[str, Any]]]:
    """Return a new network, trained, and the record of how it was made."""
    if checkpoint and checkpoint.exists():
        architecture = shaped_as_begun(architecture, checkpoint)
    network = fresh_network(architecture, schedule.seed)
    run = source.description | {
        "architecture": asdict(architecture),
        "teacher": teacher and asdict(teacher.architecture),
    }
    examples_for, validation = source.examples_for, source.validation
    job = fitting(network, examples_for, validation, schedule, run=run, checkpoint=checkpoint, teacher=teacher)
    return network, (yield from job)


train = to_the_end(training)
