import numpy as np
import pytest
from scipy import signal

from abrnet.estimate import Parameters, estimate
from abrnet.estimate.constellation import constellation
from abrnet.labels import FAMILIES, family_of
from keyed_signals import PER_SYMBOL, bits, fsk, look, psk_symbols, pulses, qam_symbols, voice

DATA = ["random", "unbalanced", "preamble", "repeated", "manchester"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def measure(sent, label, snr_db, rng, per_symbol=PER_SYMBOL, family=None):
    """The estimates in units of the true symbol rate; the centre is its error."""
    seen = look(sent, snr_db, rng)
    found = estimate(seen.tuned, label, family if label == "unknown" else family_of(label), seen.snr_db)
    unit = seen.rate * per_symbol
    centre = None if found.centre is None else (found.centre - seen.carrier) * unit
    rate, deviation = (value and value * unit for value in (found.symbol_rate, found.deviation))
    return Parameters(centre, rate, deviation, found.rolloff, found.sideband)


@pytest.mark.parametrize("rolloff", [0.25, 0.35, 0.5, None])
@pytest.mark.parametrize(("label", "order"), [("BPSK", 2), ("QPSK", 4), ("8PSK", 8)])
def test_a_clean_burst_of_300_symbols_gives_the_rate_to_a_thousandth(label, order, rolloff, rng):
    found = measure(pulses(psk_symbols(order, 300, rng), rolloff), label, 22, rng)
    assert found.symbol_rate == pytest.approx(1, rel=1e-3)
    assert found.centre == pytest.approx(0, abs=1e-3)
    assert found.rolloff is None or found.rolloff == pytest.approx(rolloff, abs=0.1)


@pytest.mark.parametrize("rolloff", [0.15, 0.35, 0.6, None])
def test_the_rolloff_is_given_for_shaped_pulses_alone(rolloff, rng):
    found = measure(pulses(qam_symbols(4, 3000, rng), rolloff), "QAM16", 12, rng)
    assert found.symbol_rate == pytest.approx(1, rel=1e-3)
    assert found.rolloff == (rolloff and pytest.approx(rolloff, abs=0.06))


def test_offset_qpsk_has_its_rate_in_the_square(rng):
    aligned = pulses(psk_symbols(4, 1000, rng) * np.exp(0.25j * np.pi), 0.5)
    found = measure(aligned.real + 1j * np.roll(aligned.imag, PER_SYMBOL // 2), "OQPSK", 15, rng)
    assert (found.symbol_rate, found.centre) == pytest.approx((1, 0), abs=1e-3)


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(("index", "bt"), [(0.5, 0.5), (0.8, 0.5), (1, None), (3.3, None), (10, None)])
def test_fsk_is_centred_between_its_tones_whatever_the_data(index, bt, data, rng):
    found = measure(fsk(2.0 * bits(data, 300, rng) - 1, index / 2, bt, 48), "GFSK", 25, rng, 48)
    assert found.symbol_rate == pytest.approx(1, rel=1e-3)
    assert found.deviation == pytest.approx(index / 2, rel=0.07)
    assert found.centre == pytest.approx(0, abs=0.02 * index)


@pytest.mark.parametrize("snr_db", [9, 30])
@pytest.mark.parametrize(
    ("label", "tones", "index", "bt"),
    [("GFSK", 2, 0.5, 0.3), ("FSK4", 4, 1, None), ("FSK4", 4, 0.4, 0.5), ("MFSK", 8, 0.3, 0.5), ("MFSK", 16, 1, None)],
)
def test_the_deviation_is_that_of_the_outermost_tone(label, tones, index, bt, snr_db, rng):
    deviation = index * (tones - 1) / 2
    found = measure(fsk(rng.choice(np.linspace(-1, 1, tones), 3000), deviation, bt, 48), label, snr_db, rng, 48)
    assert found.symbol_rate == pytest.approx(1, rel=2e-3)
    assert found.deviation == pytest.approx(deviation, rel=0.1)


@pytest.mark.parametrize("data_symbols", [120, 400])
def test_a_long_preamble_does_not_shrink_the_deviation(data_symbols, rng):
    levels = np.concatenate([np.tile([1, -1], 450), rng.choice([-1, 1], data_symbols)])
    assert measure(fsk(levels, 0.5, 0.5), "GFSK", 25, rng).deviation == pytest.approx(0.5, rel=0.1)


def test_a_long_signal_is_timed_well_enough_to_read_all_of_it(rng):
    found = measure(fsk(rng.choice([-1, 1], 6000), 0.35, 0.5), "GFSK", 20, rng)
    assert abs(found.symbol_rate - 1) * 6000 < 0.25


def test_a_looped_message_that_is_too_fast_to_time_is_still_centred(rng):
    assert abs(measure(fsk(np.tile(rng.permutation([-1, 1] * 68), 60), 0.1), "GFSK", 30, rng).centre) < 0.02


def test_gfsk_of_a_low_index_is_keyed_faster_than_its_band_is_wide(rng):
    found = measure(fsk(rng.choice([-1.0, 1.0], 5000), 0.16, 0.3), "GFSK", 14, rng)
    assert found.symbol_rate == pytest.approx(1, rel=2e-3)
    assert found.deviation == pytest.approx(0.16, rel=0.1)


@pytest.mark.parametrize("stretch", [0, 3])
@pytest.mark.parametrize("data", [*DATA, "pwm", "ppm"])
def test_ook_gives_its_shortest_pulse_and_its_carrier(data, stretch, rng):
    keyed = pulses(bits(data, 400, rng)).real
    found = measure(np.maximum(keyed, np.roll(keyed, stretch)) + 0j, "OOK", 25, rng)
    assert (found.symbol_rate, found.centre) == pytest.approx((1, 0), abs=2e-3)


def test_ook_whose_lengths_are_on_no_grid(rng):
    runs = np.column_stack([rng.choice([20, 57], 80), np.full(80, 33)]).ravel()
    found = measure(np.repeat(np.arange(160) % 2 == 0, runs) + 0j, "OOK", 25, rng, 20)
    assert found.symbol_rate == pytest.approx(1, rel=0.05)


def test_ook_whose_oscillator_starts_afresh_with_each_pulse(rng):
    chips = bits("pwm", 400, rng)
    found = measure(pulses(chips * np.repeat(np.exp(2j * np.pi * rng.random(100)), 4)), "OOK", 25, rng)
    assert (found.symbol_rate, found.centre) == pytest.approx((1, 0), abs=0.03)


def test_bursts_with_pauses_and_clocks_of_their_own(rng):
    bursts = [np.pad(fsk(rng.choice([-1.0, 1.0], 150), 0.4, 0.5), (0, rng.integers(500, 900))) for _ in range(6)]
    found = measure(np.concatenate(bursts), "GFSK", 20, rng)
    assert found.symbol_rate == pytest.approx(1, rel=5e-3)
    assert found.deviation == pytest.approx(0.4, rel=0.1)


def test_fm_gives_its_peak_and_no_rate(rng):
    message = voice(60_000, 0.01, rng)
    found = measure(np.exp(2j * np.pi * 0.02 * np.cumsum(message)), "NBFM", 20, rng, 1)
    assert found == Parameters(deviation=pytest.approx(0.02 * np.abs(message).max(), rel=0.1))


@pytest.mark.parametrize("carrier", [0, 1.5])
def test_am_is_centred_on_its_carrier_even_when_that_is_suppressed(carrier, rng):
    found = measure(carrier + voice(40_000, 0.01, rng) + 0j, "AM-DSB", 15, rng, 1)
    assert found == Parameters(centre=pytest.approx(0, abs=1e-5))


def test_a_voice_tells_its_sideband_and_flat_noise_does_not(rng):
    upper = signal.hilbert(voice(200_000, 0.02, rng))
    sides = [measure(sent, "AM-SSB", 15, rng).sideband for sent in (upper, upper.conj())]
    assert sides == ["upper", "lower"]
    assert measure(pulses(qam_symbols(8, 3000, rng), 0.1), "AM-SSB", 15, rng).sideband is None


@pytest.mark.parametrize("label", ["QPSK", "OOK", "GFSK", "FSK4", "unknown"])
def test_no_label_makes_a_symbol_rate_of_what_has_none(label, rng):
    message, time = voice(30_000, 0.02, rng), np.arange(30_000)
    without_symbols = [
        np.exp(2j * np.pi * 0.03 * np.cumsum(message)),
        1 + 0.8 * message + 0j,
        signal.hilbert(message),
        np.exp(2.4j * np.sin(0.05 * time)),
        rng.normal(size=(30_000, 2)) @ [1, 1j],
    ]
    assert [measure(sent, label, 20, rng).symbol_rate for sent in without_symbols] == [None] * 5


def test_an_unknown_signal_gets_its_rate_and_what_its_family_allows(rng):
    keyed = fsk(rng.choice([-1.0, 1.0], 600), 0.5)
    assert measure(keyed, "unknown", 20, rng) == Parameters(pytest.approx(0, abs=0.02), pytest.approx(1, rel=1e-3))
    assert measure(keyed, "unknown", 20, rng, family="FSK").deviation == pytest.approx(0.5, rel=0.05)
    assert measure(pulses(qam_symbols(4, 600, rng), 0.35), "unknown", 20, rng).symbol_rate == pytest.approx(1, rel=1e-3)


def test_psk_taken_for_fsk_gets_no_deviation(rng):
    assert measure(pulses(psk_symbols(4, 2000, rng), 0.35), "GFSK", 20, rng).deviation is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", [*sum(FAMILIES.values(), ()), "CW", "OFDM", "taught"])
def test_degenerate_samples_give_no_rate_and_no_error(label, rng):
    for length in 0, 128, 131, 1000:
        time = np.arange(length)
        for samples in 0 * time, time == 60, 1 + 0 * time, np.exp(0.3j * time), np.full(length, np.nan), time < 30:
            for snr_db in -20, 20, 200:
                assert estimate(samples.astype(np.complex64), label, family_of(label), snr_db).symbol_rate is None


@pytest.mark.parametrize(("label", "order"), [("BPSK", 2), ("QPSK", 4), ("8PSK", 8), ("OQPSK", 4), ("QAM16", 0)])
def test_the_constellation_is_tight_although_the_carrier_is_off(label, order, rng):
    symbols = (
        psk_symbols(order, 1500, rng) * np.exp(0.25j * np.pi * (order == 4)) if order else qam_symbols(4, 1500, rng)
    )
    sent = pulses(symbols, 0.35)
    sent = sent.real + 1j * np.roll(sent.imag, PER_SYMBOL // 2 * (label == "OQPSK"))
    received = np.roll(sent, 5) * np.exp(1j + 3e-4j * np.arange(len(sent)))
    found = constellation(received.astype(np.complex64), 1.0002 / PER_SYMBOL, 0.35, label)
    points = np.unique(symbols.round(6)) / np.sqrt(np.mean(np.abs(symbols) ** 2))
    assert len(found) > 1400
    assert np.abs(found[:, None] - points).min(axis=1).mean() < 0.08
