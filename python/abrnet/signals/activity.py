"""When a band is on the air."""

from collections.abc import Mapping, Sequence

import numpy as np

from abrnet.dsp.spectrum import HANN_SPREAD, chance_ratio
from abrnet.signals.bands import Band
from abrnet.signals.box import GUARD, Box, covers
from abrnet.signals.floor import FLOOR_WIDTH
from abrnet.signals.plan import SHORT_SIZE, Plan
from abrnet.signals.spectrogram import Densities, Spectrogram

LEAST_BINS = 4  # across the band, so that its neighbours stay out
SIGMAS = 4.6  # noise passes this once in 500,000 means, and a long hang time holds thousands of them
LEAST_AVERAGED, MOST_AVERAGED = 12, 300  # independent values in a mean; the weaker a signal, the more it needs
DEEPEST_FADE = 0.01  # of a signal's power; what is left below this is an echo, a leak or a neighbour's splatter
# Through a null the amplitude is a V, so a signal is lost for twice as long as it was dim just before.
DIM = 2.5  # times the threshold; the mean power of that stretch
FADE_LENGTH = 4  # times that stretch, which allows for its scatter
EDGE_FRAMES = 2  # may be dim at the most abrupt end
LEAST_DIM = 8  # frames; fewer cannot tell a slope from a neighbour that flickers
LEAST_FADED = 6  # times the threshold; a weaker signal is dim all the time
ABOVE_MASK = 4  # times its density, which the wider signal alone hardly ever reaches
BESIDE_SYMBOLS = 8  # within which a signal that goes on shows itself, however it is keyed
LONG_FRAMES = 256  # a longer signal is timed well enough by the frames that the detector has made already

Runs = list[tuple[int, int]]


class Gate:
    """Compares a band's power with a threshold between the noise and the signal."""

    def __init__(
        self,
        spectrograms: Mapping[int, Spectrogram],
        plan: Plan,
        band: Band,
        holes: Sequence[Band] = (),
        masks: Sequence[Box] = (),
        length: int = 0,
    ) -> None:
        """`holes` are narrow signals in the band, and `masks` wide ones over it. `length` is the signal's so far."""
        least = SHORT_SIZE * (length > LONG_FRAMES * SHORT_SIZE)
        self._spectrogram = spectrogram = spectrograms[max(plan.size_for(band.width, LEAST_BINS), least)]
        guard = max(GUARD * band.width - 1 / spectrogram.size, 0)  # so that a sweep's ends stay inside
        self._bins = low, high = spectrogram.bins(band.low - guard, band.high + guard)
        self.size = size = spectrogram.size
        weights = np.ones(high - low, np.float32)
        for hole in holes:
            others = weights * ~covers(hole, np.arange(low, high) / size - 0.5, 1.5 / size)
            weights = others if others.sum() >= 2 else weights
        self._weights = weights / weights.sum()
        snr = max(band.power * size / (high - low) / band.noise, 0.1)
        each = max(float(weights.sum()) / HANN_SPREAD, 1)
        self._frames = int(np.ceil(min(max(100 / snr**2, LEAST_AVERAGED), MOST_AVERAGED) / each))
        by_chance = max(chance_ratio(self._frames * each, SIGMAS), 1.3)
        self._threshold = band.noise * max(by_chance, 0.7 * (1 + snr) ** 0.5, DEEPEST_FADE * snr)
        # A wide band never fades all at once.
        may_fade = band.width < FLOOR_WIDTH and band.noise * (1 + snr) > LEAST_FADED * self._threshold
        self._longest_dim = plan.step * may_fade
        self.blur = (self._frames + 1) * size  # samples by which an edge is uncertain
        # A signal that is on up to a mask is taken to go on beneath it. Any other must stand out of the mask.
        self._masks: Sequence[Box] = ()
        reach = max(self.blur, int(BESIDE_SYMBOLS / band.width))
        self._masks = [mask for mask in masks if not self._is_on_beside(mask, reach)]

    def bridges(self, stop: int, start: int, pause: int) -> bool:
        """Whether a signal that was last heard at `stop` may go on at `start`: after a pause, or out of a fade."""
        gap = start - stop
        if gap <= pause or gap > self._fade_at(stop):
            return gap <= pause
        # A signal comes out of a fade as slowly as it went in. Another station starts at once.
        rising = self._power(*self._spectrogram.held(start, start + gap // FADE_LENGTH // 2 + EDGE_FRAMES * self.size))
        return bool(rising.sum() <= DIM * self._threshold * len(rising))

    def through_fades(self, runs: Runs, index: int) -> tuple[int, int]:
        """The start and stop of one run, with those from which only fades part it."""
        first = last = index
        while first > 0 and self.bridges(runs[first - 1][1], runs[first][0], 0):
            first -= 1
        while last + 1 < len(runs) and self.bridges(runs[last][1], runs[last + 1][0], 0):
            last += 1
        return runs[first][0], runs[last][1]

    def _is_on_beside(self, mask: Box, reach: int) -> bool:
        before, after = mask.start - self.size, mask.stop + self.size
        return bool(self.runs(before - reach, before, 0) or (not mask.is_open and self.runs(after, after + reach, 0)))

    def _power(self, first: int, last: int) -> Densities:
        power = self._spectrogram.read(first, last, *self._bins) @ self._weights
        for mask in self._masks:
            start, stop = (mask.start - self.blur) // self.size - first, (mask.stop + self.blur) // self.size - first
            power[max(start, 0) : max(stop, 0)] -= ABOVE_MASK * mask.band.peak
        return power

    def _fade_at(self, stop: int) -> int:
        """For how many samples a signal may be lost, by how slowly it sank before `stop`."""
        reach = LEAST_DIM * self.size
        while True:
            first, last = self._spectrogram.held(stop - min(reach, self._longest_dim), stop)
            if first == last:
                return 0
            backwards = self._power(first, last)[::-1]
            is_loud = (backwards - DIM * self._threshold).cumsum() > EDGE_FRAMES * DIM * self._threshold
            if is_loud.any():
                dim = int(is_loud.argmax())
                # A weaker transmission is dim too, but does not sink from a louder level.
                has_sunk = dim >= LEAST_DIM and np.median(backwards[3 * dim // 4 : dim + 1]) > DIM * self._threshold
                return FADE_LENGTH * (dim - EDGE_FRAMES) * self.size if has_sunk else 0
            if reach >= self._longest_dim:
                return 0
            reach *= 8

    def runs(self, start: int, stop: int, hang: int) -> Runs:
        """The stretches in which the power is up, joined across pauses no longer than `hang`."""
        first, last = self._spectrogram.held(start, stop)
        if first == last:
            return []
        power, frames = self._power(first, last), self._frames
        on = power > self._threshold
        if frames > 1 and not on.all():
            frames = min(frames, len(power))
            window = np.ones(frames, np.float32)
            on &= np.convolve(np.convolve(power, window, "valid") > self._threshold * frames, window) > 0
        places = np.flatnonzero(on)
        if not len(places):
            return []
        pauses = np.flatnonzero(places[1:] - places[:-1] > max(hang / self.size, self._frames + 1)).tolist()
        starts, stops = [0, *(pause + 1 for pause in pauses)], [*pauses, -1]
        return [
            ((first + int(places[a])) * self.size, (first + int(places[b]) + 1) * self.size)
            for a, b in zip(starts, stops, strict=True)
        ]
