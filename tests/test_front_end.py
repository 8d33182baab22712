"""Finding, cutting and tuning signals whose place and power are known."""

import numpy as np
import pytest
from abrnet.dsp.bands import Search
from abrnet.dsp.segments import MAX_BURSTS, Hang, Segment, split
from abrnet.dsp.symbols import recover_symbols
from abrnet.dsp.tuner import FrontEnd, tune

from abrnet.errors import AbrnetError
from abrnet.synth import digital
from abrnet.synth.filters import filtered, low_pass
from abrnet.synth.shapes import CONSTELLATIONS, white_noise
from scenes import noise, qpsk, shifted


def bands_of(samples, **search):
    return Segment.of(samples, Search(**search)).bands


def snr_db(band):
    return 10 * np.log10(band.power / band.noise)


@pytest.mark.parametrize("samples_per_symbol", [2, 3, 8, 50, 1000])
@pytest.mark.parametrize("offset", [0, -0.13, 0.49])
def test_a_band_is_measured_at_any_width_and_offset(samples_per_symbol, offset):
    count = max(40_000, 400 * samples_per_symbol)
    band = bands_of(qpsk(count, samples_per_symbol, offset, snr_db=15) + noise(count))[0]
    width = 1.17 / samples_per_symbol  # holds 99% of a root-raised cosine of roll-off 0.35
    assert abs((band.centre - offset + 0.5) % 1 - 0.5) < 0.05 * width
    assert band.width == pytest.approx(width, rel=0.15)
    assert snr_db(band) == pytest.approx(15, abs=1)


def test_a_dc_spike_a_spur_and_a_shaped_floor_do_not_hide_a_weaker_signal():
    floor = filtered(noise(60_000), lambda f: (1 + 0.8 * f) * low_pass(f, 0.42))
    spur = 0.1 * shifted(np.ones(60_000), -0.3)
    band = bands_of(qpsk(60_000, 40, 0.2, snr_db=12) + floor + spur + 30)[0]
    assert band.centre == pytest.approx(0.2, abs=0.002)


def test_bands_come_in_order_of_power_and_close_neighbours_stay_apart():
    samples = noise(60_000) + sum(qpsk(60_000, 20, o, s, seed=s) for o, s in [(0.1, 20), (0.18, 30), (-0.3, 10)])
    found = [band.centre for band in bands_of(samples, signals=3) if not band.is_plateau]
    assert found[:3] == pytest.approx([0.18, 0.1, -0.3], abs=0.003)


def test_far_apart_fsk_tones_are_one_band():
    tones = np.random.default_rng(0).choice([-0.05, 0.15], 400).repeat(200)
    band = bands_of(2 * np.exp(2j * np.pi * np.cumsum(tones)) + noise(80_000))[0]
    assert (band.centre, band.width) == pytest.approx((0.05, 0.21), abs=0.015)


def test_a_named_band_wins_and_an_ignored_one_is_passed_over():
    samples = noise(60_000) + qpsk(60_000, 20, 0.2, 30) + qpsk(60_000, 20, -0.1, 12, seed=1)
    for search in ({"offset": -0.1, "bandwidth": 0.08}, {"offset": -0.11}, {"ignore": ((0.15, 0.25),)}):
        assert bands_of(samples, **search)[0].centre == pytest.approx(-0.1, abs=0.003)


@pytest.mark.parametrize("samples_per_symbol", [2, 10, 300])
def test_a_burst_of_100_symbols_is_cut_out_of_silence(samples_per_symbol):
    samples, length = noise(400_000), 100 * samples_per_symbol
    samples[150_001 : 150_001 + length] += qpsk(length, samples_per_symbol, 0.1, snr_db=12)
    [burst] = [part for part in split(Segment.of(samples, Search()), Hang()) if part.hang]
    assert burst.start <= 150_001 and burst.stop >= 150_001 + length
    assert len(burst.samples) < 1.2 * length + 600


def test_very_many_bursts_make_a_bounded_number_of_parts():
    gate = np.arange(400_000) % 2000 < 800
    parts = split(Segment.of(qpsk(400_000, 4, 0, 20) * gate + noise(400_000), Search()), Hang())
    assert len(parts) <= 2 * MAX_BURSTS + 1
    assert [part.start for part in parts] == [0] + [part.stop for part in parts[:-1]]


@pytest.mark.parametrize("width", [0.002, 0.05, 0.4])
def test_the_tuner_keeps_a_tone_in_its_place_and_rejects_one_outside(width):
    samples = shifted(np.ones(2**18), 0.1 + width / 4) + shifted(np.ones(2**18), 0.1 - min(0.55, 3 * width))
    segment = Segment.of(samples, Search())
    band = type(segment.bands[0])(centre=0.1, width=width, power=1, noise=1)
    tuned = tune(segment, band, FrontEnd())[64:-64]
    assert np.abs(tuned) == pytest.approx(1, abs=0.05)
    assert np.angle(np.vdot(tuned[:-1], tuned[1:])) / (2 * np.pi) == pytest.approx(FrontEnd().occupancy / 4, rel=0.03)


def test_a_constellation_is_recovered_through_an_echo_and_a_carrier_offset():
    rng = np.random.default_rng(0)
    sent = digital.shaped(rng.choice(CONSTELLATIONS["QAM16"], 3000), 8100, digital.nyquist_pulse(0.25)) / 10**0.5
    heard = shifted(sent + 0.2j * np.roll(sent, 1), 0.003) + 0.02 * white_noise(rng, 8100)
    symbols, rate, _ = recover_symbols(np.fft.fft(heard).astype(np.complex64), 8100, 0.42)
    assert rate == pytest.approx(3000 / 8100, rel=1e-4)
    errors = np.abs(symbols[:, None] * 10**0.5 - CONSTELLATIONS["QAM16"]).min(axis=1)
    assert np.sqrt(np.mean(errors**2)) < 0.4  # points are 2 apart, so chance gives 0.8


def test_a_newer_front_end_is_refused():
    with pytest.raises(AbrnetError, match="newer gr-abrnet"):
        FrontEnd(version=2)
