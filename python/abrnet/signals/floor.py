"""The noise floor: the density at each frequency when nothing is on the air there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import HANN_BLUR, chance_ratio
from abrnet.signals.spectrogram import Densities, Spectrogram
from abrnet.signals.tape import Tape

Spectrum = NDArray[np.float64]

# The floor follows whatever is wider than this share of the rate: the receiver's passband, or a signal that fills it.
FLOOR_WIDTH = 0.4
MOST_CELLS = 512  # fine enough to see the noise between channels 2% of the rate apart
FREQUENCIES = (np.arange(MOST_CELLS) + 0.5) / MOST_CELLS - 0.5  # of the cells' centres
FLOOR_SAMPLES = 2**14  # in each floor, at the least
SAMPLES_A_CELL = 96  # at the least, which holds a cell's scatter to 15%
MOST_SAMPLES = 2**16  # of a step are enough for its floor
DYNAMIC_RANGE = 1e-6  # of the highest density; below it lie the transform's leakage and a simulation's rounding
QUIET_RATIO = 2.5  # frames this much louder right across the band than the quietest hold a wide burst
BURST_RISE, LOSS_FALL = 1.4, 1.2  # times; the floors of all frames and of the quiet ones differ by less by chance
STRAY_FRAMES = 0.2  # of a quiet stretch are not taken for quiet, by chance
TURNED_DOWN = 0.75  # of the band, at the least, falls with the gain; the rest holds the signal that turned it down
LEAST_QUIET = 256  # samples of quiet, from which a floor can be told


def in_cells(spectrum: NDArray[np.floating], samples: int) -> Spectrum:
    """A spectrum of so many samples, averaged until it is smooth."""
    count = min(2 ** int(np.log2(max(samples / SAMPLES_A_CELL, 8))), MOST_CELLS, len(spectrum))
    return spectrum.reshape(count, -1).mean(axis=1, dtype=np.float64)


def _under(cells: Spectrum, samples: int) -> Spectrum:
    """What is left when everything narrower than FLOOR_WIDTH is taken away, at MOST_CELLS frequencies."""
    cells = cells + DYNAMIC_RANGE * cells.max() + 1e-30
    troughs = ndimage.grey_opening(cells, int(FLOOR_WIDTH * len(cells)) | 1, mode="wrap")
    # An opening follows the troughs of the noise, so it is raised to the mean of the cells that hold noise alone.
    ratio, averaged = cells / troughs, samples / len(cells) / 2
    is_noise = ratio < chance_ratio(averaged, 2.5) / chance_ratio(averaged, -2.5)
    floor = troughs * ratio[is_noise].mean()
    return floor.repeat(MOST_CELLS // len(cells))


def add_band(densities: Densities, centre: float, width: float, power: float) -> None:
    """Spread power over a band of a frame's bins, as thickly as it lies anywhere in that band."""
    middle, bins = (centre + 0.5) * len(densities), width * len(densities)
    reach = 0.55 * bins + HANN_BLUR
    density = power * len(densities) / max(bins - 2 * HANN_BLUR, HANN_BLUR)
    densities[max(int(middle - reach) + 1, 0) : int(middle + reach) + 1] += density


def _floor_of(frames: Densities) -> Spectrum:
    return _under(in_cells(frames.mean(axis=0), frames.size), frames.size)


def _is_turned_down(quiet: Densities, loud: Densities) -> bool:
    """Whether the quiet frames are those in which a gain control made room for a signal that the loud ones lack."""
    mean = quiet.mean(axis=0)
    if QUIET_RATIO * mean.sum() < loud.sum() or np.mean(QUIET_RATIO * mean < loud) < TURNED_DOWN:
        return False
    return bool(np.median(quiet[:, mean.argmax()]) > QUIET_RATIO * loud[mean.argmax()])


def _quiet_frames(frames: Densities) -> NDArray[np.bool_] | None:
    """Which hold the usual noise, if not all do. Frames of zeros are lost samples, not quiet."""
    parts = frames.reshape(len(frames), 16, -1) @ np.ones(frames.shape[1] // 16, np.float32)
    # A geometric mean, in which narrow signals count for little however strong they are.
    loudness = np.log(parts + np.float32(1e-30)).mean(axis=1)
    heard = np.sort(loudness[parts[:, 0] > 0])
    least = max(LEAST_QUIET // frames.shape[1], 2)
    if len(heard) < 2 * least:
        return None
    quietest, loudest = heard[max(least, len(heard) // 50) - 1], heard[-len(heard) // 20 - 1]
    if loudest < quietest + np.log(QUIET_RATIO) and len(heard) == len(frames):
        return None
    is_quiet = (loudness >= heard[0]) & (loudness < quietest + np.log(QUIET_RATIO) / 2)
    # A signal that overdrives the receiver pushes the noise down, and that is no quiet either.
    totals = parts.sum(axis=1)
    if totals[is_quiet].mean() > QUIET_RATIO * totals[loudness >= heard[-len(heard) // 2]].mean():
        return None
    is_loud = loudness > loudest - np.log(QUIET_RATIO) / 2
    return is_loud if _is_turned_down(parts[is_quiet], parts[is_loud].mean(axis=0)) else is_quiet


def _quarter_powers(samples: Samples) -> Spectrum:
    rows = samples[: len(samples) // 64 * 64].reshape(-1, 64)  # long rows are summed far faster than rows of four
    return np.abs(np.fft.fft(rows.sum(axis=0).reshape(-1, 4).sum(axis=0, dtype=np.complex128)) / rows.size) ** 2


@dataclass
class Floor:
    cells: Spectrum  # MOST_CELLS densities, from -1/2 up
    level: Spectrum  # the mean spectrum, signals and all, in the same cells
    start: int  # of the samples that it was taken from
    stop: int
    quarter_powers: Spectrum  # of the lines at DC and at each further quarter of the rate
    clutter: Sequence[tuple[float, float, float]] = ()  # the centre, width and power of humps of noise, and spurs
    surge: float = -np.inf  # where the stream was when a signal last came on that outshone all others
    _by_size: dict[int, Densities] = field(default_factory=dict)

    @classmethod
    def of(cls, tape: Tape, spectrograms: Mapping[int, Spectrogram], start: int) -> Self:
        stop = tape.stop
        fine = spectrograms[1024 if stop - start >= 2**14 else 256 if stop - start >= 2**11 else 64]
        frames, _ = fine.sample(*fine.held(start, stop), MOST_SAMPLES // fine.size)
        level = in_cells(frames.mean(axis=0), frames.size)
        cells = _under(level, frames.size)
        coarse = spectrograms[256 if stop - start >= 2**13 else 64]
        first, last = coarse.held(start, stop)
        frames = coarse.read(first, last)
        frames = frames[:: max(frames.size // MOST_SAMPLES, 1)]
        if (is_quiet := _quiet_frames(frames)) is not None:
            between, after = _floor_of(frames[is_quiet]), frames[np.flatnonzero(is_quiet)[-1] + 1 :]
            is_one_step = is_quiet.sum() > (1 - STRAY_FRAMES) * (len(frames) - len(after)) or len(after) > (
                1 - STRAY_FRAMES
            ) * len(frames)
            if is_one_step and after.size >= LEAST_QUIET and (cells > BURST_RISE * between).all():
                cells = _floor_of(after)  # the gain has stepped up, or the receiver has started
            else:
                # The mean is the steadier estimate, unless bursts have raised it or lost samples lowered it.
                is_off = (cells > BURST_RISE * between) | (between.mean() > LOSS_FALL * cells.mean())
                cells = np.where(is_off, between, cells)
        quarter_powers = _quarter_powers(tape.read(max(start, stop - MOST_SAMPLES), stop))
        cells = np.maximum(cells, DYNAMIC_RANGE * max(level.max(), quarter_powers[0] / 1000))
        return cls(cells, level.repeat(MOST_CELLS // len(level)), start, stop, quarter_powers)

    @property
    def dc_power(self) -> float:
        return float(self.quarter_powers[0])

    @cached_property
    def power(self) -> float:
        """Of the noise in the whole stream."""
        return float(self.cells.mean())

    @cached_property
    def least(self) -> float:
        """The lowest density of the noise, or 0 where a signal is so strong that the floor is only its leakage."""
        least = float(self.cells.min())
        return least * bool(least > 2 * DYNAMIC_RANGE * self.level.max())

    def succeed(self, before: Self, is_overdriven: bool, longest_hold: int) -> None:
        """A signal that overdrives the receiver, or turns its gain down, lowers the noise only while it lasts.

        So the floor stays up; but under a gain control only for `longest_hold` samples, since it hides weaker signals.
        """
        self.surge = self.stop if self.level.max() > QUIET_RATIO * before.level.max() else before.surge
        noise, total = self.cells.sum(), self.level.sum()
        is_turned_down = QUIET_RATIO * noise < before.cells.sum() < QUIET_RATIO * total
        if is_overdriven or (is_turned_down and self.stop - self.surge <= longest_hold):
            self.cells = np.maximum(self.cells, before.cells)

    def at(self, size: int) -> Densities:
        """For each bin of a frame. On a steep flank it is the highest value near, since a transform smears it."""
        if size not in self._by_size:
            cells = ndimage.maximum_filter1d(self.cells, 2 * max(MOST_CELLS // size, 1) + 1, mode="wrap")
            bins = cells.repeat(size // MOST_CELLS) if size > MOST_CELLS else cells[:: MOST_CELLS // size]
            self._by_size[size] = bins.astype(np.float32)
            for hump in self.clutter:
                add_band(self._by_size[size], *hump)
        return self._by_size[size]

    def within(self, low: float, high: float) -> float:
        """The mean density in a band."""
        cells = np.arange(int((low + 0.5) * MOST_CELLS), int((high + 0.5) * MOST_CELLS) + 1)
        under = sum(
            power / width for centre, width, power in self.clutter if abs(low + high - 2 * centre) < width > high - low
        )
        return float(self.cells.take(cells, mode="wrap").sum()) / len(cells) + under
