"""The test radio has the faults that the tests on it count on."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from soapy_radio import Emitter

RATE = 1e6
# SoapySDR looks for drivers once in a process, so each use of the radio gets its own.
RECORD = """
import sys
from gnuradio import blocks, gr, soapy
radio = soapy.source("driver=rtlsdr", "fc32", 1, "", "", [""], [""])
radio.set_sample_rate(0, 1e6)
for frequency in sys.argv[2:]:
    radio.set_frequency(0, float(frequency))
    graph, sink = gr.top_block(), blocks.file_sink(8, sys.argv[1], True)
    graph.connect(radio, blocks.head(8, 200_000), sink)
    graph.run()
    sink.close()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "SoapySDR/modules" in line})
"""


def level_db(samples, offset):
    frequencies, density = signal.welch(samples, RATE, nperseg=500, detrend=False, return_onesided=False)
    return 10 * np.log10(density[np.argmin(np.abs(frequencies - offset))] / 1e-9)


def test_the_scene_stays_put_behind_a_receivers_faults(radio, tmp_path):
    radio([Emitter("QPSK", 433.2e6), Emitter("BPSK", 434.8e6, burst=0.05, period=0.1)], lag=0.05, overflow_every=0.15)
    done = subprocess.run(
        [sys.executable, "-c", RECORD, tmp_path / "heard", "433e6", "435e6"], capture_output=True, text=True, check=True
    )
    before, after = np.fromfile(tmp_path / "heard", np.complex64).reshape(2, -1)
    assert [level_db(before, offset) for offset in (200e3, -200e3)] == pytest.approx([20, 0], abs=1)
    assert level_db(before, 0) > 20
    assert level_db(before, 490e3) < -10
    assert level_db(after[:40_000], 200e3) == pytest.approx(20, abs=2)
    assert level_db(after[70_000:], 200e3) == pytest.approx(0, abs=1)
    assert level_db(after[70_000:], -200e3) == pytest.approx(17, abs=2)
    assert "sO" in done.stderr
    assert "SoapySDR/modules" not in done.stdout
