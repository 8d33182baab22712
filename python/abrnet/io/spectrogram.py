"""A picture of a recording with its labels on it, gathered in constant memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray
from scipy import fft

from abrnet.errors import FileError
from abrnet.io.atomic import atomic_write
from abrnet.io.recordings import Recording
from abrnet.io.segments import Segment
from abrnet.presentation import confidence_text, frequency_text, label_colour

_SUFFIXES = (".png", ".jpg", ".svg", ".pdf")
_COLUMNS = 2048
_MAX_CAPTIONS = 40


class Spectrogram:
    def __init__(self, recording: Recording, path: Path) -> None:
        if path.suffix.lower() not in _SUFFIXES:
            raise FileError(path, f"a picture's name must end in one of {', '.join(_SUFFIXES)}")
        self._recording, self._path = recording, path
        # About as many bins as columns, so that a short recording is not a few wide stripes.
        self._bins = 2 ** int(np.clip(np.log2(recording.sample_count or 1 << 18) / 2, 6, 10))
        self._power = np.zeros((_COLUMNS, self._bins))
        self._frames = 0
        self._frames_per_column = 1
        self._held = np.empty(0, np.complex64)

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
        power = np.abs(fft.fft(np.where(np.isfinite(frames), frames, 0) * np.hanning(self._bins))) ** 2
        columns, firsts = np.unique((self._frames + np.arange(count)) // self._frames_per_column, return_index=True)
        self._power[columns] += np.add.reduceat(power, firsts)
        self._frames += count

    def save(self, segments: Sequence[Segment]) -> None:
        rate, centre = self._recording.sample_rate, self._recording.captures[-1].center_freq
        scale = rate or 1.0
        columns = max(self._frames // self._frames_per_column, 1)
        duration = columns * self._frames_per_column * self._bins / scale
        power = fft.fftshift(self._power[:columns], 1).T
        levels = 10 * np.log10(np.maximum(power, power.max() * 1e-12 + 1e-300))
        floor, peak = np.percentile(levels, [20, 99.9])

        figure = Figure(figsize=(11, 5.5), layout="constrained")
        axes = figure.subplots()
        extent = (0, duration, -scale / 2, scale / 2)
        axes.imshow(
            levels, "gray", origin="lower", aspect="auto", extent=extent, vmin=floor, vmax=max(peak, floor + 25)
        )
        axes.set_title(self._recording.path.name.encode(errors="replace").decode(), parse_math=False)
        axes.set_xlabel("Time (s)" if rate else "Sample")
        if rate:
            axes.yaxis.set_major_formatter(EngFormatter("Hz"))
        fixed = centre and all(c.center_freq in (0, centre) for c in self._recording.captures)
        origin = frequency_text(centre, digits=9) if fixed else "the centre"
        axes.set_ylabel(f"Offset from {origin}" + ("" if rate else " (fraction of the sample rate)"))
        _mark(axes, segments, scale, duration)
        with atomic_write(self._path) as file:
            figure.savefig(file, format=self._path.suffix[1:].lower(), dpi=110)


def _mark(axes: Axes, segments: Sequence[Segment], scale: float, duration: float) -> None:
    boxes = []
    captioned: list[tuple[float, float]] = []
    for segment in sorted(segments, key=lambda segment: -segment.sample_count):
        low, high = segment.edges() or (-0.5, 0.5)
        start, colour = segment.sample_start / scale, label_colour(segment.label)
        width, height = segment.sample_count / scale, (high - low) * scale
        boxes.append(Rectangle((start, low * scale), width, height, fill=False, edgecolor=colour, linewidth=1.5))
        # Captions are placed in fractions of the axes, the longest segments first, and never on top of each other.
        x, y = min(start / duration, 0.89), min(high + 0.51, 0.96)
        if len(captioned) < _MAX_CAPTIONS and all(abs(x - u) > 0.11 or abs(y - v) > 0.045 for u, v in captioned):
            captioned.append((x, y))
            caption = f"{segment.label} {confidence_text(segment.label, segment.means['confidence'])}".rstrip()
            chip = {"facecolor": colour, "edgecolor": "none", "pad": 1.5}
            axes.text(x + 0.002, y, caption, transform=axes.transAxes, va="bottom", size=9, bbox=chip, parse_math=False)
    axes.add_collection(PatchCollection(boxes, match_original=True), autolim=False)
    if labels := sorted({segment.label for segment in segments}):
        handles = [Patch(color=label_colour(label), label=label.replace("$", r"\$")) for label in labels]
        axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
