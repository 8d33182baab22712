"""When a band is on the air. Time is counted in frames of the spectrogram."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import chance_ratio, power_of, wrap

FRAME = 128
CHUNK = 256  # frames transformed at once, to stay in the cache
_SINE = np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME)
TAPER = (_SINE / np.sqrt(FRAME * np.sum(_SINE**2))).astype(np.complex64)
# Frames by bins. Each is small enough to fit inside a burst of 100 symbols of some bandwidth.
CELLS = ((1, 32), (4, 8), (32, 1))
INDEPENDENT = 0.65  # the share of tapered bins that are
DEEP_RATIO = 30  # a fall this deep is a pause even if it stops short of the floor
SENSED_RANGE = 1e-3

Powers = NDArray[np.float32]


def spectrogram(samples: Samples) -> Powers:
    """Power by frame and bin, without the receiver's DC offset, which shows best in the quietest frames."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    powers = np.empty(frames.shape, np.float32)
    if not len(frames):
        return powers
    probes = frames[:: len(frames) // 512 + 1]
    offset = probes[np.argsort(power_of(probes).sum(axis=1))[: len(probes) // 4 + 1]].mean() * TAPER
    for start in range(0, len(frames), CHUNK):
        tapered = frames[start : start + CHUNK] * TAPER
        tapered -= offset
        np.square(np.abs(fft.fft(tapered, overwrite_x=True)), out=powers[start : start + CHUNK])
    return powers


def channels_of(centre: float, width: float) -> NDArray[np.bool_]:
    return np.abs(wrap(np.arange(FRAME) / FRAME - centre)) <= width / 2 + 0.6 / FRAME


def power_in(powers: Powers, channels: NDArray[np.bool_]) -> Powers:
    return powers @ channels.astype(np.float32)


def strongest_transient(powers: Powers, allowed: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
    """The channels of the cell that stands highest above its usual level, if any stands out.

    This finds a burst that is too brief to show in the mean spectrum.
    """
    best, channels = 1.0, None
    pooled, pooled_frames = powers, 1
    for frames, bins in CELLS:
        if len(powers) < 6 * frames:
            break
        if (step := frames // pooled_frames) > 1:
            pooled = pooled[: len(pooled) // step * step].reshape(-1, step, FRAME).sum(axis=1)
        pooled_frames = frames
        firsts = np.arange(0, FRAME, max(1, bins // 2))  # the groups of bins overlap by half
        groups = ((np.arange(FRAME)[:, None] - firsts) % FRAME < bins) & allowed[:, None]
        cells = groups.T.astype(np.float32) @ pooled.T
        usual = np.median(cells[:, :: len(pooled) // 256 + 1], axis=1)
        ratio = cells.max(axis=1) / (usual + 1e-6 * cells.max() + 1e-35) / chance_ratio(INDEPENDENT * frames * bins, 7)
        if ratio.max() > best:
            best, channels = ratio.max(), groups[:, ratio.argmax()]
    return channels


def find_bursts(power: Powers, channels: int, floor: float, hang: int, most: int) -> list[tuple[int, int]]:
    """The stretches in which a band's power is up, joined across pauses shorter than `hang`. None if it is steady."""
    frames = int(np.ceil(24 / channels)) | 1
    if len(power) < 3 * frames:
        return []
    smooth = ndimage.uniform_filter1d(power, frames, output=np.float64)
    averaged = INDEPENDENT * frames * channels
    quiet = np.quantile(smooth[:: len(smooth) // 4096 + 1], 0.03) / chance_ratio(averaged, -1.9)
    loud = smooth.max()
    certain = max(quiet * max(2, chance_ratio(averaged, 6)), 3 * SENSED_RANGE * loud)
    if loud <= certain or (quiet > 1.6 * floor and loud < DEEP_RATIO * quiet):
        return []
    on = smooth > max(quiet * max(1.5, chance_ratio(averaged, 3)), SENSED_RANGE * loud)
    starts, stops = np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2).T
    real = np.maximum.reduceat(smooth, starts) > certain
    starts, stops = starts[real], stops[real]
    pauses = starts[1:] - stops[:-1]
    if len(pauses) >= most:
        hang = max(hang, np.sort(pauses)[-most])
    apart = np.flatnonzero(pauses > hang)
    return list(zip(starts[np.append(0, apart + 1)].tolist(), stops[np.append(apart, -1)].tolist(), strict=True))
