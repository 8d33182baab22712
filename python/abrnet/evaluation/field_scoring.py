"""Score a field model on labelled recordings: one answer for each file or annotation, or stretch of a long one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from abrnet import find_transmissions
from abrnet.evaluation.metrics import calibration_error, reliability
from abrnet.evaluation.tables import Table, figure_text
from abrnet.io.labelled import Excerpt
from abrnet.labels import NOISE, UNKNOWN, family_of

SURE = 0.9  # confidence


@dataclass
class Answer:
    truth: str
    label: str
    family: str | None = None
    likeliest: str | None = None  # class, even where the label is `unknown`
    confidence: float = 0


def answer_to(model: str, classes: Sequence[str], excerpt: Excerpt, **settings: Any) -> Answer:
    """The verdict on the transmission that has the most energy."""
    if excerpt.band:
        scale = excerpt.sample_rate or 1
        settings |= {"offset": excerpt.band[0] * scale, "bandwidth": min(excerpt.band[1], 1) * scale}
    found = find_transmissions(excerpt.samples, model, sample_rate=excerpt.sample_rate, **settings)
    truth = {name.casefold(): name for name in (*classes, NOISE, UNKNOWN)}.get(excerpt.label.casefold())
    if not found:
        return Answer(truth or excerpt.label, NOISE)
    main = max(found, key=lambda result: result["power_db"] + 10 * np.log10(result["sample_count"]))
    likeliest = classes[int(np.argmax(main["probabilities"]))]
    return Answer(truth or excerpt.label, main["label"], main.get("family"), likeliest, main["confidence"])


def answers_to(model: str, classes: Sequence[str], excerpts: Sequence[Excerpt], **settings: Any) -> list[Answer]:
    return [
        answer_to(model, classes, e, **settings) for e in tqdm(excerpts, "classifying", unit=" signals", disable=None)
    ]


def field_metrics(answers: Sequence[Answer], classes: Sequence[str]) -> dict[str, Any]:
    """Shares are of all the answers. `unknown` is the right answer to a label that the model lacks."""
    wanted = [a.truth if a.truth in (*classes, NOISE) else UNKNOWN for a in answers]
    right = np.array([a.label == label for a, label in zip(answers, wanted, strict=True)])
    wrong = ~right & np.array([a.label not in (NOISE, UNKNOWN) for a in answers])
    found = [a for a in answers if a.likeliest]
    likeliest_right = np.array([a.likeliest == a.truth for a in found], bool)
    confidence = np.array([a.confidence for a in found])
    confusion: dict[str, Counter[str]] = {}
    for answer in sorted(answers, key=lambda a: a.truth):
        confusion.setdefault(answer.truth, Counter())[answer.label] += 1
    bins = zip(*reliability(likeliest_right, confidence), strict=True) if found else []
    return {
        "signals": len(answers),
        "right": right.mean(),
        "abstained": (~right & ~wrong).mean(),
        "wrong": wrong.mean(),
        "confidently_wrong": (wrong & np.array([a.confidence >= SURE for a in answers])).mean(),
        "family_right": (right | np.array([a.family == family_of(a.truth) for a in answers])).mean(),
        "ece": calibration_error(likeliest_right, confidence) if found else None,
        "confusion": confusion,
        "calibration": [
            {"signals": round(share * len(found)), "confidence": mean, "accuracy": accuracy}
            for share, mean, accuracy in bins
        ],
    }


def field_tables(metrics: dict[str, Any]) -> list[Table]:
    shares = {
        "right": "Right",
        "abstained": "Unknown or noise instead",
        "wrong": "A wrong class",
        "confidently_wrong": f"A wrong class at a confidence of {SURE} or more",
        "family_right": "Right, or the right family",
    }
    given = sorted({label for row in metrics["confusion"].values() for label in row})
    return [
        [
            ["Metric", "Value"],
            *([title, f"{metrics[name]:.1%}"] for name, title in shares.items()),
            ["ECE", figure_text(metrics["ece"], ".3f")],
        ],
        [
            ["Truth, and its labels", *given],
            *([truth, *(str(row[label] or "") for label in given)] for truth, row in metrics["confusion"].items()),
        ],
        [
            ["Mean confidence", "Likeliest class right", "Signals"],
            *([f"{b['confidence']:.2f}", f"{b['accuracy']:.0%}", str(b["signals"])] for b in metrics["calibration"]),
        ],
    ]
