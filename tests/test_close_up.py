import numpy as np
import pytest

from abrnet_cli.close_up import MOST_SAMPLES, CloseUp
from keyed_signals import PER_SYMBOL, fsk, psk_symbols, pulses

RATES = {"sample_rate": 1e5, "input_sample_rate": 1e6, "symbol_rate": 1e5 / PER_SYMBOL, "bandwidth": 8e3}


def drawn(samples, **keys):
    """The first curve of each panel that has one, by the first word of its title."""
    close_up = CloseUp()
    for part in np.array_split(samples.astype(np.complex64), 3):
        close_up.add(keys, part)
    return {axes.get_title().split(",")[0]: axes.lines[-1] for axes in close_up.figure().axes if axes.lines}


def test_psk_shows_its_constellation():
    samples = pulses(psk_symbols(4, 500, np.random.default_rng(0)), 0.35)
    curves = drawn(samples, label="QPSK", family="PSK", **RATES)
    assert set(curves) == {"Spectrum", "Envelope", "Constellation"}
    assert np.abs(curves["Constellation"].get_xydata()) == pytest.approx(0.707, abs=0.1)


def test_fsk_shows_its_frequency_in_hertz():
    curves = drawn(fsk(np.tile([1.0, 1, -1], 100), 0.5), label="CPFSK", family="FSK", deviation=3125.0, **RATES)
    assert set(curves) == {"Spectrum", "Frequency"}
    assert np.nanpercentile(curves["Frequency"].get_ydata(), [10, 90]) == pytest.approx([-3125, 3125], rel=0.01)


@pytest.mark.parametrize("length", [3, 2 * MOST_SAMPLES])
def test_anything_can_be_drawn_without_a_rate_or_a_family(tmp_path, length):
    close_up = CloseUp()
    close_up.add({"label": "$un^known", "sample_rate": 0.1, "offset": 0.2}, np.ones(length, np.complex64))
    close_up.save(tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
