import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def test_data():
    """The folder of real recordings and RadioML frames, which cannot be distributed with the project."""
    if not os.environ.get("ABRNET_TEST_DATA"):
        pytest.skip("ABRNET_TEST_DATA is not set")
    return Path(os.environ["ABRNET_TEST_DATA"])
