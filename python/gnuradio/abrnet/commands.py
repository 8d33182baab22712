# SPDX-License-Identifier: GPL-3.0-or-later
"""What a message on the classifier's `command` port asks for. The same message may also go to gr-soapy or gr-uhd."""

from dataclasses import fields
from typing import Any

import pmt

from abrnet.errors import SettingError
from abrnet.inference.settings import Settings

SETTINGS = frozenset(field.name for field in fields(Settings))
# What either radio obeys, apart from `bandwidth`, which is also ours.
RADIO_KEYS = frozenset(
    {
        *("chan", "freq", "rate", "gain", "antenna", "gpio"),
        *("tune", "mtune", "lo_offset", "lo_freq", "dsp_freq", "direction", "power", "time", "mboard", "tag"),
        *("pc_clock_resync", "gain_mode", "freq_corr", "dc_offset", "dc_offset_mode", "iq_bal", "iq_bal_mode"),
        *("master_clock_rate", "ref_clock_rate", "clock_src", "time_src", "hw_time", "reg", "regs", "setting"),
        *("gpio_dir", "i2c", "uart"),
    }
)
ALL_CHANNELS = -1  # gr-uhd's; both radios also take a command with no `chan` to be for all

Changes = dict[str, Any]


def read_command(message: pmt.pmt_base, radio_channel: int) -> tuple[Changes, Changes]:
    """Return the settings that follow from what the radio is told, and those that the message names itself."""
    command = _as_dictionary(message)
    if not command.keys() & (RADIO_KEYS | SETTINGS):
        raise SettingError(f"it names no setting: {list(command)}")
    channel = command.get("chan", ALL_CHANNELS)
    if type(channel) is not int:
        raise SettingError(f"chan must be a whole number, not {channel!r}")
    if channel not in (radio_channel, ALL_CHANNELS) or command.get("direction") == "TX":
        return {}, {}
    if command.keys() & RADIO_KEYS and "offset" not in command:
        command.pop("bandwidth", None)  # of the radio's analogue filter
    return _tuning(command), {key: value for key, value in command.items() if key in SETTINGS}


def _as_dictionary(message: pmt.pmt_base) -> Changes:
    command = pmt.to_python(pmt.car(message) if pmt.is_pdu(message) else message)
    if isinstance(command, tuple) and len(command) in (2, 3) and isinstance(command[0], str):
        return dict(zip((command[0], "chan"), command[1:], strict=False))  # gr-uhd also takes (key, value, chan)
    if not isinstance(command, dict):
        raise SettingError("it is not a dictionary or a (key . value) pair")
    return command


def _tuning(command: Changes) -> Changes:
    """The stream's centre is the frequency asked for, wherever the radio puts its oscillator."""
    changes = {"sample_rate": command["rate"]} if "rate" in command else {}
    if "freq" in command:
        changes["center_freq"] = command["freq"]
    elif "tune" in command:
        if not isinstance(command["tune"], tuple) or len(command["tune"]) != 2:
            raise SettingError(f"tune must be a pair of a frequency and an LO offset, not {command['tune']!r}")
        changes["center_freq"] = command["tune"][0]
    elif isinstance(command.get("mtune"), dict) and "target_freq" in command["mtune"]:
        changes["center_freq"] = command["mtune"]["target_freq"]
    elif command.keys() & {"mtune", "lo_freq", "dsp_freq"} and "center_freq" not in command:
        raise SettingError("where it tunes the radio depends on the device; add center_freq to it")
    return changes
