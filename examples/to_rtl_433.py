"""Hand extracts to rtl_433, at the rate and level that it expects. Options for rtl_433 follow `--`.

python to_rtl_433.py extracts/*.sigmf-meta -- -F json
"""

import subprocess
import sys

import numpy as np
import sigmf
from scipy import signal

LEAST_RATE = 250e3  # Hz, for which rtl_433's decoders are made
LEAD_IN = 4096  # samples, from which rtl_433 learns the noise before it listens
QUIET = 64  # of an extract's first samples, which come before its burst

cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
for path in sys.argv[1:cut]:
    extract = sigmf.fromfile(path)
    samples, rate = extract.read_samples(), extract.get_global_field("core:sample_rate")
    factor = int(np.ceil(LEAST_RATE / rate))
    quiet = np.resize(samples[:QUIET], LEAD_IN // factor)
    samples = signal.resample_poly(np.concatenate([quiet, samples, quiet]), factor, 1)
    samples = (0.9 * samples / np.abs(samples).max()).astype(np.complex64)
    # Through a pipe, since rtl_433 takes words in a file's name, such as "ook", for its format.
    command = ["rtl_433", "-s", str(round(rate * factor)), "-r", "cf32:-", *sys.argv[cut + 1 :]]
    subprocess.run(command, input=samples.tobytes(), check=True)
