"""The field recipe: what a receiver might hear, with the truth about it."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import power_of
from abrnet.labels import WEAKEST_CARRIER
from abrnet.synth import channel, receiver, traffic
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass, normalised
from abrnet.synth.shapes import white_noise
from abrnet.synth.transmitters import Form, random_form, send, transmit

RECIPE = "field-generated"
EMPTY_SHARE = 0.16  # of the scenes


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
    overdriven: bool
    noise: Signal  # its density at `receiver.FREQUENCIES`, leaving aside what the converter adds

    def noise_at(self, frequency: float) -> float:
        return float(np.interp(frequency, receiver.FREQUENCIES, self.noise))


def place(rng: Generator, signal: Samples, centre: float, power: float) -> Samples:
    return signal * phasor(2 * np.pi * (centre * np.arange(len(signal)) + rng.random())) * np.float32(power**0.5)


def _in_bursts(rng: Generator, form: Form, count: int, width: float) -> Samples:
    signal = np.zeros(count, np.complex64)
    length = int(min(count * 0.7, log_uniform(rng, 100, 3000) / width))
    burst = send(rng, form.transmitter, length, width)
    start = rng.integers(count - length)
    for _ in range(rng.choice([1, 1, 2, 4])):
        signal[start : start + length] = burst[: max(0, count - start)] * np.exp(2j * np.pi * rng.random())
        start += length + int(log_uniform(rng, 10, 1000) / width)
    return signal


def _emitter(
    rng: Generator, label: str, form: Form, count: int, band: tuple[float, float], snr: float, real: bool
) -> Emitter:
    centre, width = band
    bursty = count * width > 200 and happens(rng, form.bursts)
    signal = _in_bursts(rng, form, count, width) if bursty else send(rng, form.transmitter, count, width)
    on_air = signal != 0
    if not bursty and happens(rng, form.slots):
        signal = traffic.in_slots(rng, signal, width)
    if happens(rng, 0.2):  # a channel filter, which trims the skirts
        edge, slope = width * rng.uniform(0.5, 1.5), rng.uniform(0.03, 0.3)
        signal = filtered(signal, lambda f: low_pass(f, edge, slope))
    if real:
        spread = log_uniform(rng, 1, 20) if label == "OFDM" else 1.5
        signal = channel.propagate(rng, signal, min(width, 100 / count) if label == "CW" else width, spread)
    power = max(snr * width, WEAKEST_CARRIER * decibels(rng, 0, 6)) if label == "CW" else snr * width
    return Emitter(label, place(rng, normalised(signal), centre, power * (on_air.mean() if bursty else 1)), *band)


def _random_snr(rng: Generator, form: Form) -> float:
    low, high = [(-2, 4), (3, 14), (12, 32), (30, 70)][rng.choice(4, p=[0.05, 0.37, 0.41, 0.17])]
    return decibels(rng, low, high) if low >= form.least_snr_db else decibels(rng, form.least_snr_db, 35)


def _neighbours(rng: Generator, main: Emitter, snr: float, real: bool) -> list[Emitter]:
    placed = [main]
    for _ in range(rng.integers(1, 4)):
        width = float(np.clip(main.width * log_uniform(rng, 0.3, 3), 100 / len(main.samples), 0.25))
        beside = main.centre + rng.choice([-1, 1]) * (main.width + width) * rng.uniform(0.6, 1.5)
        centre = beside if happens(rng, 0.5) else rng.uniform(-0.5, 0.5)
        if abs(centre) < 0.5 - width / 2 and all(abs(centre - e.centre) > 0.58 * (width + e.width) for e in placed):
            level = max(2, snr * decibels(rng, -20, 10))
            placed.append(_emitter(rng, *random_form(rng), len(main.samples), (centre, width), level, real))
    return placed


def _random_size(rng: Generator, form: Form) -> tuple[int, float]:
    """How many samples, and how wide the signal is in them. Narrow signals that last long are slow to make, so rare."""
    if happens(rng, form.wide):
        width = rng.uniform(0.3, 0.95)
    else:
        width = log_uniform(rng, 0.003, 0.04) if happens(rng, 0.12) else log_uniform(rng, 0.04, 0.4)
    cycles = log_uniform(rng, *(form.cycles or ((90, 1500) if happens(rng, 0.35) else (1200, 9000))))
    longest = 70_000 if form.cycles or happens(rng, 0.15) else 36_000
    return fft.next_fast_len(int(np.clip(cycles / width, 600, longest))), width


def _receive(rng: Generator, scene: Scene) -> None:
    samples, power = scene.samples, float(power_of(scene.samples).mean())
    if happens(rng, 0.7):
        edges = [e.centre + side * e.width / 2 for e in scene.emitters for side in (-1, 1)] or [0]
        gain = receiver.passband(rng, min(edges), max(edges))
        samples, scene.noise = receiver.shape(samples, gain), np.square(gain)
    scene.samples = receiver.digitise(rng, samples + receiver.clutter(rng, len(samples), power), scene.overdriven)


def random_scene(rng: Generator, label: str | None = None, snr: float | None = None) -> Scene:
    """A signal, sometimes with neighbours, in noise of unit power; or now and then an empty channel."""
    empty = label is None and happens(rng, EMPTY_SHARE)
    # Half of the empty channels last as long as the OFDM that they must be told from.
    label, form = random_form(rng, "OFDM" if empty and happens(rng, 0.5) else label)
    count, width = _random_size(rng, form)
    overdriven = not empty and happens(rng, form.overdrives)
    snr = snr or (decibels(rng, 25, 65) if overdriven else _random_snr(rng, form))
    real = overdriven or happens(rng, 0.95 if empty else 0.6)
    reach = 0.5 - width / 2
    near = min(reach, width * log_uniform(rng, 1e-3, 1)) * rng.choice([-1, 1])
    centre = rng.choice([0, near, rng.uniform(-reach, reach), rng.uniform(-0.5, 0.5)], p=[0.13, 0.3, 0.55, 0.02])
    if label == "CW" and abs(centre) < 30 / count:  # where it would be the receiver's own DC
        centre = rng.uniform(-reach, reach)

    emitters = [] if empty else [_emitter(rng, label, form, count, (centre, width), snr, real)]
    if emitters and width < 0.4 and not overdriven and happens(rng, 0.15):
        emitters = _neighbours(rng, emitters[0], snr, real)
    samples = sum((e.samples for e in emitters), white_noise(rng, count))
    told = len(emitters) < 2 and happens(rng, 0.65)
    rate = told * log_uniform(rng, *form.hertz) / width
    scene = Scene(samples, emitters, rate, overdriven, np.ones(len(receiver.FREQUENCIES)))
    if real:
        _receive(rng, scene)
    return scene


def example_signal(
    label: str, count: int, seed: int = 0, snr_db: float = 20, offset: float = 0.1, width: float = 0.1
) -> Samples:
    """One steady signal of a class in white noise. The SNR is that within `width`; both frequencies are fractions."""
    rng = np.random.default_rng(seed)
    signal = place(rng, transmit(rng, label, count, width), offset, 0.1)
    return signal + white_noise(rng, count) * np.float32((0.1 / width / 10 ** (snr_db / 10)) ** 0.5)
