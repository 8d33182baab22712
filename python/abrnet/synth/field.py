"""The field recipe: what a receiver might hear, with the truth about it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.labels import UNKNOWN
from abrnet.synth import analogue, channel, digital
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass, normalised, resampled
from abrnet.synth.shapes import CONSTELLATIONS, white_noise
from abrnet.synth.strangers import stranger

RECIPE = "field-generated"
TRANSMITTERS: dict[str, Callable[[Generator, int, float], Signal]] = {
    **{label: digital.constellation(label) for label in CONSTELLATIONS},
    "AM-DSB": analogue.double_sideband,
    "AM-SSB": analogue.single_sideband,
    "NBFM": analogue.narrow_fm,
    "WBFM": analogue.wide_fm,
    "CHIRP": analogue.chirp,
    "CW": analogue.carrier,
    "GFSK": digital.gaussian_fsk,
    "CPFSK": digital.plain_fsk,
    "FSK4": digital.multi_level_fsk,
    "OOK": digital.on_off,
    "OFDM": digital.ofdm,
    UNKNOWN: stranger,
}
SHARES = dict.fromkeys(TRANSMITTERS, 1.0) | {
    UNKNOWN: 2.5,
    "CW": 0.8,
    "AM-DSB": 1.3,
    "OOK": 1.4,
    "CPFSK": 1.2,
    "OFDM": 1.7,
    "NBFM": 1.3,
}
WIDEST_DIRECT = 0.25  # wider signals are made oversampled, so that their skirts do not alias


@dataclass
class Emitter:
    label: str
    samples: Samples  # as they reach the receiver, without noise
    centre: float
    width: float


@dataclass
class Scene:
    samples: Samples
    emitters: list[Emitter]
    sample_rate: float  # 0 where the receiver does not say


def transmit(rng: Generator, label: str, count: int, width: float) -> Samples:
    """A clean signal of unit power at DC, whose symbol clock bears no relation to `count`."""
    made = fft.next_fast_len(int(count * rng.uniform(1, 1.05)) + 8)
    factor = int(np.ceil(width / WIDEST_DIRECT))
    signal = TRANSMITTERS[label](rng, made * factor, width / factor).astype(np.complex64)
    return normalised((resampled(signal, made) if factor > 1 else signal)[:count])


def place(rng: Generator, signal: Samples, centre: float, power: float) -> Samples:
    return signal * phasor(2 * np.pi * (centre * np.arange(len(signal)) + rng.random())) * np.float32(power**0.5)


def random_label(rng: Generator) -> str:
    return str(rng.choice(list(SHARES), p=np.array(list(SHARES.values())) / sum(SHARES.values())))


def _in_bursts(rng: Generator, label: str, count: int, width: float) -> Samples:
    signal = np.zeros(count, np.complex64)
    length = int(min(count * 0.7, log_uniform(rng, 100, 3000) / width))
    burst = transmit(rng, label, length, width)
    start = rng.integers(count - length)
    for _ in range(rng.choice([1, 1, 2, 4])):
        signal[start : start + length] = burst[: max(0, count - start)]
        start += length + int(log_uniform(rng, 10, 1000) / width)
        if happens(rng, 0.5):
            burst = transmit(rng, label, length, width)
    return signal


def _emitter(rng: Generator, label: str, count: int, centre: float, width: float, snr: float, real: bool) -> Emitter:
    bursty = label not in ("WBFM", "AM-SSB") and count * width > 200 and happens(rng, 0.22)
    signal = _in_bursts(rng, label, count, width) if bursty else transmit(rng, label, count, width)
    on_share = np.count_nonzero(signal) / count if bursty else 1
    if happens(rng, 0.25):  # a channel filter, which trims the skirts
        edge, slope = width * rng.uniform(0.5, 1.5), rng.uniform(0.03, 0.3)
        signal = filtered(signal, lambda f: low_pass(f, edge, slope))
    if real:
        spread = log_uniform(rng, 1, 20) if label == "OFDM" else 1.5
        signal = channel.propagate(rng, signal, min(width, 100 / count) if label == "CW" else width, spread)
    power = max(snr * width, 0.05) if label == "CW" else snr * width
    return Emitter(label, place(rng, normalised(signal), centre, power * on_share), centre, width)


def _random_snr(rng: Generator) -> float:
    low, high = [(-3, 4), (3, 14), (12, 32), (30, 70)][rng.choice(4, p=[0.1, 0.42, 0.36, 0.12])]
    return decibels(rng, low, high)


def _neighbours(rng: Generator, main: Emitter, snr: float, real: bool) -> list[Emitter]:
    placed = [main]
    for _ in range(rng.integers(1, 4)):
        width = float(np.clip(main.width * log_uniform(rng, 0.3, 3), 100 / len(main.samples), 0.25))
        beside = main.centre + rng.choice([-1, 1]) * (main.width + width) * rng.uniform(0.6, 1.5)
        centre = beside if happens(rng, 0.5) else rng.uniform(-0.5, 0.5)
        if abs(centre) < 0.5 - width / 2 and all(abs(centre - e.centre) > 0.58 * (width + e.width) for e in placed):
            level = max(2, snr * decibels(rng, -20, 10))
            placed.append(_emitter(rng, random_label(rng), len(main.samples), centre, width, level, real))
    return placed


def _sample_rate(rng: Generator, label: str, width: float) -> float:
    """Analogue services have their usual bandwidths, though a simulation may give them any."""
    if happens(rng, 0.4):
        return 0
    if label in analogue.USUAL_HERTZ and happens(rng, 0.97 if label.endswith("FM") else 0.85):
        return analogue.USUAL_HERTZ[label] * log_uniform(rng, 0.8, 1.25) / width
    return log_uniform(rng, 8e3, 4e7)


def random_scene(rng: Generator, label: str | None = None, snr: float | None = None) -> Scene:
    """A signal, sometimes with neighbours, in noise of unit power; or now and then an empty channel."""
    empty = label is None and happens(rng, 0.1)
    label, snr = label or random_label(rng), snr or _random_snr(rng)
    width = [log_uniform(rng, 0.003, 0.03), log_uniform(rng, 0.03, 0.45), rng.uniform(0.3, 0.95)][
        rng.choice(3, p=[0.1, 0.7, 0.2] if label != "OFDM" else [0.05, 0.55, 0.4])
    ]
    cycles = log_uniform(rng, 130, 1500) if happens(rng, 0.3) else log_uniform(rng, 1200, 12000)
    # A fast stream's span is far longer than what is tuned of it, but such scenes are slow to make.
    stretch, longest = (10, 400_000) if happens(rng, 0.02) else (1, rng.choice([40_000, 40_000, 100_000]))
    count = fft.next_fast_len(int(np.clip(stretch * cycles / width, 300, longest)))
    real = happens(rng, 0.6)
    reach = 0.5 - width / 2
    near = min(reach, width * log_uniform(rng, 1e-3, 1)) * rng.choice([-1, 1])
    centre = rng.choice([0, near, rng.uniform(-reach, reach), rng.uniform(-0.5, 0.5)], p=[0.15, 0.3, 0.52, 0.03])
    if label == "CW" and abs(centre) < 4 / count:
        centre = rng.uniform(-reach, reach)

    emitters = [] if empty else [_emitter(rng, label, count, centre, width, snr, real)]
    if emitters and width < 0.4 and happens(rng, 0.2):
        emitters = _neighbours(rng, emitters[0], snr, real)
    samples = sum((e.samples for e in emitters), white_noise(rng, count))
    if real or (empty and happens(rng, 0.7)):
        power = float(power_of(samples).mean())
        if happens(rng, 0.7):
            gain = channel.passband(rng, max((abs(wrap(e.centre)) + e.width / 2 for e in emitters), default=0))
            samples = channel.shape(samples, gain)
        samples = channel.digitise(rng, samples + channel.clutter(rng, count, power))
    return Scene(samples, emitters, _sample_rate(rng, label, width) if len(emitters) < 2 else 0)


def example_signal(
    label: str, count: int, seed: int = 0, snr_db: float = 20, offset: float = 0.1, width: float = 0.1
) -> Samples:
    """One steady signal of a class in white noise. The SNR is that within `width`; both frequencies are fractions."""
    rng = np.random.default_rng(seed)
    signal = place(rng, transmit(rng, label, count, width), offset, 0.1)
    return signal + white_noise(rng, count) * np.float32((0.1 / width / 10 ** (snr_db / 10)) ** 0.5)
