import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

import soapy_radio

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and under nohup a hang-up; and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# SoapySDR's real drivers probe USB and the network. With no folder to search, it loads none of them.
os.environ.update(SOAPY_SDR_ROOT=os.devnull, SOAPY_SDR_PLUGIN_PATH="")


@pytest.fixture(scope="session")
def test_data():
    """The folder of real recordings and RadioML frames, which cannot be distributed with the project."""
    if not os.environ.get("ABRNET_TEST_DATA"):
        pytest.skip("ABRNET_TEST_DATA is not set")
    return Path(os.environ["ABRNET_TEST_DATA"])


@pytest.fixture(scope="session")
def soapy_driver(tmp_path_factory):
    return soapy_radio.build_driver(tmp_path_factory.mktemp("soapy"))


@pytest.fixture
def radio(soapy_driver, tmp_path, monkeypatch):
    """The test radio's driver, for this test and its children. `radio(emitters, **faults)` plugs the radio in."""
    for name, value in soapy_driver.items():
        monkeypatch.setenv(name, value)

    def plug_in(emitters, **faults):
        soapy_radio.write_scene(tmp_path / "scene", emitters, **faults)
        monkeypatch.setenv("ABRNET_TEST_SCENE", str(tmp_path / "scene"))

    return plug_in
