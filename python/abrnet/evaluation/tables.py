"""Figures as text."""

from collections.abc import Sequence
from typing import Any

Table = Sequence[Sequence[str]]  # the first row is the heading

# The title of each headline metric, and how it is written.
HEADLINES = {
    "accuracy": ("Accuracy", ".2%"),
    "low_snr_accuracy": ("Below 0 dB", ".2%"),
    "high_snr_accuracy": ("0 dB and up", ".2%"),
    "macro_f1": ("Macro F1", ".2%"),
    "error_auroc": ("Error AUROC", ".4f"),
    "ece": ("ECE", ".4f"),
    "brier": ("Brier score", ".4f"),
}


def figure_text(value: float | None, layout: str) -> str:
    return "n/a" if value is None else format(value, layout)


def markdown(table: Table) -> str:
    """Padded, so that it reads as well in a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    rows = [table[0], ["-" * width for width in widths], *table[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def metric_tables(metrics: dict[str, Any]) -> list[Table]:
    """What `metrics.all_metrics` found."""
    headlines = [[title, figure_text(metrics[name], layout)] for name, (title, layout) in HEADLINES.items()]
    headlines.insert(1, ["Accuracy, 95% interval", "{:.2%} to {:.2%}".format(*metrics["accuracy_interval"])])
    for name in ("confidence", "entropy"):
        means = " / ".join(figure_text(mean, ".4f") for mean in metrics[f"mean_{name}"].values())
        headlines.append([f"Mean {name}, right / wrong", means])
    coverage, auroc = metrics["coverage_accuracy"], metrics["error_auroc_by_snr"]
    return [
        [["Metric", "Value"], *headlines],
        [
            ["Ranked by", *(f"Accuracy at {float(share):.0%} coverage" for share in coverage["entropy"])],
            *([name, *(f"{value:.2%}" for value in values.values())] for name, values in coverage.items()),
        ],
        [
            ["SNR label", "Accuracy", "Error AUROC"],
            *(
                [snr, f"{value:.2%}", figure_text(auroc[snr], ".3f")]
                for snr, value in metrics["accuracy_by_snr"].items()
            ),
        ],
        [["Class", "Accuracy"], *([name, f"{value:.2%}"] for name, value in metrics["accuracy_by_class"].items())],
    ]
