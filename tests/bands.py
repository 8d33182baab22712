"""A band on which to put transmitters, and a check that each comes out as one transmission."""

from functools import cache

import numpy as np
from scipy import ndimage, signal

from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from scenes import at_snr, noise


@cache
def shared_stream():
    return StreamClassifier()


def listen(samples, rate=1e6, ports=("signals",), size=None, **settings):
    """The results of a new stream, pushed in buffers of `size`."""
    stream = shared_stream()
    stream.ports = ports
    stream.restart()
    stream.apply(type(stream.settings)().changed(sample_rate=rate, **settings))
    size = size or len(samples)
    batches = [batch for start in range(0, len(samples), size) for batch in stream.push(samples[start : start + size])]
    return as_dicts(batches + stream.flush())


def ends(samples, rate=1e6, **settings):
    return [result for result in listen(samples, rate, **settings) if result["event"] == "end"]


def linear(count, per_symbol, seed=0, order=4):
    """PSK with root-raised-cosine pulses of roll-off 0.35, made at 4 samples a symbol and then resampled."""
    symbols = -(-count // per_symbol)
    impulses = np.zeros(4 * symbols, complex)
    impulses[::4] = np.exp(2j * np.pi * np.random.default_rng(seed).integers(order, size=symbols) / order)
    slope = np.clip((np.abs(np.fft.fftfreq(len(impulses))) * 4 - 0.325) / 0.35, 0, 1)
    spectrum = (np.fft.fft(impulses) * np.cos(np.pi / 2 * slope)).astype(np.complex64)
    return signal.resample(spectrum, symbols * per_symbol, domain="freq")[:count]


def swept(frequencies):
    return np.exp(2j * np.pi * np.cumsum(frequencies))


def fsk(count, per_symbol, index, seed=0, tones=2, smooth=0.3):
    """`index` is the distance between neighbouring tones over the symbol rate."""
    levels = np.random.default_rng(seed).integers(tones, size=count // per_symbol + 1) - (tones - 1) / 2
    keyed = ndimage.uniform_filter1d(levels.repeat(per_symbol)[:count], max(int(smooth * per_symbol), 1))
    return swept(keyed * index / per_symbol)


def lora(spreading, width, symbols=24, seed=0):
    sweep = np.arange(length := round(2**spreading / width)) / length
    shifts = [0] * 8 + list(np.random.default_rng(seed).random(symbols - 8))
    return swept(width * (np.concatenate([(sweep + shift) % 1 for shift in shifts]) - 0.5))


def pulses(slot, seed=0, bits=36, repeats=3):
    """A remote's message, sent a few times: equal pulses, with gaps of four or eight slots and sixteen at the end."""
    gaps = [*(4 + 4 * np.random.default_rng(seed).integers(2, size=bits)), 16] * repeats
    return np.trim_zeros(np.concatenate([[1] + [0] * gap for gap in gaps])).repeat(slot).astype(complex)


def speech(count, top, seed=0):
    """Noise up to `top`, in syllables and phrases, with pauses between them of up to 1,200 of its cycles."""
    rng = np.random.default_rng(seed)
    sound = signal.sosfilt(signal.butter(4, [top / 5, 2 * top], "bandpass", output="sos"), rng.normal(size=count))
    sound = signal.lfilter([1], [1, -np.exp(-top)], sound) * (1.2 + np.sin(top / 100 * np.arange(count)))
    lengths = (rng.uniform([1500, 400], [4000, 1200], (count // int(1900 / top) + 1, 2)) / top).astype(int).ravel()
    is_spoken = np.resize([1, 0], len(lengths)).repeat(lengths)[:count]
    is_spoken[-int(1000 / top) :] = 1
    return np.clip(sound / (3 * sound.std()), -1, 1) * is_spoken


class Air:
    """Noise of unit power. Frequencies are fractions of the rate."""

    def __init__(self, count, rate=1e6, seed=0):
        self.samples, self.rate, self.sent = noise(count, seed), rate, []

    def add(self, samples, offset, width, snr_db=20, start=0):
        turns = offset * np.arange(len(samples))
        self.samples[start : start + len(samples)] += at_snr(samples, width, snr_db) * np.exp(2j * np.pi * turns)
        self.sent.append((start, start + len(samples), offset, width))
        return self

    def check(self, families=None, **settings):
        """Assert that each transmission is found once, in its place, and that nothing else is."""
        found = ends(self.samples, self.rate, **settings)
        told = [
            (r["label"], r["sample_start"], r["sample_count"], r["offset"] / self.rate, r["bandwidth"] / self.rate)
            for r in found
        ]
        assert len(found) == len(self.sent), told
        for start, stop, offset, width in self.sent:
            slack = 0.1 * (stop - start)
            assert any(
                abs(first - start) < slack
                and abs(first + count - stop) < slack
                and abs(centre - offset) < width / 2
                and found_width < 3 * width
                for _, first, count, centre, found_width in told
            ), ((start, stop, offset), told)
        assert families is None or {result.get("family") for result in found} <= set(families), told
        return found
