"""Turn predictions and field reports into results, under the keys of the message."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction
from abrnet.inference.report import Report
from abrnet.inference.results import Results
from abrnet.inference.settings import Settings
from abrnet.labels import UNKNOWN, WINDOW
from abrnet.schema import BASEBAND, KEYS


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
    verdict, rate = report.verdict, settings.sample_rate or 1.0
    labels, starts = np.array([verdict.label], object), np.array([report.sample_start])
    results = _describe(labels, verdict.prediction, starts, int(report.sample_count), model, settings)
    results.port, results.samples, shared = report.port, report.samples, results.shared
    shared["windows"] = 0
    if verdict.family:
        shared |= {"family": verdict.family, "family_confidence": verdict.family_confidence}
    for key, value in report.values.items():
        shared[key] = (np.array(value) * rate).tolist() if KEYS[key].unit == "Hz" else value
    if settings.center_freq and settings.sample_rate:
        if "offset" in shared:
            shared["frequency"] = settings.center_freq + shared["offset"]
        if report.port == BASEBAND:
            shared["center_frequency"] += settings.center_freq
    if report.port == BASEBAND and settings.sample_rate:
        shared["input_sample_rate"] = settings.sample_rate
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
