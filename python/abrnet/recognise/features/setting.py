"""Where a signal lies in its stream, and what lies round it."""

import numpy as np

from abrnet.dsp.oscillator import tone
from abrnet.recognise.features.constellation import strongest_tone
from abrnet.recognise.features.statistics import TINY, Features, log
from abrnet.recognise.features.tuned_signal import TunedSignal

NARROWEST = 0.01  # of the rate; the first models learnt few narrower signals
REACH, CELLS_A_BAND = 3, 8  # the surroundings reach so many bandwidths to each side
USUAL_HERTZ = 3e4


def setting(signal: TunedSignal) -> Features:
    """The signal as it would lie in a stream that held it alone, and was at most 1 / NARROWEST times as wide."""
    extract, band, near = signal.extract, signal.band, abs(signal.from_dc)
    reach, cells = REACH * band.width, REACH * CELLS_A_BAND
    surroundings = band.profile(band.centre - reach, band.centre + reach, 2 * cells)
    own = surroundings[cells - CELLS_A_BAND // 2 : cells + CELLS_A_BAND // 2].sum() / CELLS_A_BAND
    width, mirror = band.width / extract.factor, extract.noise
    if near < 0.5:
        image = band.centre - 2 * near * band.width
        [mirror] = band.profile(image - band.width / 2, image + band.width / 2, 1)
    narrowed = 1 if band.is_line else max(NARROWEST / width, 1)
    all_noise = band.power + band.noise if extract.is_passband else extract.stream_noise / narrowed
    return {
        "SNR": min(max(log(band.power / band.noise), -1), 4.5),
        "width": log(width * narrowed),
        "bins": log(min(band.width * len(band.density), 400)),
        "distance from DC": log(min(near, 10), 3e-3),
        "share of the power": log(band.power / (all_noise + band.power * (not extract.is_passband))),
        "power over all noise": min(log(band.power / all_noise), 3),
        "mirror image": min(max(log(mirror / own), -2), 3),
        "is the passband": extract.is_passband,
        "is a line": band.is_line,
        "has a sample rate": extract.sample_rate > 0,
        "hertz": min(max(np.log10(width * extract.sample_rate / USUAL_HERTZ), -3), 2) if extract.sample_rate else 0,
        "surroundings": np.minimum(log(surroundings / own), 3),
    }


def dc(signal: TunedSignal) -> Features:
    """The mean that was taken out of the samples, where it lay in the band."""
    power = abs(signal.band.dc / signal.scale) ** 2 if abs(signal.from_dc) <= 0.5 else 0
    return {"power": min(log(power, 1e-3), 3)}


def carrier_at_dc(signal: TunedSignal) -> Features:
    """The mean was taken out of the samples. It was the signal's own carrier if it fits what is left."""
    if abs(signal.from_dc) > 0.5:
        return {"power": -3, "in phase": 0, "in quadrature": 0}
    tuned, mean = signal.whole, signal.band.dc / signal.scale
    spread = tuned.real.var() + tuned.imag.var() + TINY
    # The tuner moved DC by a whole number of its bins, and the square of a real modulation shows which.
    shift = -2 * signal.from_dc * signal.occupancy
    reach = 0.03 * abs(shift) + 3 / len(tuned)
    squared = np.square(tuned)
    turn = strongest_tone(squared, shift - reach, shift + reach)[0]
    line = np.vdot(tone(turn, len(tuned)), squared) / len(tuned) / spread
    along = line * np.exp(-2j * np.angle(mean))
    power = min(max(log(abs(complex(mean)) ** 2 / float(spread)), -3), 3)
    return {"power": power, "in phase": along.real, "in quadrature": abs(along.imag)}
