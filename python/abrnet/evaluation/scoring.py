"""Run a dataset through the classifier that the block uses, and keep its answers beside the truth."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction
from abrnet.inference.windows import WindowClassifier, joined
from abrnet.io.datasets.dataset import Dataset, Indices, Kind
from abrnet.synth.radioml import RECIPE

CHUNK_WINDOWS = 8192


@dataclass(frozen=True)
class Scored:
    """One row for each window: a frame of 1024 samples has eight."""

    classes: tuple[str, ...]
    frame: Indices  # into the dataset
    truth: Indices  # into `classes`
    snr: Indices
    prediction: Prediction

    @property
    def answer(self) -> Indices:
        """The class named, or -1 for a window with no finite energy."""
        return np.where(self.prediction.classified, self.prediction.probabilities.argmax(1), -1)

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.answer == self.truth


def warn_of_another_recipe(model: Model, dataset: Dataset) -> None:
    if model.provenance.get("data") == RECIPE and dataset.kind not in (Kind.REGENERATED, Kind.RML2016_10):
        logging.warning(
            "%s looks like %s, but the model %s was trained for RadioML 2016.10a: expect lower accuracy",
            *(dataset.name, dataset.kind.value, model.name),
        )


def chunks(dataset: Dataset, frames: Indices) -> Iterator[Indices]:
    """Few enough frames at a time to read from a file of any size."""
    size = max(1, CHUNK_WINDOWS // dataset.windows_per_frame)
    return (frames[start : start + size] for start in range(0, len(frames), size))


def score(classifier: WindowClassifier, dataset: Dataset, frames: Indices) -> Scored:
    """Classify some frames, whose classes the model must have."""
    classes = classifier.model.classes
    as_model_class = np.array([classes.index(name) if name in classes else -1 for name in dataset.classes])
    prediction = joined([classifier.classify(dataset.windows(chunk)) for chunk in chunks(dataset, frames)])
    frame = frames.repeat(dataset.windows_per_frame)
    return Scored(classes, frame, as_model_class[dataset.labels[frame]], dataset.snr[frame], prediction)
