import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def test_data():
    """The folder of real recordings and RadioML frames, which cannot be distributed with the project."""
    if not os.environ.get("ABRNET_TEST_DATA"):
        pytest.skip("ABRNET_TEST_DATA is not set")
    return Path(os.environ["ABRNET_TEST_DATA"])
