"""The painted parts of the display. All colours but the labels' own come from the Qt theme."""

import math
from collections import Counter
from itertools import groupby

from PyQt5.QtCore import QLineF, QRectF, Qt
from PyQt5.QtGui import QColor, QFont, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from abrnet.labels import NOISE, UNKNOWN
from abrnet.presentation import band_texts, confidence_text, label_colour

from .display_state import Snapshot

_LEFT, _RIGHT, _CENTRE = (side | Qt.AlignVCenter for side in (Qt.AlignLeft, Qt.AlignRight, Qt.AlignHCenter))
_GAP = 8
_HEADINGS = {NOISE: "No signal", UNKNOWN: "No class fits well enough"}


class Pane(QWidget):
    """Draws a snapshot in `draw`, with `self.painter`. Text is painted, so markup in a label stays text."""

    def __init__(self) -> None:
        super().__init__()
        self.snapshot = Snapshot([], False, [], {}, 0, 0)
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
        align: int = _LEFT,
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

    def chip(self, box: QRectF, label: str, scale: float = 1) -> None:
        self.painter.setPen(Qt.NoPen)
        self.painter.setBrush(QColor(label_colour(label)))
        self.painter.drawRoundedRect(box, 4, 4)
        self.write(box, label, _CENTRE, QColor("black"), scale, bold=True)


class Verdict(Pane):
    """The strongest signal's label, how sure it is, and where."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(round(3.6 * self.line))

    def draw(self) -> None:
        line = self.line
        if not self.snapshot.signals:
            self.write(QRectF(self.rect()), "Waiting for results", _CENTRE, self.ink(0.75), 1.4)
            return
        result = self.snapshot.signals[0]
        self.painter.setOpacity(0.5 if self.snapshot.stale else 1)
        self.chip(QRectF(0, 0, 11 * line, self.height()), result["label"], 2.4)
        heading = _HEADINGS.get(result["label"], f"{result['confidence']:.0%} confident")
        if self.snapshot.stale:
            heading += " (no new results)"
        place, width, snr = band_texts(result, "sample_rate" in result)
        band = [place, width and f"{width} wide", snr and f"SNR {snr}"]
        if "true_label" in result:
            band.append(
                f"really {result['true_label']}" + (f" at {result['true_snr']} dB" if "true_snr" in result else "")
            )
        doubts = {"entropy": "entropy {:.2f}", "mutual_information": "mutual information {:.4f} nats"}
        doubt = [text.format(result[key]) for key, text in doubts.items() if key in result]
        left, room = 12 * line, self.width() - 12 * line
        self.write(QRectF(left, 0, room, 1.5 * line), heading, scale=1.3, bold=True)
        self.write(QRectF(left, 1.5 * line, room, line), "  ·  ".join(filter(None, band)))
        if result["confidence"]:
            self.write(QRectF(left, 2.55 * line, room, line), "  ·  ".join(doubt), colour=self.ink(0.75))


class Probabilities(Pane):
    """A bar for each class, with a whisker of one standard deviation across the Monte Carlo draws."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(14 * self.line, 15 * self.line)

    def draw(self) -> None:
        self.caption("Probability ± spread")
        result = self.snapshot.signals[0] if self.snapshot.signals else {}
        classes, line = result.get("classes", []), self.line
        variances = result.get("class_variance") or [0.0] * len(classes)
        step = min((self.height() - 1.3 * line) / max(len(classes), 1), 1.8 * line)
        scale = min(step / line, 1)
        left, room = 4.6 * line, self.width() - 7.6 * line
        for row, (name, mean, variance) in enumerate(
            zip(classes, result.get("probabilities", []), variances, strict=False)
        ):
            top, chosen = 1.3 * line + row * step, name == result["label"]
            self.write(QRectF(0, top, left - _GAP, step), name, _RIGHT, scale=scale, bold=chosen)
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
                self.write(QRectF(left + room, top, 3 * line, step), f"{mean:.0%}", _RIGHT, scale=scale, bold=chosen)


class Signals(Pane):
    """A row for each signal."""

    def row_height(self) -> float:
        return 1.35 * self.line

    def draw(self) -> None:
        step, left = self.row_height(), 6 * self.line
        column = min((self.width() - left) / 4, 8 * self.line)
        rows = [("confidence", "frequency", "bandwidth", "SNR")]
        for result in self.snapshot.signals:
            self.chip(QRectF(0, len(rows) * step + 1, left, step - 2), result["label"])
            confidence = confidence_text(result["label"], result["confidence"])
            rows.append((confidence, *band_texts(result, "sample_rate" in result)))
        for row, cells in enumerate(rows):
            for index, text in enumerate(cells):
                self.write(
                    QRectF(left + index * column, row * step, column, step), text, _RIGHT, self.ink(1 if row else 0.75)
                )


class Confusion(Pane):
    """Running accuracy, and the share of each true label (row) that was given each label (column)."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(18 * self.line)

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
            self.write(QRectF(0, top + row * high, left - _GAP, high), truth, _RIGHT, scale=scale)
            for column, label in enumerate(labels):
                cell = QRectF(left + column * wide, top + row * high, wide - 1, high - 1)
                share = snapshot.confusion.get((truth, label), 0) / totals[truth]
                self.painter.fillRect(cell, self.ink(0.07))
                colour = QColor(label_colour("BPSK" if truth == label else "WBFM"))  # blue when right, red when wrong
                colour.setAlphaF(share**0.7)
                self.painter.fillRect(cell, colour)
                if share >= 0.05 and wide >= 1.2 * line:
                    ink = QColor("black") if share > 0.6 else self.ink()
                    self.write(cell, f"{100 * share:.0f}", _CENTRE, ink, min(scale, 0.7))
        self.painter.translate(left, top + len(truths) * high + foot)
        self.painter.rotate(-90)
        for column, label in enumerate(labels):
            self.write(QRectF(0, column * wide, foot - 4, wide), label, _RIGHT, scale=scale)


class Timeline(Pane):
    """The labels of the recent past, newest on the right, with a lane for each signal and height for confidence."""

    def __init__(self, ticks: int, history: float) -> None:
        super().__init__()
        self._ticks, self._history = ticks, history
        self.setFixedHeight(round(4.2 * self.line))

    def draw(self) -> None:
        timeline, line = self.snapshot.timeline, self.line
        self.caption(f"{self._history:g} s ago")
        self.write(QRectF(0, 0, self.width(), line), "now", _RIGHT, self.ink(0.75))
        self.painter.setRenderHint(QPainter.Antialiasing, False)
        top, step = 1.2 * line, self.width() / self._ticks
        self.painter.fillRect(QRectF(0, top, self.width(), self.height() - top), self.ink(0.07))
        lanes = 1 + max((rank for tick in timeline for rank in tick), default=0)
        height = (self.height() - top) / lanes
        for rank in range(lanes):
            x = self.width() - len(timeline) * step
            for label, group in groupby((tick.get(rank, {}) for tick in timeline), lambda result: result.get("label")):
                results = list(group)
                if label is not None:
                    run = QRectF(x, top + rank * height, len(results) * step, height - (lanes > 1))
                    self._draw_run(run, label, [result["confidence"] for result in results])
                x += len(results) * step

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
            self.write(box, label, _CENTRE, QColor("black") if on_colour else None, 0.9)
