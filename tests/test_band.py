"""Every transmission in a band is found once, with its own start, end and place, and nothing else is."""

import numpy as np
import pytest
from scipy import signal

from bands import Air, ends, fsk, linear, lora, pulses, speech, swept
from scenes import noise


def test_bursts_beside_a_steady_signal():
    air = Air(900_000).add(linear(900_000, 12), 0.21, 0.11, 30)
    for start in range(60_000, 850_000, 170_000):
        air.add(fsk(15_000, 40, 0.7, start), -0.3, 0.035, 14, start)
    air.check(["PSK", "FSK"])


@pytest.mark.parametrize(
    ("rate", "per_symbol", "count"),
    [(8e3, 80, 60_000), (48e3, 4, 40_000), (250e3, 2500, 1_000_000), (2.4e6, 2, 300_000), (60e6, 3000, 3_000_000)],
)
def test_slow_and_fast_signals_at_any_rate(rate, per_symbol, count):
    width = 1.35 / per_symbol
    Air(count, rate).add(linear(count, per_symbol), 0.3 * (1 - width) ** 3, width, 22).check(["PSK"])


@pytest.mark.parametrize(("rate", "per_symbol"), [(48e3, 160), (2e6, 800)])
def test_a_narrow_signal_that_the_radio_is_tuned_to(rate, per_symbol):
    Air(1000 * per_symbol, rate).add(linear(1000 * per_symbol, per_symbol), 0, 1.35 / per_symbol).check(["PSK"])


def test_a_row_of_carriers():
    air = Air(500_000)
    for offset, snr_db in (-0.41, 16), (-0.2, 33), (-0.07, 21), (0.13, 26), (0.33, 18), (0.36, 24):
        air.add(np.ones(500_000), offset, 0.002, snr_db)
    air.check(["CW"])


@pytest.mark.parametrize("start", [0, 70_000])
def test_sixty_four_channels_at_once(start):
    air = Air(330_000)
    for number in range(64):
        air.add(linear(240_000, 150, number), (number - 31.5) * 0.0135, 0.009, 15 + number * 7 % 11, start)
    if not start:
        air.samples = air.samples[:240_000]
    air.check(["PSK"])


def test_am_stations_side_by_side():
    air = Air(500_000, 250e3)
    for number, snr_db in enumerate([35, 26, 38, 30, 27]):
        air.add(1 + 0.8 * speech(500_000, 0.014, number), 0.04 * number - 0.11, 0.032, snr_db)
    air.check(["AM"])


def test_hundreds_of_bursts_a_second():
    air = Air(240_000, 2e6)
    for start in range(3000, 235_000, 4000):
        air.add(fsk(1500, 5, 0.5, start), -0.15, 0.25, 18, start)
    air.check(["FSK"])


def test_a_seed_at_a_bursts_edge_does_not_join_the_bursts_before_it():
    air = Air(1_000_000)
    for start in range(2000, 995_000, 4600):
        air.add(fsk(2200, 8, 0.85, start, smooth=0.6), 0.2, 0.175, 20, start)
    air.check()


@pytest.mark.parametrize("shift", [-0.01, 0.03])
def test_a_signal_that_drifts_by_several_widths(shift):
    count = 1_500_000
    air = Air(count, 250e3).add(linear(count, 200, order=2) * swept(np.linspace(-shift, shift, count) / 2), 0.1, 0.007)
    (found,) = ends(air.samples, air.rate)
    assert (found["label"], found["sample_count"]) == ("BPSK", count)


def test_a_carrier_under_doppler():
    count = 600_000
    air = Air(count, 48e3).add(swept(np.linspace(0.04, -0.04, count)), 0.2, 0.002, 30)
    assert [found["sample_count"] for found in ends(air.samples, air.rate)] == [count]


@pytest.mark.parametrize(("index", "tones"), [(1, 2), (2, 2), (4, 2), (10, 2), (30, 2), (3, 4), (2, 8)])
def test_the_tones_of_wide_fsk(index, tones):
    width = (index * (tones - 1) + 1) / 200
    Air(200_000).add(fsk(80_000, 200, index, tones=tones, smooth=0.05), 0.12, width, 22, 50_000).check(["FSK"])


def test_the_three_lobes_of_gfsk_at_a_middling_index():
    air = Air(1_500_000)
    for number in range(24):
        burst = fsk(40_000, 90, 1.15 + number / 60, number, smooth=0.7)
        air.add(burst, 0.1 * (number % 5) - 0.23, 0.028, 25, 10_000 + 61_000 * number)
    air.check(["FSK"])


@pytest.mark.parametrize(("spreading", "width"), [(7, 0.125), (9, 0.125), (12, 0.125), (10, 0.0625), (12, 0.5)])
def test_the_sweeps_of_a_chirp(spreading, width):
    packet = lora(spreading, width)
    Air(len(packet) + 150_000).add(packet, -0.1, width, 15, 83_000).check(["CHIRP"])


@pytest.mark.parametrize("carrier", [0, 1], ids=["SSB", "AM"])
def test_a_voice_with_pauses(carrier):
    sound = speech(300_000, 3 / 48)
    voice = 1 + 0.8 * sound if carrier else signal.hilbert(sound) * swept(np.full(len(sound), -1.5 / 48))
    Air(400_000, 48e3).add(voice, -0.2, 0.06 * (1 + carrier), 24, 40_000).check(["AM"])


@pytest.mark.parametrize("limit", [np.inf, 3], ids=["clean", "overdriven"])
@pytest.mark.parametrize("offset", [0.31, -0.06])
@pytest.mark.parametrize("slot", [30, 125])
def test_the_pulses_of_a_remote_near_the_aerial(slot, offset, limit):
    message = pulses(slot)
    air = Air(len(message) + 80_000, 250e3).add(message, offset, 4 / slot, 35, 37_000)
    air.samples = (np.clip(air.samples.view(np.float32), -limit, limit) / min(limit, 100)).view(np.complex64)
    (found,) = air.check(["ASK"])
    assert ("clipped" in found) == (limit < np.inf)


def test_a_remote_that_keys_up_on_a_spur():
    air = Air(250_000, 250e3).add(pulses(100), 0.2, 0.04, 35, 120_000)
    air.samples += (0.04 * swept(np.full(250_000, 0.2005))).astype(np.complex64)
    air.check(["ASK"])


def test_a_message_that_repeats_is_not_a_row_of_carriers():
    keyed = np.tile(np.random.default_rng(3).permutation([-0.04, 0.04] * 50).repeat(6), 400)
    Air(len(keyed), 2e6).add(swept(keyed), 0.15, 0.25, 28).check(["FSK"])


@pytest.mark.parametrize("seed", range(4))
def test_the_skirts_of_a_wide_message_that_repeats_are_no_carriers(seed):
    keyed = np.tile(np.random.default_rng(seed).permutation([-0.016, 0.016] * 60).repeat(6), 1400)
    Air(len(keyed) // 3, 2e6).add(signal.resample_poly(swept(keyed), 1, 3), -0.03, 0.55, 31).check(["FSK"])


@pytest.mark.parametrize("per_symbol", [7, 9, 13])
def test_fsk_whose_seed_is_one_sharp_tone_is_seen_whole(per_symbol):
    Air(32_000).add(fsk(32_000, per_symbol, 0.98, smooth=0), -0.14, 2 / per_symbol, 10).check(["FSK"])


@pytest.mark.parametrize("is_am", [True, False])
def test_a_wide_hump_is_sidebands_only_if_it_is_in_phase_with_its_carrier(is_am):
    hump = signal.lfilter(signal.firwin(101, 0.5), 1, noise(60_000, 1))
    hump = hump.real * 2**0.5 if is_am else hump
    air = Air(60_000).add(1 + 0.4 * hump, 0.08, 0.5, 22)
    labels = [found["label"] for found in ends(air.samples, air.rate)]
    assert labels == ["AM-DSB"] if is_am else "CW" in labels and "AM-DSB" not in labels


@pytest.mark.parametrize("fellows", [0, 1], ids=["carrier", "spurs"])
def test_strong_lines_at_every_quarter_of_the_rate_are_the_converters(fellows):
    lines = 3 * swept(np.full(200_000, 0.25)) + 0.1 * swept(np.full(200_000, -0.25))
    lines += fellows * (swept(np.full(200_000, -0.25)) + 2 * swept(np.full(200_000, 0.5)))
    assert [found["label"] for found in ends((lines + noise(200_000)).astype(np.complex64))] == ["CW"] * (1 - fellows)


@pytest.mark.parametrize("seed", range(4))
def test_the_lone_steps_of_a_converter_with_too_little_gain_are_no_signals(seed):
    assert ends(np.rint(0.2 * noise(600_000, seed) + (-0.2 - 0.05j)).astype(np.complex64) / 128 + 0.004) == []


@pytest.mark.parametrize("seed", [2, 14, 15])  # those of the first 24 that have such a cluster
def test_a_chance_cluster_of_such_steps_is_no_signal(seed):
    assert ends(np.rint(0.25 * noise(1_000_000, seed) + (0.12 + 0.03j)).astype(np.complex64) / 128 + 0.004) == []


def test_sparse_pulses_with_no_noise_are_no_converters_steps():
    keyed = np.pad(0.01 * pulses(10, repeats=5), 50_000).astype(np.complex64)
    assert [found["label"] for found in ends(keyed)] == ["OOK"]


def test_the_sidelobes_of_hard_keying_hide_no_weak_neighbour():
    air = Air(500_000).add(np.random.default_rng(1).choice([-1.0, 1.0], 12_500).repeat(40), 0.15, 0.05, 42)
    air.add(fsk(150_000, 60, 0.6), -0.36, 0.025, 24, 200_000).check(["PSK", "FSK"])


@pytest.mark.parametrize("start", [0, 100_000])
def test_an_image_is_no_signal(start):
    air = Air(400_000).add(linear(400_000 - 2 * start, 16), -0.27, 0.085, 48, start)
    air.samples += np.float32(0.05) * air.samples.conj()
    air.check(["PSK"])


def test_the_harmonics_of_clipping_are_no_signals():
    air = Air(300_000).add(fsk(120_000, 100, 0.8), 0.07, 0.018, 45, 90_000)
    air.samples = (np.clip(air.samples.view(np.float32), -8, 8) / 8).view(np.complex64)
    assert air.check(["FSK"])[0]["clipped"] > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_harmonic_that_is_still_in_its_hang_time_goes_with_its_signal(seed):
    is_long = np.random.default_rng(seed).integers(2, size=(40, 1))
    keyed = np.tile(is_long >= [0, 1, 1, 2], (4, 1)).repeat(100).astype(complex)
    air = Air(200_000, 250e3, seed).add(keyed, 0.13, 0.03, 60, 60_000)
    air.samples = (np.clip(air.samples.view(np.float32), -40, 40) / 40).view(np.complex64)
    air.check(["ASK"])


@pytest.mark.parametrize("start", [0, 100_000], ids=["steady", "burst"])
def test_a_signal_in_a_receivers_narrow_audio(start):
    air = Air(240_000, 24e3).add(linear(240_000 - 2 * start, 40), 0.05, 0.034, 20, start)
    audio = signal.firwin(301, 0.11) * swept(np.full(301, 0.065))
    air.samples = (signal.lfilter(audio, 1, air.samples) + 0.01 * noise(240_000, 1)).astype(np.complex64)
    (found,) = air.check(["PSK"])
    assert found["snr_db"] == pytest.approx(20, abs=2)


@pytest.mark.parametrize("step", [1500, 90_000])
def test_a_step_of_gain_joins_no_signals(step):
    air = Air(400_000).add(linear(400_000, 20), 0.1, 0.068, 18).add(linear(400_000, 50), -0.3, 0.027, 25)
    air.samples[:step] *= 0.25
    air.check(["PSK"])


@pytest.mark.parametrize("start", [0, 3000, 150_000])
def test_a_broadcast_whose_flanks_fill_most_of_the_band(start):
    programme = signal.lfilter([0.1], [1, -0.9], np.random.default_rng(2).normal(size=400_000))
    Air(400_000 + start, 256e3).add(swept(0.33 * programme), 0.02, 0.4, 30, start).check(["FM"])


@pytest.mark.parametrize("seed", range(3))
def test_television_with_a_short_guard_that_fills_the_band(seed):
    carriers = np.zeros((100, 8192), complex)
    carriers[:, 600:-600] = 1j ** np.random.default_rng(seed).integers(4, size=(100, 6992))
    symbols = np.fft.ifft(np.fft.ifftshift(carriers, 1))
    Air(100 * 8448, 8e6).add(np.hstack([symbols[:, -256:], symbols]).ravel(), 0, 0.85, 22).check(["OFDM"])


@pytest.mark.parametrize("edge", [0.3, 0.42, 0.48])
def test_a_dc_spike_and_a_passband_are_no_signals(edge):
    shaped = signal.lfilter(signal.firwin(41, 2 * edge), 1, noise(600_000)) + 0.03 * noise(600_000, 1)
    drifting = 3 + np.linspace(0, 1, 600_000)
    assert ends((shaped + drifting).astype(np.complex64), 2e6) == []
