"""Fades, sparks, a gain control and near neighbours neither cut a transmission up nor hide it."""

import numpy as np
import pytest
from scipy import signal

from abrnet.recognise.band import measure_band
from abrnet.signals.extract import Extract
from bands import Air, ends, fsk, linear, speech, swept
from scenes import noise, shifted


def under_gain_control(air, memory):
    """The gain holds the power over about the last `memory` samples constant."""
    power = signal.lfilter([1 / memory], [1, 1 / memory - 1], np.abs(air.samples) ** 2, zi=[1])[0]
    air.samples = (air.samples / np.sqrt(power)).astype(np.complex64)
    return air


@pytest.mark.parametrize("period", [90_000, 250_000])
def test_a_signal_that_fades_through_nulls_is_one_transmission(period):
    count = 4 * period
    two_paths = np.cos(np.pi * np.arange(count) / period)
    Air(count).add(linear(count, 30) * two_paths, -0.15, 0.045, 28).check(["PSK"])


def test_a_pause_as_long_as_such_a_fade_parts_two_transmissions():
    air = Air(500_000).add(linear(200_000, 30), -0.15, 0.045, 28, 20_000)
    air.add(linear(200_000, 30, 1), -0.15, 0.045, 28, 225_000).check(["PSK"])


@pytest.mark.parametrize("weaker_db", [15, 17, 19])
def test_a_weaker_station_in_the_next_time_slot_is_no_fade(weaker_db):
    air = Air(600_000)
    for slot in range(24):
        air.add(linear(20_000, 30, slot), -0.15, 0.045, 35 - slot % 2 * weaker_db, 6000 + 24_000 * slot)
    air.check(["PSK"])


@pytest.mark.parametrize(("memory", "length"), [(500, 40_000), (500, 170_000), (6000, 110_000)])
def test_bursts_that_turn_the_receivers_gain_down(memory, length):
    air = Air(900_000)
    for start in 90_000, 380_000, 660_000:
        air.add(fsk(length, 60, 0.7, start), -0.25, 0.025, 38, start)
    under_gain_control(air, memory).check(["FSK"])


@pytest.mark.parametrize("seed", range(8))
def test_such_bursts_wherever_they_fall_in_a_step(seed):
    air, rng = Air(900_000, seed=seed), np.random.default_rng(seed)
    for start in np.array([90_000, 380_000, 660_000]) + rng.integers(65_536, size=3):
        air.add(fsk(rng.integers(20_000, 150_000), 60, 0.7, seed), -0.25, 0.025, rng.uniform(25, 45), start)
    under_gain_control(air, rng.uniform(300, 9000)).check(["FSK"])


def test_a_long_transmission_ends_when_the_gain_comes_back():
    air = Air(1_500_000).add(fsk(1_000_000, 60, 0.7), -0.25, 0.025, 38)
    under_gain_control(air, 100).check(["FSK"])


def test_a_gain_that_is_turned_down_for_good_hides_no_weak_signal():
    air = Air(900_000).add(linear(900_000, 30), 0.3, 0.045, 40).add(fsk(60_000, 60, 0.7), -0.1, 0.025, 14, 600_000)
    air.samples[300_000:] *= 0.3
    assert [result["family"] for result in ends(air.samples) if result["offset"] < 0] == ["FSK"]


@pytest.mark.parametrize("seed", range(4))
def test_sparks_do_not_swallow_a_signal(seed):
    air = Air(500_000, seed=seed).add(linear(500_000, 36, seed), -0.3, 0.0375, 23)
    air.samples[1000 + 200 * seed :: 9000] += 70 * noise(len(air.samples[1000 + 200 * seed :: 9000]), seed)
    air.check(["PSK"])


def test_a_narrow_signal_opposite_a_wide_one_is_not_its_image():
    Air(800_000).add(linear(800_000, 5), 0.25, 0.27, 22).add(linear(800_000, 700, 1), -0.25, 0.002, 20).check(["PSK"])


def test_a_station_that_answers_on_the_same_carrier_and_speaks_a_moment_later():
    air = Air(800_000, 250e3).add(1 + 0.8 * speech(400_000, 0.012), 0.1, 0.026, 26, 30_000)
    air.add(1 + 0.8 * np.pad(speech(280_000, 0.012, 1), (20_000, 0)), 0.1, 0.026, 33, 480_000).check(["AM"])


@pytest.mark.parametrize("seed", range(4))
def test_the_peaks_of_fm_are_no_signals_beside_it(seed):
    air = Air(1_200_000, 2.4e6, seed)
    for number, offset in enumerate([-0.3, -0.05, 0.3]):
        air.add(swept(0.03 * speech(1_200_000, 0.006, 3 * seed + number)), offset, 0.06, 24 + 3 * number)
    air.check(["FM"])


@pytest.mark.parametrize("seed", [0, 5, 12])
def test_slow_signals_side_by_side_in_a_receivers_audio(seed):
    air = Air(120_000, 12e3, seed)
    for number, offset in enumerate([-0.1, -0.06]):
        air.add(linear(120_000, 384, 2 * seed + number, order=2), offset, 0.005, 22)
    air.check(["PSK"])


def test_a_weak_carrier_between_two_bins_is_a_bare_line():
    for seed in range(40):
        samples = noise(8000, seed) + shifted(np.full(8000, 2), 256.5 / 1024)
        extract = Extract(samples, 0, 8000, 1, 0.25, 0.125, (-0.5, 0.5), (), 1.0, 1.0, 0, False)
        assert measure_band(extract).is_line, seed


def test_a_burst_opposite_a_steady_signal_is_not_its_image():
    air = Air(600_000).add(linear(600_000, 30), -0.3, 0.045, 40)
    air.add(fsk(150_000, 40, 0.7), 0.3, 0.035, 17, 180_000).check(["PSK", "FSK"])


def test_a_signal_that_sinks_by_ten_decibels_a_second_is_one_transmission():
    Air(3_000_000).add(linear(3_000_000, 30) * np.logspace(0, -1.5, 3_000_000), -0.2, 0.045, 38).check(["PSK"])


@pytest.mark.parametrize("gains", [(1, 1.6, 0.8, 1.5), (1.8, 1, 0.6, 1)])
def test_steps_of_gain_do_not_widen_a_signal_that_is_followed(gains):
    air = Air(1_900_000).add(linear(1_900_000, 50), 0.11, 0.027, 22)
    air.samples *= np.repeat(np.float32(gains), 475_000)
    air.check(["PSK"])
