"""Turn predictions and field reports into results, under the keys of the message."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction
from abrnet.inference.report import Report
from abrnet.inference.results import Results
from abrnet.inference.settings import Settings
from abrnet.labels import UNKNOWN, WINDOW


def describe_windows(prediction: Prediction, starts: NDArray[np.int64], model: Model, settings: Settings) -> Results:
    """One result for each window."""
    named = prediction.classified & (prediction.confidence >= settings.min_confidence)
    labels = np.array([*model.classes, UNKNOWN], object)[np.where(named, prediction.probabilities.argmax(1), -1)]
    results = _describe(labels, prediction, starts, WINDOW, model, settings)
    if prediction.classified.all():
        results.shared["windows"] = 1
    else:
        results.columns["windows"] = prediction.classified.astype(np.int64)
    return results


def describe_report(report: Report, model: Model, settings: Settings) -> Results:
    """The one result of a field report."""
    labels, starts = np.array([report.label], object), np.array([report.sample_start])
    results = _describe(labels, report.prediction, starts, int(report.sample_count), model, settings)
    results.shared |= {"windows": int(report.windows), "rank": int(report.rank)}
    if report.measurement:
        results.shared |= {key: float(value) for key, value in asdict(report.measurement).items()}
        if settings.center_freq and settings.sample_rate:
            results.shared["frequency"] = settings.center_freq + results.shared["offset"]
    return results


def _describe(
    labels: NDArray[Any], prediction: Prediction, starts: NDArray[Any], count: int, model: Model, settings: Settings
) -> Results:
    columns = {
        "label": labels,
        "confidence": prediction.confidence,
        "entropy": prediction.entropy,
        "mutual_information": prediction.mutual_information,
        "variance": prediction.variance,
        "class_variance": prediction.class_variance,
        "probabilities": prediction.probabilities,
        "sample_start": starts.astype(np.uint64),
    }
    shared = {"sample_count": count, "model": model.name, "classes": list(model.classes)}
    if settings.sample_rate:
        shared["sample_rate"] = settings.sample_rate
    if settings.center_freq:
        shared["rx_freq"] = settings.center_freq
    return Results(columns, shared)
