"""A picture of a recording with its labels on it, gathered in constant memory."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import EngFormatter
from matplotlib.transforms import Bbox
from numpy.typing import NDArray
from scipy import fft

from abrnet.io.atomic import atomic_write
from abrnet.io.recordings import Recording
from abrnet.io.segments import Segment
from abrnet.labels import UNKNOWN
from abrnet.presentation import certainty_text, frequency_text, label_colour, label_text, printable

_COLUMNS = 2048
_MAX_CAPTIONS = 80
TEXT_POINTS = 8
# Fractions of the axes. A box that is any lower would hide the carrier that it marks.
_CHARACTER_WIDTH, _CAPTION_HEIGHT, LEAST_BOX_HEIGHT = 0.0072, 0.026, 0.012


class Spectrogram:
    def __init__(self, recording: Recording, path: Path) -> None:
        self._recording, self._path = recording, path
        # About as many bins as columns, so that a short recording is not a few wide stripes.
        self._bins = 2 ** int(np.clip(np.log2(recording.read_count or 1 << 18) / 2, 6, 10))
        self._power = np.zeros((_COLUMNS, self._bins))
        self._frames = 0
        self._frames_per_column = 1
        self._held = np.empty(0, np.complex64)
        self._window = np.hanning(self._bins).astype(np.float32)

    def push(self, samples: NDArray[np.complex64]) -> None:
        samples = np.concatenate([self._held, samples])
        count = len(samples) // self._bins
        self._held = samples[count * self._bins :]
        if count == 0:
            return
        while self._frames + count > _COLUMNS * self._frames_per_column:
            halved = self._power[0::2] + self._power[1::2]
            self._power = np.concatenate([halved, np.zeros_like(halved)])
            self._frames_per_column *= 2
        frames = samples[: count * self._bins].reshape(count, self._bins)
        power = np.square(np.abs(fft.fft(np.where(np.isfinite(frames), frames, 0) * self._window)), dtype=np.float64)
        columns, firsts = np.unique((self._frames + np.arange(count)) // self._frames_per_column, return_index=True)
        self._power[columns] += np.add.reduceat(np.nan_to_num(power, copy=False, posinf=0.0), firsts)
        self._frames += count

    def save(self, segments: Sequence[Segment], beside: Callable[[Axes, Axes, float], None] | None = None) -> None:
        """`beside` gets the spectrogram's axes, a panel that shares its frequencies, and their scale."""
        rate, centre = self._recording.sample_rate, self._recording.captures[-1].center_freq
        scale = rate or 1.0
        columns = max(self._frames // self._frames_per_column, 1)
        duration = columns * self._frames_per_column * self._bins / scale
        power = fft.fftshift(self._power[:columns], 1).T
        levels = 10 * np.log10(np.maximum(power, power.max() * 1e-12 + 1e-300))
        floor, peak = np.percentile(levels[self._bins // 2 :] if self._recording.audio else levels, [50, 99.9])

        figure = Figure(figsize=(16 if beside else 13, 7), layout="constrained")
        axes, side = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1)) if beside else (figure.subplots(), None)
        start = self._recording.first_sample / scale
        extent = (start, start + duration, -scale / 2, scale / 2)
        axes.imshow(
            levels, "gray", origin="lower", aspect="auto", extent=extent, vmin=floor, vmax=max(peak, floor + 25)
        )
        axes.set_title(printable(self._recording.path.name), parse_math=False)
        axes.set_xlabel("Time (s)" if rate else "Sample")
        if rate:
            axes.yaxis.set_major_formatter(EngFormatter("Hz"))
        fixed = centre and all(c.center_freq in (0, centre) for c in self._recording.captures)
        origin = frequency_text(centre, digits=9) if fixed else "the centre"
        axes.set_ylabel(f"Offset from {origin}" + ("" if rate else " (fraction of the sample rate)"))
        if self._recording.audio:
            axes.set(ylim=(0, scale / 2), ylabel=axes.get_ylabel() if fixed or not rate else "Audio frequency")
        if beside and side:
            beside(axes, side, scale)
        if handles := _mark(axes, segments, scale):
            (side or axes).legend(
                handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=TEXT_POINTS
            )
        with atomic_write(self._path) as file:
            figure.savefig(file, format=self._path.suffix[1:].lower(), dpi=110)


def _mark(axes: Axes, segments: Sequence[Segment], scale: float) -> list[Patch]:
    """Draw the boxes, and return the entries of their legend."""
    boxes = []
    legend: dict[str, dict[str, Any]] = {}
    captioned: list[Bbox] = []
    to_fractions = axes.transData + axes.transAxes.inverted()
    least_height = LEAST_BOX_HEIGHT * np.ptp(axes.get_ylim())
    for segment in sorted(segments, key=lambda segment: -segment.sample_count):
        result, (low, high) = segment.as_result(), np.multiply(segment.edges(), scale)
        colour = label_colour(result.get("family", UNKNOWN) if segment.label == UNKNOWN else segment.label)
        legend[label_text(result)] = {"edgecolor": colour, "linestyle": "--" if segment.label == UNKNOWN else "-"}
        height = max(high - low, least_height)
        corner = segment.sample_start / scale, (low + high - height) / 2
        boxes.append(Rectangle(corner, segment.sample_count / scale, height, fill=False, **legend[label_text(result)]))
        if len(captioned) < _MAX_CAPTIONS:
            caption = f"{label_text(result)} {certainty_text(result)}".rstrip()
            _caption(axes, caption, colour, to_fractions.transform((corner[0], corner[1] + height)), captioned)
    axes.add_collection(PatchCollection(boxes, match_original=True), autolim=False)
    return [Patch(label=name.replace("$", r"\$"), fill=False, lw=2, **legend[name]) for name in sorted(legend)]


def _caption(axes: Axes, text: str, colour: str, corner: NDArray[np.float64], taken: list[Bbox]) -> None:
    """Above a box's corner, which is in fractions of the axes, unless that would cover another caption."""
    width = _CHARACTER_WIDTH * (len(text) + 1)
    x, y = min(corner[0] + 0.002, 1 - width), min(corner[1] + 0.005, 1 - _CAPTION_HEIGHT)
    room = Bbox.from_bounds(x, y, width, _CAPTION_HEIGHT)
    if not room.count_overlaps(taken):
        taken.append(room)
        chip = {"facecolor": colour, "edgecolor": "none", "pad": 1}
        axes.text(x, y, text, transform=axes.transAxes, va="bottom", size=TEXT_POINTS, bbox=chip, parse_math=False)
