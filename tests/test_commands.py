"""One command goes to the radio and to the classifier, and means the same to both."""

import pmt
import pytest
from gnuradio import abrnet

from abrnet.errors import SettingError

TUNE = pmt.cons(pmt.from_double(434e6), pmt.from_double(2e6))
RETUNED = {"center_freq": 434e6}


@pytest.fixture(scope="module")
def block():
    return abrnet.classifier(sample_rate=1e6, center_freq=1e8, radio_channel=1)


def changes(block, message):
    before = block.settings
    block.handle_command(message if isinstance(message, pmt.pmt_base) else pmt.to_pmt(message))
    after = vars(block.settings)
    block.configure(**vars(before))
    return {name: value for name, value in after.items() if value != getattr(before, name)}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"freq": 434e6, "rate": 2e6}, RETUNED | {"sample_rate": 2e6}),
        ({"freq": 434e6, "lo_offset": 2e6}, RETUNED),
        ({"freq": 434e6, "bandwidth": 1.5e6}, RETUNED),
        ({"freq": 434e6, "bandwidth": 2e5}, RETUNED),
        ({"gain": 20, "bandwidth": 2e5}, {}),
        ({"gain": 20}, {}),
        ({"bandwidth": 2e5}, {"bandwidth": 2e5}),
        ({"freq": 434e6, "offset": 1e4, "bandwidth": 2e5}, RETUNED | {"offset": 1e4, "bandwidth": 2e5}),
        ({"freq": 434e6, "chan": 1}, RETUNED),
        ({"freq": 434e6, "chan": -1}, RETUNED),
        ({"freq": 434e6, "chan": 0}, {}),
        ({"freq": 434e6, "direction": "RX"}, RETUNED),
        ({"freq": 434e6, "direction": "TX"}, {}),
        ({"mtune": {"target_freq": 434e6, "rf_freq": 436e6}}, RETUNED),
        ({"lo_freq": 436e6, "dsp_freq": 2e6, "center_freq": 434e6}, RETUNED),
        (pmt.cons(pmt.intern("tune"), TUNE), RETUNED),
        (pmt.dict_add(pmt.make_dict(), pmt.intern("tune"), TUNE), RETUNED),
        (("freq", 434e6, 1), RETUNED),
        (("freq", 434e6, 0), {}),
    ],
    ids=str,
)
def test_a_radios_command(block, message, expected, caplog):
    assert changes(block, message) == expected
    assert not caplog.text


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"freq": 434e6, "offset": 9e6}, RETUNED),
        ({"tune": 434e6}, {}),
        ({"lo_freq": 434e6}, {}),
        ({"freq": 434e6, "chan": "A"}, {}),
    ],
    ids=str,
)
def test_a_bad_command_is_logged_and_changes_only_what_the_radio_obeys(block, message, expected, caplog):
    assert changes(block, message) == expected
    assert len(caplog.messages) == 1


def test_the_channel_is_checked():
    with pytest.raises(SettingError, match="radio_channel"):
        abrnet.classifier(radio_channel=-1)
