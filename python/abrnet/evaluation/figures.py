"""The figures of the report and the ablation."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import confusion_matrix

from abrnet.dsp import Samples
from abrnet.evaluation.metrics import CALIBRATION_BINS, Flags, Values, reliability, retained_accuracy, risks
from abrnet.evaluation.scoring import Scored
from abrnet.evaluation.tables import HEADLINES
from abrnet.io.datasets.dataset import Indices
from abrnet.labels import WINDOW
from abrnet.presentation import label_colour

CONFUSION_SNRS = (-10, 0, 18)
MAX_SHOWN_CLASSES = 24
PAIR = ("WBFM", "AM-DSB")
PERCENT = PercentFormatter(1, decimals=0)


def _panels(rows: int, columns: int, height: float = 4.2) -> tuple[Figure, Any]:
    figure = Figure((11, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def _by_snr(snr: Indices, values: Values | Flags) -> tuple[Indices, Values]:
    labels, group = np.unique(snr, return_inverse=True)
    return labels, np.bincount(group, values) / np.bincount(group)


def _shown_classes(truth: Indices) -> Indices:
    return np.unique(truth)[:MAX_SHOWN_CLASSES]


def accuracy_against_snr(scored: Scored, auroc_by_snr: dict[str, float | None]) -> Figure:
    figure, (accuracy, auroc) = _panels(1, 2)
    right = scored.right
    for index in _shown_classes(scored.truth):
        rows, name = scored.truth == index, scored.classes[index]
        accuracy.plot(*_by_snr(scored.snr[rows], right[rows]), ".-", ms=3, lw=1, color=label_colour(name), label=name)
    accuracy.plot(*_by_snr(scored.snr, right), "k.-", lw=2.5, label="all")
    accuracy.set(xlabel="SNR label (dB)", ylabel="Accuracy", ylim=(-0.02, 1.02))
    accuracy.yaxis.set_major_formatter(PERCENT)
    figure.legend(loc="outside left center", frameon=False, fontsize="small")
    auroc.plot([int(snr) for snr in auroc_by_snr], np.array([*auroc_by_snr.values()], float), "k.-")
    auroc.axhline(0.5, color="grey", ls=":")
    auroc.set(xlabel="SNR label (dB)", ylabel="Error-detection AUROC within each SNR", ylim=(0, 1.02))
    return figure


def confusion_matrices(scored: Scored) -> Figure:
    present = np.unique(scored.snr)
    nearest = sorted({present[np.abs(present - snr).argmin()] for snr in CONFUSION_SNRS})
    groups = {"Every SNR": np.full(len(scored.snr), True)} | {f"{snr} dB": scored.snr == snr for snr in nearest}
    figure, panels = _panels((len(groups) + 1) // 2, 2, 5 * ((len(groups) + 1) // 2))
    answer, true_classes = scored.answer, _shown_classes(scored.truth)
    shown = np.union1d(true_classes, _shown_classes(answer[answer >= 0]))
    for panel, (title, rows) in zip(panels, groups.items(), strict=False):
        every = np.arange(-1, len(scored.classes))
        shares = confusion_matrix(scored.truth[rows], answer[rows], labels=every, normalize="true")
        shares = shares[np.ix_(true_classes + 1, shown + 1)]
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(shares >= 0.015):
            colour = "white" if shares[row, column] > 0.6 else "black"
            panel.text(column, row, f"{100 * shares[row, column]:.0f}", ha="center", va="center", size=8, color=colour)
        panel.set_xticks(range(len(shown)), [scored.classes[c] for c in shown], rotation=45, ha="right")
        panel.set_yticks(range(len(true_classes)), [scored.classes[c] for c in true_classes])
        panel.set(title=title, xlabel="Answer", ylabel="Truth")
    for unused in panels[len(groups) :]:
        unused.remove()
    return figure


def reliability_diagram(scored: Scored) -> Figure:
    figure, (diagram, counts) = _panels(1, 2)
    right, confidence = scored.right, scored.prediction.confidence
    diagram.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    diagram.plot(*reliability(right, confidence)[1:], "ko-", label="measured")
    diagram.set(xlabel="Confidence", ylabel="Accuracy")
    counts.hist(
        [confidence[right], confidence[~right]], CALIBRATION_BINS, range=(0, 1), stacked=True, label=["right", "wrong"]
    )
    counts.set(xlabel="Confidence", ylabel="Windows")
    for panel in (diagram, counts):
        panel.legend(frameon=False)
    return figure


def coverage_curves(scored: Scored) -> Figure:
    figure, (panel,) = _panels(1, 1)
    coverages = np.linspace(0.02, 1, 99)
    styles = {"confidence": "--", "random": "k:", "oracle": "k-."}
    for name, risk in risks(scored).items():
        panel.plot(coverages, retained_accuracy(scored.right, risk, coverages), styles.get(name, "-"), label=name)
    panel.set(xlabel="Coverage", ylabel="Accuracy of the answers kept")
    panel.xaxis.set_major_formatter(PERCENT)
    panel.yaxis.set_major_formatter(PERCENT)
    panel.legend(frameon=False)
    return figure


def residual_sizes(relative_residual: Values, right: Flags) -> Figure:
    figure, (panel,) = _panels(1, 1, 3.5)
    edges = np.histogram_bin_edges(relative_residual, 50)
    for name, values in {"right": relative_residual[right], "wrong": relative_residual[~right]}.items():
        if len(values):
            panel.hist(values, edges, density=True, alpha=0.6, label=f"{name}, mean {values.mean():.3g}")
    panel.set(xlabel="RMS length of the residual over the length of the base logits", ylabel="Density")
    panel.legend(frameon=False)
    return figure


def wbfm_against_am(scored: Scored, sample: Indices, windows: Samples) -> Figure:
    """`windows` are the rows `sample` of `scored`, at unit power."""
    figure, panels = _panels(2, 2, 6.5)
    truth, answer, snr = scored.truth[sample], scored.answer[sample], scored.snr[sample]
    magnitude = np.abs(windows)
    spectrum = np.abs(np.fft.fft(windows)) ** 2
    for name, other in (PAIR, PAIR[::-1]):
        rows = truth == scored.classes.index(name)
        measures = {
            "Share taken for the other": answer == scored.classes.index(other),
            "Mean amplitude": magnitude.mean(1),
            "Share of the energy in I": (windows.real**2).mean(1),
            "Centroid of |frequency| (cycles a sample)": spectrum @ np.abs(np.fft.fftfreq(WINDOW)) / WINDOW**2,
        }
        for panel, (title, values) in zip(panels, measures.items(), strict=True):
            panel.plot(*_by_snr(snr[rows], values[rows]), ".-", label=name)
            panel.set(xlabel="SNR label (dB)", title=title)
    panels[0].legend(frameon=False)
    return figure


def attention_by_class(weights: Values, truth: Indices, classes: tuple[str, ...], kernels: tuple[int, ...]) -> Figure:
    figure, (panel,) = _panels(1, 1, 3.5)
    shown = _shown_classes(truth)
    means = np.array([weights[truth == index].mean(0) for index in shown])
    for scale, kernel in enumerate(kernels):
        panel.bar(np.arange(len(shown)) + 0.2 * scale - 0.3, means[:, scale], 0.2, label=f"{kernel} taps")
    panel.set_xticks(range(len(shown)), [classes[index] for index in shown])
    panel.set(ylabel="Mean weight")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def alignment(before: Values, after: Values, truth: Indices, snr: Indices, classes: tuple[str, ...]) -> Figure:
    shown = _shown_classes(truth)
    rows = (len(shown) + 3) // 4
    figure, panels = _panels(rows, 4, 2.8 * rows)
    for panel, index in zip(panels, shown, strict=False):
        row = np.flatnonzero(truth == index)[snr[truth == index].argmax()]
        panel.plot(*before[row], ".-", color="tab:red", ms=3, lw=0.5, label="before")
        panel.plot(*after[row], ".-", color="tab:blue", ms=3, lw=0.5, label="after")
        panel.set(title=f"{classes[index]}, {snr[row]} dB", aspect=1, xlim=(-2.5, 2.5), ylim=(-2.5, 2.5))
    for unused in panels[len(shown) :]:
        unused.remove()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def ablation_stages(summary: dict[str, Any]) -> Figure:
    """The mean and deviation of each stage, from `ablation.summarise`."""
    figure, panels = _panels(1, 4, 2.6)
    for panel, (name, (title, _)) in zip(panels, HEADLINES.items(), strict=False):
        found = [stage["metrics"][name] for stage in summary.values()]
        mean, deviation = (100 * np.array([each[key] for each in found], float) for key in ("mean", "deviation"))
        panel.errorbar(mean, range(len(found)), xerr=deviation, fmt="ko", capsize=4)
        panel.set(xlabel=f"{title} (%)", ylim=(len(found) - 0.5, -0.5), yticks=[])
    panels[0].set_yticks(range(len(summary)), list(summary))
    return figure
