"""How the powers in two bands move. The tones of FSK take turns; sidebands and artefacts follow their signal."""

from collections.abc import Mapping

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.signals.bands import Band
from abrnet.signals.floor import Spectrum
from abrnet.signals.plan import Plan
from abrnet.signals.spectrogram import Spectrogram

MOST_FRAMES, LEAST_FRAMES = 1024, 10  # in a correlation
# Bins between two bands: enough to part them, and to keep a third signal between them from leaking into both.
BINS_APART, BINS_CLEAR = 3, 8
SHORTEST_FRAME = 1 / 8  # of a symbol; shorter ones add only noise, and cover fewer symbols
IN_STEP = 0.4  # rank correlation of changes in power; a sidelobe under a neighbour ties the two by less
COPIED = 0.8  # the same for an image or harmonic, which counts however little the powers vary
IN_TURN = -0.13  # the same for the tones of FSK
LEAST_DEPTH = 0.25  # by which a tone's power varies; FM stations vary in time with each other's pilots, but by less
SLOWLY_IN_TURN = -0.6  # correlation of the powers themselves, for tones that change only now and then
LEAST_TURNS = 3  # fewer are a call and its answer


def _ranks(values: Spectrum) -> Spectrum:
    ranks = np.empty(len(values))
    ranks[values.argsort()] = np.arange(len(values))
    return ranks


def _correlation(first: Spectrum, second: Spectrum) -> float:
    first, second = first - first.sum() / len(first), second - second.sum() / len(second)
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-300))


def _depth(power: Spectrum) -> float:
    """Its mean deviation, over its mean."""
    return float(np.abs(power - power.mean()).sum() / (power.sum() + 1e-300))


class Coupling:
    """A correlation counts only from `sigmas` times what chance gives."""

    def __init__(self, powers: list[Spectrum], sigmas: float) -> None:
        self._powers, self._by_chance = powers, sigmas / len(powers[0]) ** 0.5
        # By ranks, so that one click across the whole band does not tie everything in it.
        self._changes = _correlation(*(_ranks(power[1:] - power[:-1]) for power in powers))

    @property
    def is_in_step(self) -> bool:
        return self._changes > max(IN_STEP, self._by_chance) and (self._changes > COPIED or self._is_deep())

    @property
    def is_in_turn(self) -> bool:
        if self._changes < min(IN_TURN, -self._by_chance):
            return self._is_deep()
        first, second = self._powers
        is_opposed = _correlation(first, second) < min(SLOWLY_IN_TURN, -0.7 * self._by_chance)
        return is_opposed and np.count_nonzero(np.diff(first > second)) >= LEAST_TURNS

    def _is_deep(self) -> bool:
        return _depth(self._powers[0]) * _depth(self._powers[1]) > LEAST_DEPTH**2


def powers_in(
    spectrograms: Mapping[int, Spectrogram], plan: Plan, bands: tuple[Band, Band], span: tuple[int, int], bins: int
) -> list[Spectrum] | None:
    """In the middle of each band, in frames that put so many bins between the two. None if those are too few."""
    one, other = bands
    room = abs(wrap(one.centre - other.centre)) - (one.width + other.width) / 4
    size = max(plan.size_for(room, bins), plan.size_for(max(one.width, other.width), SHORTEST_FRAME))
    spectrogram = spectrograms[size]
    first, last = spectrogram.held(*span)
    first = max(first, last - MOST_FRAMES)
    if last - first < LEAST_FRAMES:
        return None
    powers = []
    for band in bands:
        low, high = spectrogram.bins(band.centre - band.width / 4, band.centre + band.width / 4)
        powers.append((spectrogram.read(first, last, low, high) @ np.ones(high - low, np.float32)).astype(float))
    return powers
