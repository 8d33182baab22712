"""The painted parts of the display. All colours but the labels' own come from the Qt theme."""

import math
from collections import Counter
from itertools import groupby

from PyQt5.QtCore import QLineF, QRectF, Qt
from PyQt5.QtGui import QColor, QFont, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from abrnet.io.messages import Result
from abrnet.labels import NOISE, UNKNOWN
from abrnet.presentation import band_texts, label_colour, label_text, parameter_texts

from .state import Snapshot

LEFT, RIGHT, CENTRE = (side | Qt.AlignVCenter for side in (Qt.AlignLeft, Qt.AlignRight, Qt.AlignHCenter))
_GAP = 8


def colour_of(result: Result) -> QColor:
    """The label's colour, or the family's where only that can be told."""
    return QColor(label_colour(result.get("family", UNKNOWN) if result["label"] == UNKNOWN else result["label"]))


class Pane(QWidget):
    """Draws a snapshot in `draw`, with `self.painter`. Text is painted, so markup in a label stays text."""

    def __init__(self) -> None:
        super().__init__()
        self.snapshot = Snapshot()
        self.line = self.fontMetrics().height()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as self.painter:
            self.painter.setRenderHint(QPainter.Antialiasing)
            self.draw()

    def draw(self) -> None:
        raise NotImplementedError

    def ink(self, opacity: float = 1.0) -> QColor:
        colour = self.palette().windowText().color()
        colour.setAlphaF(opacity)
        return colour

    def write(
        self,
        box: QRectF,
        text: str,
        align: int = LEFT,
        colour: QColor | None = None,
        scale: float = 1,
        bold: bool = False,
    ) -> None:
        font = QFont(self.font())
        font.setPixelSize(max(round(self.fontInfo().pixelSize() * scale), 1))
        font.setBold(bold)
        self.painter.setFont(font)
        self.painter.setPen(self.ink() if colour is None else colour)
        self.painter.drawText(box, align, self.painter.fontMetrics().elidedText(text, Qt.ElideRight, int(box.width())))

    def caption(self, text: str) -> None:
        self.write(QRectF(0, 0, self.width(), self.line), text, colour=self.ink(0.75))


class Verdict(Pane):
    """One signal's label, how sure it is, where it is, and what was measured of it."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(round(5.4 * self.line))

    def draw(self) -> None:
        line, result = self.line, self.snapshot.result
        if result is None:
            self.write(QRectF(self.rect()), "Waiting for results", CENTRE, self.ink(0.75), 1.4)
            return
        self.painter.setOpacity(0.6 if self.snapshot.stale else 1)
        label = label_text(result)
        wanted = 1.7 * self.fontMetrics().horizontalAdvance(label) + line
        chip = QRectF(0, 0, min(max(wanted, 6 * line), self.width() / 2), 2 * line)
        self.painter.setPen(Qt.NoPen)
        self.painter.setBrush(colour_of(result))
        self.painter.drawRoundedRect(chip, 4, 4)
        self.write(chip, label, CENTRE, QColor("black"), max(1.45 * min(chip.width() / wanted, 1), 0.8), bold=True)
        heading = _heading(result) + (" (no new results)" if self.snapshot.stale else " (ended)" * self.snapshot.ended)
        self.write(QRectF(chip.right() + _GAP, 0, self.width() - chip.right() - _GAP, 2 * line), heading, bold=True)
        for row, texts in enumerate((_place(result), _parameters(result), _doubts(result))):
            box = QRectF(0, (2.2 + 1.05 * row) * line, self.width(), line)
            self.write(box, " · ".join(filter(None, texts)), colour=self.ink(0.75 if row == 2 else 1))


def _heading(result: Result) -> str:
    if result["label"] == NOISE:
        return "No signal"
    if result["label"] != UNKNOWN:
        return f"{result['confidence']:.0%} confident"
    if "family" in result and "family_confidence" in result:
        return f"{result['family_confidence']:.0%} sure of the family"
    return "No class fits well enough"


def _place(result: Result) -> list[str]:
    place, width, snr = band_texts(result, "sample_rate" in result)
    texts = [place, width and f"{width} wide", snr and f"SNR {snr}"]
    if "true_label" in result:
        texts.append(
            f"really {result['true_label']}" + (f" at {result['true_snr']} dB" if "true_snr" in result else "")
        )
    return texts


def _parameters(result: Result) -> list[str]:
    rate, deviation = parameter_texts(result, "sample_rate" in result)
    texts = [rate, deviation and f"deviation {deviation}"]
    texts += _formatted(result, rolloff="roll-off {:.2f}", sideband="{} sideband")
    if "event" in result and result.get("sample_rate") and "sample_count" in result:
        seconds = result["sample_count"] / result["sample_rate"]
        texts.append(f"for {1000 * seconds:.3g} ms" if seconds < 0.999 else f"for {seconds:.1f} s")
    return texts


def _doubts(result: Result) -> list[str]:
    if not result["confidence"]:
        return []
    return _formatted(result, entropy="entropy {:.2f}", mutual_information="mutual information {:.4f} nats")


def _formatted(result: Result, **formats: str) -> list[str]:
    return [text.format(result[key]) for key, text in formats.items() if key in result]


class Probabilities(Pane):
    """A bar for each class, with a whisker of one standard deviation across the Monte Carlo draws.

    Where there is no room for all, it has the likeliest, in order.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(12 * self.line, round(3.4 * self.line))

    def draw(self) -> None:
        self.caption("Probability ± spread")
        result, line = self.snapshot.result or {}, self.line
        classes = result.get("classes", [])
        variances = result.get("class_variance") or [0.0] * len(classes)
        bars = list(zip(classes, result.get("probabilities", []), variances, strict=False))
        if len(bars) > (fitting := int(self.height() / line - 1.3)):
            bars = sorted(bars, key=lambda bar: -bar[1])[:fitting] if result["confidence"] else []
        step = min((self.height() - 1.3 * line) / max(len(bars), 1), 1.8 * line)
        left, room = 4.6 * line, self.width() - 7.6 * line
        for row, (name, mean, variance) in enumerate(bars):
            top, chosen = 1.3 * line + row * step, name == result["label"]
            self.write(QRectF(0, top, left - _GAP, step), name, RIGHT, bold=chosen)
            self.painter.fillRect(QRectF(left, top + 0.12 * step, room, 0.76 * step), self.ink(0.07))
            if not result["confidence"]:
                continue  # nothing was classified, and uniform bars would look like an answer
            self.painter.fillRect(QRectF(left, top + 0.12 * step, room * mean, 0.76 * step), QColor(label_colour(name)))
            low, high = (left + room * min(max(mean + side * math.sqrt(variance), 0), 1) for side in (-1, 1))
            if high - low >= 2:
                middle, tip = top + step / 2, step / 5
                self.painter.setPen(self.ink())
                self.painter.drawLines(
                    QLineF(low, middle, high, middle), *(QLineF(x, middle - tip, x, middle + tip) for x in (low, high))
                )
            if mean >= 0.005:
                self.write(QRectF(left + room, top, 3 * line, step), f"{mean:.0%}", RIGHT, bold=chosen)


class Confusion(Pane):
    """Running accuracy, and the share of each true label (row) that was given each label (column)."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(18 * self.line, 15 * self.line)

    def draw(self) -> None:
        snapshot, line = self.snapshot, self.line
        if not snapshot.confusion:
            return
        self.caption(f"Accuracy {snapshot.right / snapshot.scored:.1%} of {snapshot.scored:,}; rows are the truth")
        totals: Counter[str] = Counter()
        for (truth, _), count in snapshot.confusion.items():
            totals[truth] += count
        truths = sorted(totals)
        labels = truths + sorted({label for _, label in snapshot.confusion} - set(truths))
        left, top, foot = 4.6 * line, 1.3 * line, 4 * line
        wide = min((self.width() - left) / len(labels), 3 * line)
        high = min((self.height() - top - foot) / len(truths), 3 * line)
        scale = min(high / line, wide / line, 0.9)
        for row, truth in enumerate(truths):
            self.write(QRectF(0, top + row * high, left - _GAP, high), truth, RIGHT, scale=scale)
            for column, label in enumerate(labels):
                cell = QRectF(left + column * wide, top + row * high, wide - 1, high - 1)
                share = snapshot.confusion.get((truth, label), 0) / totals[truth]
                self.painter.fillRect(cell, self.ink(0.07))
                colour = QColor(label_colour("BPSK" if truth == label else "WBFM"))  # blue when right, red when wrong
                colour.setAlphaF(share**0.7)
                self.painter.fillRect(cell, colour)
                if share >= 0.05 and wide >= 1.2 * line:
                    ink = QColor("black") if share > 0.6 else self.ink()
                    self.write(cell, f"{100 * share:.0f}", CENTRE, ink, min(scale, 0.7))
        self.painter.translate(left, top + len(truths) * high + foot)
        self.painter.rotate(-90)
        for column, label in enumerate(labels):
            self.write(QRectF(0, column * wide, foot - 4, wide), label, RIGHT, scale=scale)


class Timeline(Pane):
    """The recent labels of results that have no band, newest on the right, with height for confidence."""

    def __init__(self, ticks: int, history: float) -> None:
        super().__init__()
        self._ticks, self._history = ticks, history
        self.setFixedHeight(round(4.2 * self.line))

    def draw(self) -> None:
        timeline, line = self.snapshot.timeline, self.line
        self.caption(f"{self._history:g} s ago")
        self.write(QRectF(0, 0, self.width(), line), "now", RIGHT, self.ink(0.75))
        self.painter.setRenderHint(QPainter.Antialiasing, False)
        top, step = 1.2 * line, self.width() / self._ticks
        self.painter.fillRect(QRectF(0, top, self.width(), self.height() - top), self.ink(0.07))
        x = self.width() - len(timeline) * step
        for label, group in groupby(timeline, lambda tick: tick[0]):
            confidences = [confidence for _, confidence in group]
            if label is not None:
                self._draw_run(QRectF(x, top, len(confidences) * step, self.height() - top), label, confidences)
            x += len(confidences) * step

    def _draw_run(self, run: QRectF, label: str, confidences: list[float]) -> None:
        colour = QColor(label_colour(label))
        step = run.width() / len(confidences)
        for index, confidence in enumerate(confidences):
            height = run.height() * min(confidence, 1)
            self.painter.fillRect(QRectF(run.left() + index * step, run.bottom() - height, step, height), colour)
        colour.setAlphaF(0.3)
        self.painter.fillRect(run, colour)
        if run.width() > self.fontMetrics().horizontalAdvance(label) + _GAP and run.height() > 0.8 * self.line:
            on_colour = sum(confidences) / len(confidences) * run.height() > 0.7 * self.line
            box = QRectF(run.left(), run.bottom() - self.line, run.width(), self.line)
            self.write(box, label, CENTRE, QColor("black") if on_colour else None, 0.9)
