"""Analogue transmitters. Each makes `count` samples about `width` of the rate wide, standing for its usual Hz."""

import numpy as np

from abrnet.dsp.oscillator import phasor
from abrnet.synth.audio import audio
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, normalised, wander

USUAL_HERTZ = {"AM-DSB": 9e3, "AM-SSB": 2.8e3, "NBFM": 11e3, "WBFM": 190e3}


def _frequency_modulated(step: Signal) -> Signal:
    return phasor(2 * np.pi * np.cumsum(step, dtype=np.float64))


def _emphasised(rng: Generator, sound: Signal, corner: float) -> Signal:
    return normalised(filtered(sound, lambda f: 1 + 1j * f / corner)) if happens(rng, 0.4) else sound


def double_sideband(rng: Generator, count: int, width: float) -> Signal:
    sound = audio(rng, count, width / 2, USUAL_HERTZ["AM-DSB"] / 2, speech=3, music=2, tones=1.5, hiss=2)
    depth = log_uniform(rng, 0.08, 0.7) if happens(rng, 0.65) else log_uniform(rng, 0.7, 4)
    envelope = 1 + depth * sound
    return np.maximum(envelope, 0) if depth < 0.6 and happens(rng, 0.3) else envelope


def suppressed_carrier(rng: Generator, count: int, width: float) -> Signal:
    sound = audio(rng, count, width / 2, USUAL_HERTZ["AM-DSB"] / 2, speech=3, music=1, hiss=2)
    return sound + happens(rng, 0.5) * log_uniform(rng, 0.02, 0.3)


def single_sideband(rng: Generator, count: int, width: float) -> Signal:
    sound = audio(rng, count, width, USUAL_HERTZ["AM-SSB"], speech=9, music=1).astype(np.complex64)
    leak = log_uniform(rng, 1e-4, 0.03)
    upper = filtered(sound, lambda f: np.where(f > 0, 1, leak)) * phasor(-np.pi * width * np.arange(count))
    return upper if happens(rng, 0.5) else upper.conj()


def narrow_fm(rng: Generator, count: int, width: float) -> Signal:
    hertz = width / USUAL_HERTZ["NBFM"]
    top = rng.uniform(2500, 4000)
    deviation = log_uniform(rng, 500, 4000)
    # Steady hiss that swings so little is the waveform of low-index GFSK, which is far commoner on the air.
    hiss = 3.5 * (deviation > 0.45 * top)
    sound = audio(rng, count, top * hertz, top, speech=4, music=1, tones=2.5, hiss=hiss)
    step = deviation * _emphasised(rng, sound, 2100 * hertz)
    if happens(rng, 0.6):  # the deviation limiter
        step = np.clip(step, -5500, 5500)
    if happens(rng, 0.3):  # the sub-audible squelch tone
        step += rng.uniform(300, 750) * np.sin(2 * np.pi * rng.uniform(67, 250) * hertz * np.arange(count))
    return _frequency_modulated(step * hertz)


def wide_fm(rng: Generator, count: int, width: float) -> Signal:
    hertz = width / USUAL_HERTZ["WBFM"]
    loudness = log_uniform(rng, 6e3, 40e3)

    def programme(**shares: float) -> Signal:
        return _emphasised(rng, audio(rng, count, 15e3 * hertz, 15e3, **shares), 2100 * hertz)

    if happens(rng, 0.5):
        sound = programme(speech=1, music=2, tones=2.5, hiss=3)
        return _frequency_modulated(np.clip(rng.uniform(20e3, 55e3) * sound, -150e3, 150e3) * hertz)
    pilot = phasor(2 * np.pi * (19e3 * hertz * np.arange(count) + rng.random()))
    step = loudness * programme(speech=3, music=6, tones=1)
    step += loudness * log_uniform(rng, 0.02, 1) * programme(music=1) * (pilot**2).imag
    step = np.clip(step, -75e3, 75e3) + 6.75e3 * pilot.imag
    step += rng.uniform(0, 3e3) * audio(rng, count, 2.4e3 * hertz, 2.4e3, hiss=1) * (pilot**3).imag  # RDS
    return _frequency_modulated(step * hertz)


def subcarrier_fm(rng: Generator, count: int, width: float) -> Signal:
    """FM of a tone that is itself modulated: a weather satellite's picture, or packet radio's two pitches."""
    index, time = log_uniform(rng, 0.7, 8), np.arange(count)
    pitch = width / 2 / (index + 1)
    if happens(rng, 0.5):
        picture = audio(rng, count, 0.8 * pitch, 2000, music=1, hiss=1)
        sound = np.clip(rng.uniform(0.4, 0.8) + 0.25 * picture, 0.05, 1) * phasor(2 * np.pi * pitch * time).real
    else:
        symbol = (time * pitch * rng.uniform(0.1, 0.6)).astype(int)
        pitches = pitch * rng.choice([rng.uniform(0.5, 0.8), 1], symbol[-1] + 1)
        sound = _frequency_modulated(pitches[symbol]).real
    return _frequency_modulated(index * pitch * sound)


def drifting_carrier(rng: Generator, count: int, width: float) -> Signal:
    """A bare carrier that Doppler, or an oscillator that is warming up, moves by up to `width`."""
    time = np.linspace(-0.5, 0.5, count)
    course = rng.choice([-1, 1]) * time + rng.normal(0, 0.3) * time**2
    course += happens(rng, 0.3) * 0.1 * wander(rng, count, rng.uniform(0.5, 3))
    return _frequency_modulated(course * min(width, log_uniform(rng, 1, 1500) / count))


def carrier(rng: Generator, count: int, width: float) -> Signal:
    return np.ones(count, np.float32)


def chirp(rng: Generator, count: int, width: float) -> Signal:
    """Sweeps: plain, back and forth, keyed by direction, pulsed as radar's, or shifted cyclically as LoRa's."""
    period = min(log_uniform(rng, 24, 4096) / width, count / rng.uniform(1, 3))
    turns, place = np.divmod(np.arange(count) / period + rng.random(), 1)
    sweep = turns.astype(int)
    style = rng.choice(["plain", "triangle", "keyed", "pulsed", "lora"], p=[0.2, 0.1, 0.15, 0.1, 0.45])
    if style == "lora":
        place = (place + (rng.random(sweep[-1] + 1) * (np.arange(sweep[-1] + 1) >= rng.choice([0, 8])))[sweep]) % 1
    direction = {"triangle": 1 - 2 * (sweep % 2), "keyed": rng.choice([-1, 1], sweep[-1] + 1)[sweep]}.get(style, 1)
    signal = _frequency_modulated((place - 0.5) * direction * width * rng.choice([-1, 1]))
    return signal * (sweep % rng.integers(2, 4) == 0) if style == "pulsed" else signal
