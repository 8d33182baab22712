"""A radio for the tests: a scene that is fixed in absolute frequency, behind a SoapySDR driver named `rtlsdr`.

The `radio` fixture puts a scene on the air.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
from scipy import signal

from abrnet.synth.busy_band import Emitter as Emitter
from abrnet.synth.busy_band import waveform
from scenes import noise

NOISE_DENSITY = 1e-9  # of full scale in each hertz, at a gain of 30 dB: three steps of the converter at 1 MS/s
OVERSAMPLING = 16  # the driver interpolates linearly, which then leaves images 60 dB down
PASSBAND = signal.firwin(31, 0.88, window=("kaiser", 4))  # flat to 0.4 of the rate, and 6 dB down at 0.44


def _arrays(emitter, rng):
    samples = waveform(emitter, OVERSAMPLING, NOISE_DENSITY, rng)
    period = emitter.period if emitter.burst else len(samples) / OVERSAMPLING / emitter.symbol_rate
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
