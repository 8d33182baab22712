"""Signals beside, over and after one another are kept apart, and the tones of one are kept together."""

import numpy as np
import pytest
from scipy import signal

from bands import Air, ends, fsk, linear, lora, pulses, swept


@pytest.mark.parametrize("levels_db", [(36, 22), (38, 17), (21, 35, 22), (20, 0, 37, 0, 21), (19, 33, 20, 29)])
def test_steady_channels_on_a_raster_beside_a_far_stronger_one(levels_db):
    air, sent = Air(500_000), [(0.05 + 0.029 * channel, snr_db) for channel, snr_db in enumerate(levels_db) if snr_db]
    for seed, (offset, snr_db) in enumerate(sent):
        air.add(linear(500_000, 48, seed), offset, 1 / 48, snr_db)
    found = sorted(air.check(["PSK"]), key=lambda result: result["offset"])
    assert [result["snr_db"] for result in found] == pytest.approx([snr_db for _, snr_db in sent], abs=2.5)


def test_a_keyed_signal_between_two_others_does_not_tie_them_together():
    air = Air(240_000, 48e3)
    for seed, (offset, snr_db) in enumerate([(0.04, 30), (0.066, 36), (0.095, 17)]):
        levels = np.random.default_rng(seed).integers(2, size=80).repeat(3000)
        air.add(
            np.convolve(np.r_[np.ones(3000), levels[3000:-3000], np.ones(3000)], np.hanning(300), "same"),
            offset,
            0.004,
            snr_db,
        )
    air.check(["ASK"])


@pytest.mark.parametrize(("per_symbol", "index", "smooth"), [(150, 22, 0.3), (250, 36, 0.3), (1200, 110, 0.001)])
def test_the_tones_of_fsk_with_a_very_high_index_are_one_signal(per_symbol, index, smooth):
    sent = fsk(140 * per_symbol, per_symbol, index, smooth=smooth)
    Air(800_000).add(sent, -0.2, (index + 2) / per_symbol, 22, 110_000).check(["FSK"])


@pytest.mark.parametrize("seed", range(3))
def test_fm_stations_whose_stereo_pilots_keep_time(seed):
    count, rng = 600_000, np.random.default_rng(seed)
    air, pilot = Air(count, 2.4e6), 2 * np.pi * 19 / 2400 * np.arange(count)
    for channel in (-3, -1, 0, 2, 3):
        programme = signal.resample(rng.normal(size=count // 200), count) * rng.uniform(0.1, 0.2)
        air.add(swept(0.031 * (programme + 0.09 * np.sin(pilot))), 0.02 + channel / 12, 0.06, rng.uniform(22, 40))
    air.check(["FM"])


@pytest.mark.parametrize(
    ("rate", "tone", "deviation"), [(48e3, 400, 1500), (48e3, 1750, 2500), (250e3, 1750, 1500), (1e6, 1000, 3000)]
)
def test_fm_of_a_test_tone_is_one_signal(rate, tone, deviation):
    count = int(rate * 0.6)
    sent = swept(deviation / rate * np.sin(2 * np.pi * tone / rate * np.arange(count)))
    Air(count, rate).add(sent, 0.2, 2 * (deviation + tone) / rate, 36).check(["FM"])


@pytest.mark.parametrize("seed", [27, 36])
def test_a_last_pulse_that_falls_between_two_frames_belongs_to_its_message(seed):
    rng = np.random.default_rng(seed)
    slots = np.concatenate([[1, bit, bit, 0] for bit in rng.integers(2, size=30)])
    message, start = np.trim_zeros(slots).repeat(330).astype(complex), int(rng.integers(20_000, 90_000))
    [found] = Air(220_000, seed=seed).add(message, 0.22, 0.02, 17, start).check(["ASK"])
    assert found["sample_start"] + found["sample_count"] == pytest.approx(start + len(message), abs=100)


@pytest.mark.parametrize(
    ("spreading", "start"), [(9, 65_152), (10, 63_600), (10, 171_900), (12, 116_500), (12, 43_900)]
)
def test_slow_chirps_that_keep_time_with_the_frames_are_one_packet(spreading, start):
    packet = lora(spreading, 0.125)
    Air(start + len(packet) + 100_000).add(packet, -0.2, 0.125, 25, start).check(["CHIRP"])


@pytest.mark.parametrize(("echo", "delay"), [(0.35, 11), (0.6, 40)])
def test_television_with_an_echo_is_one_signal(echo, delay):
    carriers = np.zeros((150, 2048), complex)
    carriers[:, 300:1748] = 1j ** np.random.default_rng(0).integers(4, size=(150, 1448))
    symbols = np.fft.ifft(np.fft.ifftshift(carriers, axes=1))
    sent = np.hstack([symbols[:, -256:], symbols]).ravel()
    [found] = Air(len(sent), 10e6).add(sent + echo * np.roll(sent, delay), 0.03, 0.707, 20).check(["OFDM"])
    assert found["bandwidth"] == pytest.approx(7e6, rel=0.1)


@pytest.mark.parametrize("is_narrow_first", [True, False])
def test_a_wide_burst_within_a_slow_signals_hang_time_is_no_part_of_it(is_narrow_first):
    narrow, wide = pulses(1200, repeats=2)[:500_000], linear(150_000, 9)
    starts = (80_000, 800_000) if is_narrow_first else (500_000, 120_000)
    Air(1_600_000).add(narrow, 0.11, 0.003, 25, starts[0]).add(wide, 0.1, 0.15, 25, starts[1]).check(["ASK", "PSK"])


def test_a_carrier_goes_on_beneath_a_long_wide_signal():
    air = Air(2_500_000).add(np.ones(2_500_000), 0.11, 0.002, 25)
    found = air.add(linear(900_000, 9), 0.1, 0.15, 25, 800_000).check()
    assert {result["label"] for result in found} == {"CW", "QPSK"}


def test_a_change_of_family_with_no_pause_starts_a_new_transmission():
    air = Air(4_000_000).add(linear(2_000_000, 40), 0.1, 0.034, 25)
    air.add(fsk(2_000_000, 40, 0.8, smooth=0.7), 0.1, 0.034, 25, 2_000_000)
    assert [result["family"] for result in ends(air.samples)] == ["PSK", "FSK"]


@pytest.mark.parametrize(("hang_time", "transmissions"), [(None, 1), (0.0005, 4)])
def test_the_null_symbols_of_a_broadcast_do_not_cut_it_up(hang_time, transmissions):
    frames = linear(800_000, 3) * (np.arange(800_000) % 200_000 > 2600)
    found = ends(Air(800_000).add(frames, 0.05, 0.45, 18).samples, 2.048e6, hang_time=hang_time)
    assert len(found) == transmissions


def test_a_signal_outlasts_a_burst_that_is_sixty_decibels_stronger():
    air = Air(900_000).add(linear(900_000, 40), -0.3, 0.025, 20)
    air.add(swept(0.008 * np.sin(0.01 * np.arange(200_000))), 0.1, 0.02, 80, 500_000)
    [weak] = [result for result in ends(air.samples) if result["offset"] < 0]
    assert weak["sample_count"] == 900_000
    assert weak["snr_db"] == pytest.approx(20, abs=2)
