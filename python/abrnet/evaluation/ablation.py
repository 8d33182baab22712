"""The paper's Table 5: its stages and seeds, the file of finished runs, and their statistics."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from abrnet.errors import FileError
from abrnet.evaluation.tables import HEADLINES, Table, figure_text
from abrnet.io.atomic import atomic_write

KIND, FORMAT_VERSION = "ablation", 4
MAX_BYTES = 2**24
SEEDS = (2026, 891, 2685, 7620, 8387)
STAGES = {
    "Base": {"align": False, "attention": False, "bayesian": False},
    "+ RadioAlign": {"align": True, "attention": False, "bayesian": False},
    "+ scale attention": {"align": True, "attention": True, "bayesian": False},
    "+ Bayesian branch": {"align": True, "attention": True, "bayesian": True},
}


@dataclass
class Run:
    stage: str
    seed: int
    parameters: int
    seconds: float
    device: str
    metrics: dict[str, float | None]


@dataclass
class Ablation:
    protocol: dict[str, Any]  # what every run shares
    runs: list[Run] = field(default_factory=list)

    def by_seed(self, stage: str, metric: str) -> dict[int, float]:
        return {r.seed: value for r in self.runs if r.stage == stage and (value := r.metrics[metric]) is not None}


def save_ablation(ablation: Ablation, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"kind": KIND, "format_version": FORMAT_VERSION} | asdict(ablation), indent=1).encode())


def load_ablation(path: Path) -> Ablation:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise FileError(path, f"no such {KIND} file, or one above the limit of {MAX_BYTES >> 20} MiB")
    try:
        stored = json.loads(path.read_bytes())
        if stored["kind"] != KIND:
            raise ValueError
        if (version := stored["format_version"]) > FORMAT_VERSION:
            raise FileError(path, f"{KIND} format {version} needs a newer gr-abrnet; this reads {FORMAT_VERSION}")
        ablation = Ablation(dict(stored["protocol"]), [Run(**run) for run in stored["runs"]])
        if version == 1:
            ablation.protocol["preset"] = "paper"  # the only one that there was
        if version <= 2:
            ablation.protocol["backbone"] = "strided"
        if version == 3:
            ablation.protocol["stages"] = [[64, 3, 3, 3], [64, 3, 3, 3], [128, 3, 1]]
        for run in ablation.runs:
            np.array([run.seed, run.parameters, run.seconds, *(run.metrics[name] for name in HEADLINES)], float)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise FileError(path, "not a file of `abrnet ablate`, or a damaged one") from error
    return ablation


def describe(values: list[float]) -> dict[str, Any]:
    """The mean, sample deviation and two-sided 95% t interval, and the p value against a mean of zero."""
    if len(values) < 2 or np.ptp(values) == 0:
        deviation = 0.0 if len(values) > 1 else None
        return {"mean": values[0] if values else None, "deviation": deviation, "interval": None, "p": None}
    test = stats.ttest_1samp(values, 0)
    return {
        "mean": float(np.mean(values)),
        "deviation": float(np.std(values, ddof=1)),
        "interval": [float(limit) for limit in test.confidence_interval()],
        "p": float(test.pvalue),
    }


def summarise(ablation: Ablation) -> dict[str, Any]:
    """Each stage's statistics, and its gains over the base and over the stage before, paired by seed."""

    def gains(stage: str, other: str, metric: str) -> list[float]:
        ours, theirs = ablation.by_seed(stage, metric), ablation.by_seed(other, metric)
        return [value - theirs[seed] for seed, value in ours.items() if seed in theirs]

    names, summary = [stage for stage in STAGES if any(run.stage == stage for run in ablation.runs)], {}
    for index, stage in enumerate(names):
        runs = [run for run in ablation.runs if run.stage == stage]
        others = dict.fromkeys([names[0], names[index - 1]] if index else [])
        summary[stage] = {
            "seeds": [run.seed for run in runs],
            "parameters": runs[0].parameters,
            "metrics": {name: describe(list(ablation.by_seed(stage, name).values())) for name in HEADLINES},
            "gains": {other: {name: describe(gains(stage, other, name)) for name in HEADLINES} for other in others},
        }
    return summary


def summary_tables(summary: dict[str, Any]) -> list[Table]:
    def spread(found: dict[str, Any], layout: str) -> str:
        return " ± ".join(figure_text(found[key], layout) for key in ("mean", "deviation"))

    def interval(found: dict[str, Any], layout: str) -> str:
        return " to ".join(format(limit, layout) for limit in found["interval"] or []) or "n/a"

    def gain(found: dict[str, Any], layout: str) -> str:
        return f"{figure_text(found['mean'], '+' + layout)} (p {figure_text(found['p'], '.2g')})"

    titles = [title for title, _ in HEADLINES.values()]
    stages = [["Stage", "Runs", "Parameters", "Accuracy, 95% interval", *titles]]
    paired = [["Stage", "Against", "Accuracy gain, 95% interval", *titles]]
    for stage, found in summary.items():
        counts, metrics = [str(len(found["seeds"])), f"{found['parameters']:,}"], found["metrics"]
        cells = [spread(metrics[name], layout) for name, (_, layout) in HEADLINES.items()]
        stages.append([stage, *counts, interval(metrics["accuracy"], ".2%"), *cells])
        for other, gains in found["gains"].items():
            cells = [gain(gains[name], layout) for name, (_, layout) in HEADLINES.items()]
            paired.append([stage, other, interval(gains["accuracy"], "+.2%"), *cells])
    return [stages, paired] if len(summary) > 1 else [stages]
