"""Figures as text."""

from collections.abc import Sequence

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
