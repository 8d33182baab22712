"""The paper's measures of accuracy and reliability, as fractions. One that the frames leave undefined is None."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score

from abrnet.evaluation.scoring import Scored

Flags = NDArray[np.bool_]
Values = NDArray[np.floating[Any]]

CALIBRATION_BINS = 15
COVERAGES = (0.5, 0.8)


def mean_or_none(values: NDArray[Any]) -> float | None:
    return float(values.mean(dtype=float)) if len(values) else None


def error_auroc(right: Flags, risk: Values) -> float | None:
    """The chance that a wrong answer is ranked as riskier than a right one."""
    return float(roc_auc_score(~right, risk)) if 0 < right.sum() < len(right) else None


def reliability(right: Flags, confidence: Values) -> tuple[Values, Values, Values]:
    """The share of answers, mean confidence and accuracy of each equal-width bin that holds any."""
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidence)
    counts = np.bincount(bins)
    filled = counts > 0
    mean_confidence, accuracy = (np.bincount(bins, values)[filled] / counts[filled] for values in (confidence, right))
    return counts[filled] / len(right), mean_confidence, accuracy


def calibration_error(right: Flags, confidence: Values) -> float:
    share, mean_confidence, accuracy = reliability(right, confidence)
    return float(share @ np.abs(mean_confidence - accuracy))


def retained_accuracy(right: Flags, risk: Values, coverages: Values) -> Values:
    """Accuracy on the least risky share of answers. Among equal risks, the mean over every order."""
    _, group, sizes = np.unique(risk, return_inverse=True, return_counts=True)
    kept = np.maximum(np.rint(coverages * len(right)), 1)
    return np.interp(kept, np.r_[0, sizes.cumsum()], np.r_[0, np.bincount(group, right).cumsum()]) / kept


def risks(scored: Scored) -> dict[str, Values]:
    """Each way to rank answers, least trusted highest."""
    prediction = scored.prediction
    return {
        "entropy": prediction.entropy,
        "confidence": -prediction.confidence,
        "variance": prediction.variance,
        "random": np.zeros(len(scored.truth)),
        "oracle": 1.0 - scored.right,
    }


def headline(scored: Scored) -> dict[str, float | None]:
    """The figures of the paper's abstract. Macro F1 is over the classes that the frames hold."""
    right, prediction = scored.right, scored.prediction
    every_class = np.arange(len(scored.classes))
    return {
        "accuracy": mean_or_none(right),
        "low_snr_accuracy": mean_or_none(right[scored.snr < 0]),
        "high_snr_accuracy": mean_or_none(right[scored.snr >= 0]),
        "macro_f1": float(f1_score(scored.truth, scored.answer, labels=np.unique(scored.truth), average="macro")),
        "error_auroc": error_auroc(right, prediction.entropy),
        "ece": calibration_error(right, prediction.confidence),
        "brier": brier_score_loss(scored.truth, prediction.probabilities, labels=every_class, scale_by_half=False),
    }


def all_metrics(scored: Scored) -> dict[str, Any]:
    right, prediction = scored.right, scored.prediction
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    coverage = {name: retained_accuracy(right, risk, np.array(COVERAGES)) for name, risk in risks(scored).items()}
    at_snr = {str(snr): scored.snr == snr for snr in np.unique(scored.snr)}
    return headline(scored) | {
        "windows": len(right),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "coverage_accuracy": {
            name: dict(zip(map(str, COVERAGES), values.tolist(), strict=True)) for name, values in coverage.items()
        },
        "accuracy_by_class": {
            scored.classes[c]: mean_or_none(right[scored.truth == c]) for c in np.unique(scored.truth)
        },
        "accuracy_by_snr": {snr: mean_or_none(right[rows]) for snr, rows in at_snr.items()},
        "error_auroc_by_snr": {snr: error_auroc(right[rows], prediction.entropy[rows]) for snr, rows in at_snr.items()},
        **{
            f"mean_{name}": {"right": mean_or_none(values[right]), "wrong": mean_or_none(values[~right])}
            for name, values in {"confidence": prediction.confidence, "entropy": prediction.entropy}.items()
        },
    }
