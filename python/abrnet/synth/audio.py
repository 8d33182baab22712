"""Audio of unit power, for the analogue classes. `top` is its highest frequency, as a fraction of the rate."""

import numpy as np
from scipy import fft

from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass, normalised, resampled, wander

OVERSAMPLING = 2.4


def speech(rng: Generator, count: int, rate: float) -> Signal:
    """Syllables of a gliding glottal pulse or of hiss, each through its own formants. `rate` is in Hz."""
    pitch = log_uniform(rng, 85, 260) * np.exp(0.12 * wander(rng, count, count / rate * 6))
    cycles = np.cumsum(pitch / rate)
    voiced = np.diff(np.floor(cycles), prepend=0) * np.sqrt(rate / pitch)
    tilt, pauses = rng.uniform(0, 1.2), rng.uniform(0, 0.3)
    audio, start = np.zeros(count, np.float32), -int(rng.uniform(0, 0.05) * rate)
    while start < count:
        length = fft.next_fast_len(int(rate * rng.uniform(0.08, 0.3)))
        place = np.arange(start, start + length)
        hiss = happens(rng, 0.15)
        source = rng.standard_normal(length) * (0.4 if hiss else 0.08) + (0 if hiss else voiced[place % count])
        hertz = fft.rfftfreq(length, 1 / rate)[:, None]
        formants = rng.uniform([280, 900, 2200], [850, 2200, 3200])
        response = (1 / (1 + 1j * (hertz - formants) / rng.uniform(60, 200, 3))) @ (formants / 500) ** (hiss - tilt)
        syllable = fft.irfft(fft.rfft(source) * response, length) * np.hanning(length) ** 0.6 * rng.lognormal(0, 0.4)
        heard = (place >= 0) & (place < count)
        audio[place[heard]] += syllable[heard]
        start += int(0.8 * length + rate * happens(rng, pauses) * rng.uniform(0.1, 0.5))
    return audio


def music(rng: Generator, count: int, rate: float) -> Signal:
    """Swelling notes with harmonics, over a bed of pink noise."""
    time = np.arange(count, dtype=np.float32) / np.float32(rate)
    audio = normalised(filtered(rng.standard_normal(count), lambda f: (np.abs(f) * rate + 100) ** -0.6))
    audio *= log_uniform(rng, 0.1, 2) * np.exp(0.5 * wander(rng, count, time[-1] * 8))
    for _ in range(rng.integers(2, 6)):
        note, swell = log_uniform(rng, 60, 1500), np.abs(wander(rng, count, time[-1] * 5))
        for harmonic in range(1, min(5, int(rate / 2 / note))):
            audio += swell * rng.random() / harmonic * np.sin(2 * np.pi * (note * harmonic * time + rng.random()))
    return audio


def tones(rng: Generator, count: int, rate: float) -> Signal:
    """Test tones, or one that hops between two pitches as packet radio's does."""
    pitches = [log_uniform(rng, 0.012, 1 / OVERSAMPLING) for _ in range(rng.choice([1, 1, 2, 3]))]
    if happens(rng, 0.2):
        hops = rng.integers(2, size=count)[(np.arange(count) * 1200 / rate).astype(int)]
        return np.sin(2 * np.pi * np.cumsum(1200 + 1000 * hops) / rate)
    return np.sum([rng.uniform(0.4, 1) * np.sin(2 * np.pi * (p * np.arange(count) + rng.random())) for p in pitches], 0)


def hiss(rng: Generator, count: int, rate: float) -> Signal:
    return rng.standard_normal(count)


SOURCES = {"speech": speech, "music": music, "tones": tones, "hiss": hiss}


def audio(rng: Generator, count: int, top: float, top_hertz: float, **shares: float) -> Signal:
    """One of the sources, chosen by the shares given for their names."""
    name = rng.choice(list(shares), p=np.array(list(shares.values())) / sum(shares.values()))
    # A little more than is needed, since the filters wrap around.
    length = fft.next_fast_len(int(count * top * OVERSAMPLING) + 64)
    sound = SOURCES[name](rng, length, top_hertz * OVERSAMPLING)
    lowest = {"speech": rng.uniform(100, 350), "music": 40}.get(name, 1e-3) / (top_hertz * OVERSAMPLING)
    slope = rng.uniform(0.02, 0.15)
    sound = filtered(sound, lambda f: low_pass(f, 1 / OVERSAMPLING, slope) * (1 - low_pass(f, lowest, 0.5)))
    sound = normalised(sound)
    if name in ("speech", "music") and happens(rng, 0.5):  # a broadcaster's or operator's compressor
        squeezed = np.tanh(sound * rng.uniform(0.5, 2))
        sound = filtered(squeezed, lambda f: low_pass(f, 1 / OVERSAMPLING, slope))
    return normalised(resampled(sound, fft.next_fast_len(int(length / top / OVERSAMPLING)))[:count])
