"""A radio for the tests: a scene that is fixed in absolute frequency, behind a SoapySDR driver named `rtlsdr`.

The `radio` fixture puts a scene on the air. The transmitters are written apart from the training recipe.
"""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal

from scenes import noise

NOISE_DENSITY = 1e-9  # of full scale in each hertz, at a gain of 30 dB: three steps of the converter at 1 MS/s
OVERSAMPLING = 16  # the driver interpolates linearly, which then leaves images 60 dB down
PASSBAND = signal.firwin(31, 0.88, window=("kaiser", 4))  # flat to 0.4 of the rate, and 6 dB down at 0.44
LOOP_SYMBOLS = 4096  # after which a steady emitter repeats itself
CONSTELLATIONS = {
    "BPSK": [1, -1],
    "QPSK": [1, 1j, -1, -1j],
    "8PSK": np.exp(2j * np.pi * np.arange(8) / 8),
    "QAM16": [i + 1j * q for i in (-3, -1, 1, 3) for q in (-3, -1, 1, 3)],
}
LABELS = (*CONSTELLATIONS, "GFSK", "CPFSK", "OOK", "NBFM", "AM-DSB", "CW")


@dataclass(frozen=True)
class Emitter:
    label: str  # one of LABELS
    frequency: float
    symbol_rate: float = 20e3  # roughly the bandwidth; about 10e3 suits NBFM and AM-DSB
    snr_db: float = 20  # in a band as wide as the symbol rate
    burst: float = 0  # seconds on the air in each period; 0 is steady
    period: float = 0.25
    start: float = 0  # seconds into the period


def _filtered(values, response):
    """Round the loop, so that its end joins its start. Frequencies are in symbol rates."""
    return np.fft.ifft(np.fft.fft(values) * response(np.abs(np.fft.fftfreq(len(values))) * OVERSAMPLING))


def _frequency_modulated(deviation):
    return np.exp(2j * np.pi * np.cumsum(deviation.real) / OVERSAMPLING)


def _waveform(label, symbols, rng):
    if label in CONSTELLATIONS:
        impulses = np.zeros(symbols * OVERSAMPLING, complex)
        impulses[::OVERSAMPLING] = rng.choice(CONSTELLATIONS[label], symbols)
        return _filtered(impulses, lambda f: np.cos(np.pi / 2 * np.clip((f - 0.325) / 0.35, 0, 1)))
    bits = rng.permutation(np.resize([-1.0, 1.0], symbols)).repeat(OVERSAMPLING)
    audio = _filtered(rng.normal(size=len(bits)), lambda f: (f > 0.03) & (f < 0.3)).real
    audio /= 3 * audio.std()
    return {
        "GFSK": lambda: _frequency_modulated(0.35 * _filtered(bits, lambda f: 2 ** (-2 * f**2))),
        "CPFSK": lambda: _frequency_modulated(0.5 * bits),
        "OOK": lambda: _filtered(bits + 1, lambda f: 2 ** (-(f**2) / 2)),
        "NBFM": lambda: _frequency_modulated(0.6 * audio),
        "AM-DSB": lambda: 1 + 0.8 * audio,
        "CW": lambda: np.ones(len(bits)),
    }[label]()


def _arrays(emitter, rng):
    symbols = round(emitter.burst * emitter.symbol_rate) or LOOP_SYMBOLS
    samples = _waveform(emitter.label, symbols, rng)
    power = NOISE_DENSITY * emitter.symbol_rate * 10 ** (emitter.snr_db / 10)
    samples = samples * np.sqrt(power / np.mean(np.abs(samples) ** 2))
    if emitter.burst:
        samples = samples * signal.windows.tukey(len(samples), 2 / symbols)
    period = emitter.period if emitter.burst else symbols / emitter.symbol_rate
    timing = [emitter.frequency, emitter.symbol_rate * OVERSAMPLING, period, emitter.start % period]
    return np.array(timing, np.float64), np.append(samples, samples[0]).astype(np.complex64)


def write_scene(path, emitters, lag=0.02, overflow_every=0.0, dc=0.02, crystal_ppm=0.0, speed=1.0, seed=0):
    """The old tuning is heard for `lag` seconds after a retune. An overflow loses 20 ms. `speed` is of real time."""
    rng = np.random.default_rng(seed)
    faults = np.array([lag, overflow_every, dc, crystal_ppm, speed], np.float64)
    arrays = [faults, PASSBAND.astype(np.float32), noise(1 << 20, seed) * np.float32(NOISE_DENSITY**0.5)]
    arrays += [array for emitter in emitters for array in _arrays(emitter, rng)]
    Path(path).write_bytes(b"".join(np.uint64(array.nbytes).tobytes() + array.tobytes() for array in arrays))


def build_driver(folder):
    """Return the environment in which SoapySDR finds this driver, and none that would probe USB or the network."""
    library = subprocess.check_output(["pkg-config", "--cflags", "--libs", "SoapySDR"], text=True).split()
    options = ["-std=c++17", "-O3", "-fcx-limited-range", "-shared", "-fPIC", "-o", Path(folder, "radio.so")]
    subprocess.run([os.environ.get("CXX", "c++"), *options, Path(__file__).with_suffix(".cc"), *library], check=True)
    return {"SOAPY_SDR_ROOT": str(folder), "SOAPY_SDR_PLUGIN_PATH": str(folder)}
