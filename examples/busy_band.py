"""Save ten seconds of a generated busy band, to try the commands on with no radio.

python examples/busy_band.py band.sigmf-meta
"""

import sys

import sigmf

from abrnet.synth.busy_band import CENTER_FREQ, SAMPLE_RATE, busy_band

if len(sys.argv) != 2:
    sys.exit(__doc__)
recording = sigmf.fromarray(busy_band())
recording.set_global_field("core:sample_rate", SAMPLE_RATE)
recording.add_capture(0, {"core:frequency": CENTER_FREQ})
recording.tofile(sys.argv[1])
