"""Measuring, tuning and describing extracts whose place, power and symbols are known."""

from dataclasses import replace

import numpy as np
import pytest

from abrnet.dsp.oscillator import tone
from abrnet.errors import AbrnetError
from abrnet.recognise.band import measure_band
from abrnet.recognise.features import GROUPS, measure, names
from abrnet.recognise.features.constellation import recover_symbols
from abrnet.recognise.front_end import LATEST, FrontEnd
from abrnet.recognise.observation import observe
from abrnet.recognise.tuner import tune
from abrnet.signals.extract import Extract
from abrnet.synth import digital
from abrnet.synth.shapes import CONSTELLATIONS, white_noise
from scenes import noise, qpsk, remote_control, shifted


def extract_of(samples, centre, width):
    return Extract(samples.astype(np.complex64), 0, len(samples), 1, centre, width, (-0.5, 0.5), (), 1, 1, 0, False)


def observed(samples, centre, width):
    extract = extract_of(samples, centre, width)
    return observe(extract, measure_band(extract), LATEST)


@pytest.mark.parametrize("samples_per_symbol", [3, 8, 50])
@pytest.mark.parametrize(("offset", "looseness"), [(0, 1.1), (-0.13, 2), (0.49, 1.5)])
def test_a_band_is_measured_again_inside_a_loose_box(samples_per_symbol, offset, looseness):
    width = 1.17 / samples_per_symbol  # holds 99% of a root-raised cosine of roll-off 0.35
    samples = qpsk(40_000, samples_per_symbol, offset, snr_db=15) + noise(40_000)
    band = measure_band(extract_of(samples, offset + 0.04 * width, looseness * width))
    assert band.centre == pytest.approx(-0.04 * width, abs=0.03 * width)
    assert band.width == pytest.approx(width, rel=0.1)
    assert 10 * np.log10(band.power / band.noise) == pytest.approx(15, abs=0.6)


@pytest.mark.parametrize("width", [0.002, 0.05, 0.4])
def test_the_tuner_keeps_a_tone_in_its_place_and_rejects_one_outside(width):
    samples = shifted(np.ones(2**18), 0.1 + width / 4) + shifted(np.ones(2**18), 0.1 - min(0.45, 3 * width))
    extract = extract_of(samples, 0.1, width)
    tuned = tune(extract, replace(measure_band(extract), centre=0, width=width), FrontEnd()).samples[64:-64]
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


@pytest.mark.parametrize(("label", "levels"), [("PAM4", 4), ("QAM16", 4), ("QAM64", 8)])
def test_the_blind_receiver_leaves_gaps_between_the_levels(label, levels):
    rng = np.random.default_rng(0)
    sent = digital.shaped(rng.choice(CONSTELLATIONS[label], 5000), 30_001, digital.nyquist_pulse(0.3))
    signal = observed(shifted(sent * 30 / sent.std(), 0.07) + noise(len(sent)), 0.07, 0.25).signal
    histogram = GROUPS["symbols"](signal)["axes"]
    assert np.sum(np.diff((histogram > 0.8).astype(int), prepend=0) > 0) == levels // 2  # folded about zero


def test_a_slow_view_shows_pulses_that_outlast_a_window():
    packet = remote_control(200, 0.1, 30)
    observation = observed(packet + noise(len(packet)), 0.1, 0.2)
    assert len(observation.windows) == sum(observation.counts) <= 32
    amplitude = observation.windows[-1].real
    assert np.mean((amplitude < 0.2 * amplitude.max()) | (amplitude > 0.7 * amplitude.max())) > 0.5
    assert 0.2 < np.mean(amplitude > 0.5 * amplitude.max()) < 0.8


@pytest.mark.parametrize(
    "samples",
    [np.zeros(500), np.ones(500), noise(1), noise(40), np.arange(3000) == 9, 1e9 * noise(9000), 1e-9 * noise(9000)],
    ids=["silence", "DC", "one sample", "short", "a click", "huge", "tiny"],
)
@pytest.mark.parametrize("width", [0.01, 0.9])
def test_every_feature_has_one_name_and_a_value_whatever_the_signal(samples, width):
    observation = observed(samples, 0, width)
    listed = names(observation.signal, GROUPS)
    assert listed == names(observed(noise(4000), 0.2, 0.1).signal, GROUPS)
    assert len(set(listed)) == len(measure(observation.signal, GROUPS))
    assert np.abs(measure(observation.signal, GROUPS)).max() < 100
    assert np.isfinite(observation.windows).all()


@pytest.mark.parametrize("listed", [{"version": 4}, {"version": 2, "groups": ["yet to come"]}])
def test_a_newer_front_end_is_refused(listed):
    with pytest.raises(AbrnetError, match="newer gr-abrnet"):
        FrontEnd.listed(listed)


@pytest.mark.parametrize("count", [1, 128, 129, 100_000])
def test_a_tone_keeps_its_phase_to_the_last_sample(count):
    exact = np.exp(2j * np.pi * (0.3 - 0.123456 * np.arange(count)))
    np.testing.assert_allclose(tone(-0.123456, count, 0.3), exact, atol=1e-6)
