"""The waterfall: frequency across, the newest at the top, and a labelled box on each transmission."""

import math
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from PyQt5.QtCore import QLineF, QPointF, QRect, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QFont, QFontMetrics, QImage, QMouseEvent, QPainter, QPen, QPixmap, QRegion, QWheelEvent

from abrnet.presentation import label_text

from .history import ASSUMED_RATE, Box, span_of
from .panes import CENTRE, RIGHT, Pane, colour_of
from .spectrogram import BINS, EMPTY, ROWS

MARGIN = 2  # pixels between a signal and its box, so that the shortest burst shows inside
REACH = 4  # pixels by which a click may miss a box
MOST_LABELS = 100
MOST_ZOOM = 200
LEAST_CONTRAST_DB, MOST_CONTRAST_DB = 25, 60  # from the noise floor to full ink


class Waterfall(Pane):
    chosen = pyqtSignal(object)  # a Box, or None for a click beside all of them

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.setMinimumHeight(7 * self.line)
        self.setToolTip("Click a box to choose it. Ctrl and the wheel zoom; a double click shows the whole band")
        self._seconds = seconds
        self._zoomed: tuple[float, float] | None = None
        self.low, self.high, self.plot = -0.5, 0.5, QRectF(0, 0, 1, 1)
        self._floor_and_peak: np.ndarray | None = None
        self.drawn: list[tuple[QRectF, Box]] = []

    def draw(self) -> None:
        snapshot, painter = self.snapshot, self.painter
        painter.setRenderHint(QPainter.Antialiasing, False)
        self.plot = QRectF(self.rect()).adjusted(round(2.6 * self.line), 0, -1, -round(1.4 * self.line))
        painter.fillRect(self.plot, self.palette().base())
        if not snapshot.tunings:
            return
        low, high = self._whole_band()
        if self._zoomed and not low < sum(self._zoomed) / 2 < high:
            self._zoomed = None
        self.low, self.high = self._zoomed or (low, high)
        self._draw_axes()
        painter.setClipRect(self.plot)
        self._draw_spectrogram()
        self._draw_boxes()
        self._draw_labels()

    def _whole_band(self) -> tuple[float, float]:
        low, high = span_of(self.snapshot.tunings, self.snapshot.tunings[-1])
        return low, max(high, low + abs(low) * 1e-9 + 1e-9)  # a width can be lost beside a huge centre

    def _sides(self, low: Any, high: Any, start: Any, end: Any) -> tuple[Any, ...]:
        """Left, top, width and height in pixels, of numbers or of arrays."""
        plot, now = self.plot, self.snapshot.now
        across, down = plot.width() / (self.high - self.low), plot.height() / self._seconds
        return plot.left() + (low - self.low) * across, (now - end) * down, (high - low) * across, (end - start) * down

    def _area(self, low: float, high: float, start: float, end: float) -> QRectF:
        return QRectF(*self._sides(low, high, start, end))

    def _draw_axes(self) -> None:
        plot, line, in_hertz = self.plot, self.line, self.snapshot.in_hertz
        largest = max(abs(self.low), abs(self.high))
        scale, unit = (1e6, "MHz") if largest >= 1e6 else (1e3, "kHz") if largest >= 1e3 else (1, "Hz")
        self.write(QRectF(0, plot.bottom() + 3, plot.left(), line), unit if in_hertz else "fs", colour=self.ink(0.75))
        for value, text in _ticks(self.low / scale, self.high / scale, plot.width() / (4.5 * line)):
            x = self._area(value * scale, 0, 0, 0).left()
            self.painter.drawLine(QLineF(x, plot.bottom(), x, plot.bottom() + 3))
            if plot.left() + line < x < plot.right() - line:
                self.write(QRectF(x - 3 * line, plot.bottom() + 3, 6 * line, line), text, CENTRE, self.ink(0.75), 0.9)
        for age, text in _ticks(0, self._seconds, plot.height() / (2.5 * line)):
            y = min(max(age / self._seconds * plot.height() - line / 2, 0), plot.bottom() - line)
            text = f"{text} s" if in_hertz else f"{age * ASSUMED_RATE / 1e6:g} MS"
            self.write(QRectF(0, y, plot.left() - 4, line), text if age else "now", RIGHT, self.ink(0.75), 0.9)

    def _draw_spectrogram(self) -> None:
        """Each tuning's rows go at its own frequencies. Without the stream, a tint shows what was listened to."""
        snapshot, tunings = self.snapshot, self.snapshot.tunings
        if snapshot.picture:
            top, levels = snapshot.picture
            pixels = levels.tobytes()  # the image does not copy them
            image = QImage(pixels, BINS, ROWS, BINS, QImage.Format_Indexed8)
            image.setColorTable(self._shades(levels))
            image = image.convertToFormat(QImage.Format_RGB32)
            self.painter.setRenderHint(QPainter.SmoothPixmapTransform)
        for tuning in tunings:
            end = snapshot.now if tuning is tunings[-1] else tuning.end
            area = self._area(tuning.low, tuning.high, tuning.start, end).intersected(self.plot)
            if snapshot.picture and not area.isEmpty():
                self.painter.setClipRect(area)
                self.painter.drawImage(self._area(tuning.low, tuning.high, top - self._seconds, top), image)
            else:
                self.painter.fillRect(area, self.ink(0.07))
        self.painter.setClipRect(self.plot)

    def _shades(self, levels: np.ndarray) -> list[int]:
        """A colour for each level, from the theme's background at the noise floor to its text at the peaks."""
        heard = levels[::8, ::2]
        heard = heard[heard != EMPTY]
        shares = np.bincount(heard, minlength=256).cumsum() / max(len(heard), 1)
        found = np.searchsorted(shares, [0.25, 0.998])
        if len(heard):  # settle slowly, or the whole picture would flicker
            old = found if self._floor_and_peak is None else self._floor_and_peak
            found = self._floor_and_peak = old + 0.2 * (found - old)
        floor, peak = found
        strength = 0.1 + 0.9 * (np.arange(256) - floor) / np.clip(peak - floor, LEAST_CONTRAST_DB, MOST_CONTRAST_DB)
        strength[EMPTY] = 0
        stops = [self.palette().base().color(), QColor("#5580b8"), self.palette().text().color()]
        red, green, blue = (
            np.interp(strength, [0, 0.55, 1], [stop.getRgb()[part] for stop in stops]).astype(np.uint32)
            for part in range(3)
        )
        return (0xFF000000 | red << 16 | green << 8 | blue).tolist()

    def _draw_boxes(self) -> None:
        snapshot, painter = self.snapshot, self.painter
        near = self.plot.adjusted(-MARGIN, -MARGIN, MARGIN, MARGIN)
        by_colour: dict[Hashable, list[tuple[QRectF, Box]]] = {}
        self.drawn = []
        until, on_air = snapshot.on_air_until, snapshot.on_air
        edges = [(box.low, box.high, box.start, until if box.key in on_air else box.end) for box in snapshot.boxes]
        sides = np.transpose(self._sides(*np.reshape(edges, (-1, 4)).T)) + MARGIN * np.array([-1, -1, 2, 2])
        for box, side in zip(snapshot.boxes, sides.tolist(), strict=True):
            area = QRectF(*side) & near
            if not area.isEmpty():
                self.drawn.append((area, box))
                by_colour.setdefault((box.result["label"], box.result.get("family")), []).append((area, box))
        for alike in by_colour.values():
            colour = colour_of(alike[0][1].result)
            painter.setPen(QPen(colour, 2, join=Qt.MiterJoin))
            colour.setAlphaF(0.55)
            painter.setBrush(Qt.NoBrush if snapshot.picture else colour)
            painter.drawRects([area for area, _ in alike])
        painter.setPen(QPen(self.palette().text(), 1))
        painter.setBrush(Qt.NoBrush)
        painter.drawRects([area.adjusted(-3, -3, 2, 2) for area, box in self.drawn if box.key in snapshot.chosen_boxes])

    def _draw_labels(self) -> None:
        """The newest boxes come first, and a label that would cover another is left out."""
        taken, boxes, height = QRegion(), QRegion(), round(0.9 * self.line)
        named: set[tuple[str, int]] = set()
        newest = sorted(self.drawn, key=lambda drawn: (drawn[0].top(), drawn[0].left()))[:MOST_LABELS]
        long_ones = sum(area.height() > 4 * height for area, _ in newest if area.top() <= 0)
        crowded = long_ones * 3 * height > self.plot.width()
        for area, _ in newest:
            boxes += area.toRect()
        font, ratio = self.font().toString(), self.devicePixelRatioF()
        for area, box in newest:
            upright = crowded and area.height() > 4 * height
            size = int(np.clip(self.plot.width() / long_ones - 2, 0.7 * height, height)) if upright else height
            text = label_text(box.result)
            tag = _tag(text, colour_of(box.result).rgb(), font, size, upright, ratio)
            for place in self._places(area, round(tag.width() / ratio), round(tag.height() / ratio)):
                # An emitter that has a label already gets no second one on top of other boxes.
                name = text, round(area.center().x() / (2 * height))
                hides = name in named and not place.intersects(area.toRect()) and boxes.intersects(place)
                if not hides and not taken.intersects(place):
                    named.add(name)
                    taken += place
                    self.painter.drawPixmap(place.topLeft(), tag)
                    break

    def _places(self, area: QRectF, width: int, height: int) -> Iterator[QRect]:
        """Down the middle of a long box; above or below a short one, which a label would hide."""
        left = round(min(max(area.center().x() - width / 2, self.plot.left()), self.plot.right() - width))
        top, bottom = max(area.toRect().top(), 0), area.toRect().bottom() + 1
        tops = range(top, bottom - height, height + 1)[:4] if area.height() > 1.6 * height else (top - height, bottom)
        return (QRect(left, y, width, height) for y in tops if 0 <= y <= self.plot.bottom() - height)

    def box_at(self, point: QPointF) -> Box | None:
        """The smallest box there, so that a burst on top of a steady signal can be chosen."""
        hits = [drawn for drawn in self.drawn if drawn[0].adjusted(-REACH, -REACH, REACH, REACH).contains(point)]
        best = min(hits, key=lambda hit: (not hit[0].contains(point), hit[0].width() * hit[0].height()), default=None)
        return best[1] if best else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit(self.box_at(event.localPos()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._zoomed = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not (event.modifiers() & Qt.ControlModifier and self.snapshot.tunings):
            event.ignore()  # GRC's window scrolls
            return
        low, high = self._whole_band()
        share, width = (event.position().x() - self.plot.left()) / self.plot.width(), self.high - self.low
        narrower = max(width * 0.8 ** (event.angleDelta().y() / 120), (high - low) / MOST_ZOOM)
        left = min(max(self.low + share * (width - narrower), low), high - narrower)
        self._zoomed = (left, left + narrower) if narrower < high - low else None
        self.low, self.high = self._zoomed or (low, high)
        self.update()


def _ticks(low: float, high: float, most: float) -> Iterator[tuple[float, str]]:
    """Round values between two limits, each with as many decimals as tell them apart."""
    least_step = (high - low) / max(most, 1)
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(decade * factor for factor in (1, 2, 5, 10, 20) if decade * factor >= least_step)
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    for index in range(math.ceil(low / step), math.floor(high / step) + 1):
        yield index * step, f"{index * step:.{decimals}f}"


@lru_cache(maxsize=256)
def _tag(text: str, colour: int, font_name: str, height: int, upright: bool, pixel_ratio: float) -> QPixmap:
    font = QFont()
    font.fromString(font_name)
    font.setPixelSize(max(round(0.78 * height), 1))
    text = QFontMetrics(font).elidedText(text, Qt.ElideRight, 9 * height)
    length = QFontMetrics(font).horizontalAdvance(text) + 6
    tag = QPixmap(*(round(side * pixel_ratio) for side in ((height, length) if upright else (length, height))))
    tag.setDevicePixelRatio(pixel_ratio)
    tag.fill(QColor(colour))
    with QPainter(tag) as painter:
        if upright:
            painter.translate(0, length)
            painter.rotate(-90)
        painter.setFont(font)
        painter.setPen(QColor("black"))
        painter.drawText(QRect(0, 0, length, height), CENTRE, text)
    return tag
