"""What the detector saw, drawn on and beside the spectrogram, for a user whose signal is missed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Patch, Rectangle

from abrnet.io.annotations import MAX_ANNOTATIONS
from abrnet.io.spectrogram import LEAST_BOX_HEIGHT, TEXT_POINTS
from abrnet.signals.view import DetectorView, SeenBox

_BOX_STYLES = {False: ("followed", "#ffffff"), True: ("set aside", "#ff4040")}  # by `is_muted`
_DB_BELOW_FLOOR = 6  # is shown; a stop band can lie 100 dB lower
_LEAST_DENSITY = 1e-30  # so that digital silence has a level in dB


class DetectorPlot:
    """Takes the view of each step, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self._steps = 0
        self._sums = self._peak = np.zeros(1)
        self._boxes: list[SeenBox] = []

    def add(self, view: DetectorView) -> None:
        self._steps += 1
        self._sums = self._sums + np.stack([view.level, view.floor, view.threshold])
        self._peak = np.maximum(self._peak, view.level)
        self._boxes += view.boxes[: MAX_ANNOTATIONS - len(self._boxes)]

    def draw(self, spectrogram: Axes, side: Axes, scale: float) -> None:
        """`side` shares the spectrogram's axis of frequency. `scale` is the sample rate, or 1."""
        side.set(title="The detector", xlabel="Density (dBFS)", autoscaley_on=False)
        side.grid(alpha=0.3)
        if not self._steps:
            return
        level, floor, threshold = self._sums / self._steps
        frequencies = ((np.arange(len(level)) + 0.5) / len(level) - 0.5) * scale
        for name, density, colour in (
            ("highest level", self._peak, "0.75"),
            ("mean level", level, "0.2"),
            ("threshold", threshold, "tab:orange"),
            ("noise floor", floor, "tab:blue"),
        ):
            side.plot(10 * np.log10(np.maximum(density, _LEAST_DENSITY)), frequencies, colour, lw=1, label=name)
        side.set_xlim(left=10 * np.log10(max(floor.min(), _LEAST_DENSITY)) - _DB_BELOW_FLOOR)
        handles = side.get_legend_handles_labels()[0]
        least_height = LEAST_BOX_HEIGHT * np.ptp(spectrogram.get_ylim())
        for is_muted, (name, colour) in _BOX_STYLES.items():
            style: dict[str, Any] = {"edgecolor": colour, "linestyle": ":", "linewidth": 1}
            boxes = [_rectangle(box, scale, least_height) for box in self._boxes if box.is_muted == is_muted]
            spectrogram.add_collection(PatchCollection(boxes, facecolor="none", **style), autolim=False)
            handles.append(Patch(label=f"{name} ({len(boxes)})", facecolor="0.3", **style))
        spectrogram.legend(
            handles=handles,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.08),
            ncols=len(handles),
            frameon=False,
            fontsize=TEXT_POINTS,
        )


def _rectangle(box: SeenBox, scale: float, least_height: float) -> Rectangle:
    height = max((box.high - box.low) * scale, least_height)
    corner = box.start / scale, (box.low + box.high) / 2 * scale - height / 2
    return Rectangle(corner, (box.stop - box.start) / scale, height)
