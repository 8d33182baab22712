"""What the frames of a box show, and their mean does not: clicks, keying and sweeps."""

import numpy as np
from numpy.typing import NDArray

from abrnet.signals.bands import MINOR_SHARE
from abrnet.signals.floor import Spectrum
from abrnet.signals.spectrogram import Densities

LEAST_PULSES, KEYED = 3, 0.1  # a carrier that falls so often, to this share of its power, is keyed
CLICK_RATIO = 3  # times the usual frame's level
SWEPT = 0.3  # of a band; the mean frequency of one sweep moves by two thirds
EMPTY, MOSTLY = 0.2, 0.55  # of a bin's mean power, and of the frames; noise is so low in a fifth of them
STAYS_UP = 0.8  # of the mean power is in the usual frame, unless the signal pauses


def are_clicks(frames: Densities, own_bins: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which frames are loud right across the band, though the signal is not."""
    whitening = 1 / (np.ones(len(frames), np.float32) @ frames + np.float32(1e-30))
    whole = frames @ whitening / len(whitening)
    is_loud = whole > CLICK_RATIO * np.partition(whole, len(whole) // 2)[len(whole) // 2]
    if is_loud.any():
        is_loud &= whole > 2 * frames[:, own_bins] @ whitening[own_bins] / len(own_bins)
    return is_loud


def is_swept(frames: Densities, mean: Spectrum, first: int, count: int) -> bool:
    """Whether the strongest of these bins is mostly empty while the power stays up, as under repeated sweeps."""
    if not len(own := mean[first : first + count]):
        return False
    power, level = frames[:, first + own.argmax()], own.max()
    if np.count_nonzero(power < EMPTY * level) <= MOSTLY * len(frames) or np.count_nonzero(power > level) < 2:
        return False
    return bool(np.median(frames.sum(axis=1)) > STAYS_UP * mean.sum() and own.sum() > MINOR_SHARE * mean.sum())


def is_sweeping(frames: Densities) -> bool:
    """Whether the power lies elsewhere in the last frames than in the first, so that the box may hold part of it."""
    third, bins = max(len(frames) // 3, 1), frames.shape[1]
    early, late = (np.ones(third, np.float32) @ part + 1e-30 for part in (frames[:third], frames[-third:]))
    return bool(abs(np.arange(bins) @ (late / late.sum() - early / early.sum())) > SWEPT * bins)


def is_keyed(tone: Densities) -> bool:
    power = tone @ np.ones(tone.shape[1], np.float32)
    is_on = power > KEYED * power.max()
    return is_on[0] + np.count_nonzero(is_on[1:] > is_on[:-1]) >= LEAST_PULSES
