import numpy as np
import pytest

from abrnet.errors import SettingError
from abrnet.inference.settings import Settings


@pytest.mark.parametrize(
    "changes",
    [
        {"sample_rate": -1},
        {"sample_rate": float("nan")},
        {"sample_rate": "1e6"},
        {"center_freq": None},
        {"center_freq": 10**400},
        {"bandwidth": 0},
        {"bandwidth": 2e6, "sample_rate": 1e6},
        {"offset": -6e5, "sample_rate": 1e6},
        {"max_signals": 0},
        {"mc_samples": 2.5},
        {"mc_samples": True},
        {"seed": -1},
        {"threads": 0},
        {"device": "gpu"},
        {"min_confidence": 1.5},
        {"ignore": [1, 2]},
        {"ignore": [(2, 1)]},
        {"ignore": [(-1e4, 1e4), (433.9e6, 434e6)], "sample_rate": 1e6},
        {"report_interval": 0},
        {"hang_time": -1},
        {"sample_rat": 1e6},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_a_bad_setting_is_named(changes):
    with pytest.raises(SettingError, match=next(iter(changes))):
        Settings().changed(**changes)


def test_numbers_become_plain_python():
    settings = Settings(sample_rate=np.float32(1e6), mc_samples=20.0, ignore=np.array([[-2, 3]]))
    assert repr((settings.sample_rate, settings.mc_samples, settings.ignore)) == "(1000000.0, 20, ((-2.0, 3.0),))"


def test_an_offset_in_hertz_waits_for_a_rate():
    settings = Settings(offset=25e3)
    settings.changed(sample_rate=1e6).check_tuning()
    with pytest.raises(SettingError, match="no sample rate is known"):
        settings.check_tuning()


def test_frequencies_given_to_ignore_are_refused_with_their_offsets():
    with pytest.raises(SettingError, match="give -100000 to 200000"):
        Settings(sample_rate=1e6, center_freq=434e6, ignore=[(433.9e6, 434.2e6)])
    Settings(sample_rate=1e6, ignore=[(4e5, np.inf)])


@pytest.mark.parametrize("name", ["report_interval", "hang_time", "settling_time"])
def test_a_time_needs_a_rate(name):
    with pytest.raises(SettingError, match=f"{name} .* needs a sample rate"):
        Settings(**{name: 0.3}).check_tuning()
    Settings(settling_time=0).check_tuning()


def test_a_model_that_does_not_search_refuses_a_band():
    Settings(max_signals=64, settling_time=0, min_confidence=0.5).check_every_window()
    with pytest.raises(SettingError, match="ignore needs a field model"):
        Settings(ignore=[(0.1, 0.2)]).check_every_window()


@pytest.mark.filterwarnings("error")
def test_a_float32_is_taken_quietly_unless_it_is_infinite():
    assert Settings(center_freq=np.float32(1e6)).center_freq == 1e6
    with pytest.raises(SettingError, match="finite"):
        Settings(center_freq=np.float32("inf"))
