"""Work that is spread over processes."""

import os
import signal
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path

import pytest

from abrnet.errors import AbrnetError
from abrnet_cli import jobs

TWO = Namespace(jobs=2, cluster=None)
# Each job prints a line and then never ends. The output closes only when all of them have gone.
ENDLESS = """
from test_jobs import TWO, jobs, stay
list(jobs.in_order(stay, range(4), TWO))
"""


def stay(_):
    print(flush=True)
    time.sleep(1000)


def test_outcomes_come_in_order():
    assert list(jobs.in_order(abs, range(0, -50, -1), TWO)) == list(range(50))


def test_a_job_that_dies_is_one_clear_error():
    with pytest.raises(AbrnetError, match="fewer --jobs"):
        list(jobs.in_order(os._exit, [1, 1], TWO))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_job_outlives_its_command(stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], cwd=Path(__file__).parent, **pipes) as process:
        assert process.stdout.readline()
        process.send_signal(stop)
        process.communicate(timeout=60)
