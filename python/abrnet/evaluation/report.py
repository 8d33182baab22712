"""An evaluation as one HTML page, with its figures inside it."""

from base64 import b64encode
from collections.abc import Iterator
from html import escape
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from abrnet.dsp import Samples
from abrnet.dsp.windows import unit_power
from abrnet.evaluation import figures
from abrnet.evaluation.inspection import inspect
from abrnet.evaluation.metrics import Flags
from abrnet.evaluation.scoring import Scored, chunks
from abrnet.evaluation.tables import Table, metric_tables
from abrnet.inference.model_file import Model
from abrnet.io.datasets import Dataset
from abrnet.io.datasets.dataset import Indices
from abrnet.labels import WINDOW
from abrnet.nn.attention import KERNELS

SAMPLED_FRAMES = 8000  # for the figures that look inside the network or at the frames themselves
PLOT_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
PAGE_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% }
table { display: inline-table; vertical-align: top; border-collapse: collapse; margin: 0 2rem 1.5rem 0 }
th, td { padding: .1rem .6rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left }
"""


def report_page(title: str, metrics: dict[str, Any], scored: Scored, model: Model, dataset: Dataset) -> str:
    parts = [f"<h1>{escape(title)}</h1>"]
    parts += [f"<p>Left out {count:,} frames: {escape(why)}.</p>" for why, count in metrics["left_out"].items()]
    parts += map(_table, metric_tables(metrics))
    with matplotlib.rc_context(PLOT_STYLE):  # type: ignore[arg-type]
        for heading, caption, figure in _sections(metrics, scored, model, dataset):
            picture = BytesIO()
            figure.savefig(picture, format="png", dpi=110)
            source = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
            parts.append(f'<h2>{heading}</h2>\n<p>{caption}</p>\n<img alt="{heading}" src="{source}">')
    head = f'<meta charset="utf-8">\n<title>{escape(title)}</title>\n<style>{PAGE_STYLE}</style>'
    return "\n".join(['<!DOCTYPE html>\n<html lang="en">', head, *parts, "</html>\n"])


def _table(table: Table) -> str:
    def row(cells: Any, tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(["<table>", row(table[0], "th"), *(row(cells, "td") for cells in table[1:]), "</table>"])


def _sections(
    metrics: dict[str, Any], scored: Scored, model: Model, dataset: Dataset
) -> Iterator[tuple[str, str, Figure]]:
    yield (
        "Accuracy against SNR",
        "Entropy also tracks the SNR, so its AUROC over all frames is higher than within most single SNRs.",
        figures.accuracy_against_snr(scored, metrics["error_auroc_by_snr"]),
    )
    yield "Confusion matrices", "Each row is in percent of its class.", figures.confusion_matrices(scored)
    yield "Reliability", "Accuracy in 15 equal bins of confidence.", figures.reliability_diagram(scored)
    yield "Coverage", "Accuracy after the riskiest answers are dropped.", figures.coverage_curves(scored)

    def sample(among: Flags) -> tuple[Indices, Samples, str]:
        """Some rows that begin a frame, their windows, and a caption."""
        candidates = np.flatnonzero(among[:: dataset.windows_per_frame]) * dataset.windows_per_frame
        rows = np.sort(np.random.default_rng(0).permutation(candidates)[:SAMPLED_FRAMES])
        windows = np.concatenate(
            [dataset.frames(part)[:, :WINDOW].copy() for part in chunks(dataset, scored.frame[rows])]
        )
        return rows, unit_power(windows)[0], f"From {len(rows):,} frames, each scaled to unit power."

    if set(figures.PAIR) <= metrics["accuracy_by_class"].keys():
        rows, windows, caption = sample(np.isin(scored.classes, figures.PAIR)[scored.truth])
        yield "WBFM against AM-DSB", caption, figures.wbfm_against_am(scored, rows, windows)

    rows, windows, caption = sample(np.full(len(scored.truth), True))
    truth, inside = scored.truth[rows], inspect(model, windows)
    if inside.relative_residual is not None:
        yield "The Bayesian residual", caption, figures.residual_sizes(inside.relative_residual, scored.right[rows])
    if inside.attention is not None:
        figure = figures.attention_by_class(inside.attention, truth, scored.classes, KERNELS)
        yield "Attention weights by class", caption, figure
    if inside.aligned is not None:
        figure = figures.alignment(inside.before, inside.aligned, truth, scored.snr[rows], scored.classes)
        yield "Before and after RadioAlign", "Q against I, for one frame of each class at its highest SNR.", figure
