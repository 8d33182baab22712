"""`gnuradio.abrnet` imports its heavier blocks only when they are named."""

import subprocess
import sys


def test_a_block_is_a_class_however_it_was_first_imported():
    program = """
import sys
from gnuradio import abrnet
assert not {"sigmf", "scipy", "PyQt5"} & sys.modules.keys()
import gnuradio.abrnet.recorder
from gnuradio.abrnet import *
assert all(isinstance(block, type) for block in (abrnet.recorder, display, abrnet.annotation_sink, radioml_source))
assert "waterfall_display" in dir(abrnet) and not hasattr(abrnet, "absent")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
