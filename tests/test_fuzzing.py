import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_damaged_files_are_read_whole_or_refused_in_one_line():
    command = [sys.executable, Path(__file__).with_name("fuzz_readers.py"), "--cases", "12"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
