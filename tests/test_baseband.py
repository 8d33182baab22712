"""Extracts, as the `baseband` port and the library hand them over."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import sigmf
from gnuradio import gr
from gnuradio.abrnet import classifier, pdu_to_dict, recorder, result_filter
from gnuradio.abrnet.message_block import samples_of
from scipy import signal

import abrnet
from abrnet.dsp.channel_filter import MARGIN, filter_channel
from abrnet.signals.tape import Tape
from abrnet_cli.main import main
from flowgraphs import published, vector_source
from keyed_signals import fsk
from scenes import at_snr, noise, qpsk, remote_control, shifted

RATE = 1e6


def pieces_of(samples, **settings):
    messages = published(0.01 * samples, ["baseband"], **settings)["baseband"]
    return [pdu_to_dict(message) | {"samples": samples_of(message)} for message in messages]


def frequency_of(samples):
    return np.angle(samples[1:] * samples[:-1].conj()) / (2 * np.pi)


def nearest(found, offset):
    return min(found, key=lambda transmission: abs(transmission["offset"] - offset))


@pytest.mark.parametrize("factor", [1, 2, 7, 16])
def test_the_channel_filter_keeps_a_tone_and_its_phase_and_drops_the_next(factor):
    start, centre, time = 1000 * factor, -0.4321, np.arange(7000 * factor)
    wanted, other = (np.exp(2j * np.pi * (centre + away / factor) * time) for away in (0.15, -0.24))
    samples = (wanted + other).astype(np.complex64)[start - MARGIN * factor :]
    expected = np.exp(2j * np.pi * 0.15 * np.arange(1000, 7000 - MARGIN))
    np.testing.assert_allclose(filter_channel(samples, start, centre, factor, 0.2), expected, atol=2e-3)


@pytest.mark.parametrize(("per_symbol", "before_last"), [(24, 4), (100, 2), (2000, 2)])
def test_a_long_transmission_joins_without_a_seam(per_symbol, before_last):
    """The three rates go by transforms alone, through the decimator, and from a narrow signal's own tape."""
    count = 2_400_000
    levels = np.random.default_rng(1).choice([-1, 1], count // per_symbol)
    sent = fsk(levels, 0.35, 0.5, per_symbol)
    pieces = pieces_of(noise(count) + shifted(at_snr(sent, 1 / per_symbol, 35), 0.21), sample_rate=RATE)
    assert [piece["last"] for piece in pieces] == [False] * before_last + [True]
    assert max(piece["samples"].nbytes for piece in pieces) <= 2**20
    assert len({(piece["signal_id"], piece["sample_rate"], piece["center_frequency"]) for piece in pieces}) == 1
    first = pieces[0]
    factor = round(RATE / first["sample_rate"])
    assert 4 * RATE / per_symbol <= first["sample_rate"] <= 8 * first["bandwidth"]
    assert all(piece["sample_count"] == factor * len(piece["samples"]) <= RATE for piece in pieces)
    assert all(a["sample_start"] + a["sample_count"] == b["sample_start"] for a, b in pairwise(pieces))
    got = np.concatenate([piece["samples"] for piece in pieces])
    expected = shifted(sent, 0.21 - first["center_frequency"] / RATE)[first["sample_start"] :: factor][: len(got)]
    assert len(got) * factor > count - 2 * factor
    assert np.abs(np.angle(got * expected.conj()))[MARGIN:-MARGIN].max() < 0.2


def test_the_centre_follows_doppler_and_the_phase_runs_on():
    rate, count = 48e3, 720_000
    time = np.arange(count) / rate
    sent = qpsk(count, 40, 0, 35) * np.exp(2j * np.pi * (6e3 * time - 150 * time**2))
    pieces = pieces_of(noise(count) + sent, sample_rate=rate)
    assert len({piece["signal_id"] for piece in pieces}) == 1
    for piece in pieces:
        middle = (piece["sample_start"] + piece["sample_count"] / 2) / rate
        assert piece["center_frequency"] == pytest.approx(6e3 - 300 * middle, abs=350)
    factor, got = round(rate / pieces[0]["sample_rate"]), np.concatenate([piece["samples"] for piece in pieces])
    centres = np.concatenate([np.full(len(piece["samples"]), piece["center_frequency"]) for piece in pieces])
    mixer = np.exp(-2j * np.pi * (np.cumsum(centres) - centres) * factor / rate)
    expected = sent[pieces[0]["sample_start"] :: factor][: len(got)] * mixer
    error = got - expected * np.vdot(expected, got) / np.vdot(expected, expected)
    assert np.var(error) < 0.01 * np.var(got)


def test_a_burst_is_one_piece_whose_keys_read_its_message():
    bits, samples = np.random.default_rng(2).integers(2, size=300), noise(300_000)
    samples[100_000:131_200] += shifted(at_snr(fsk(2 * bits - 1, 0.4, 0.5, 104), 0.012, 25), -0.31)
    (piece,) = pieces_of(samples, sample_rate=RATE, center_freq=434e6)
    assert piece["last"] and piece["input_sample_rate"] == RATE
    assert piece["center_frequency"] == pytest.approx(434e6 - 310e3, abs=100)
    assert 90_000 < piece["sample_start"] < 99_000
    assert 132_000 < piece["sample_start"] + piece["sample_count"] < 142_000
    first = (100_052 - piece["sample_start"]) * piece["sample_rate"] / RATE - 0.5
    clock = first + np.arange(300) * piece["sample_rate"] / piece["symbol_rate"]
    frequency = frequency_of(piece["samples"])
    assert list(np.interp(clock, np.arange(len(frequency)), frequency) > 0) == list(bits)


def test_a_wide_burst_of_nearly_a_second_is_one_piece():
    count = 1_200_000
    sent = np.pad(qpsk(900_000, 10, 0.2, 20), 150_000)
    [piece] = pieces_of(noise(count) + sent, sample_rate=RATE)
    assert piece["sample_count"] == pytest.approx(900_000, abs=2000)
    assert not piece["samples"].flags.writeable


def test_a_long_stretch_of_the_tape_is_tuned_without_a_copy_of_it():
    tape, count = Tape(2**21), 3 * 2**20
    for step in shifted(np.ones(count), 0.125).astype(np.complex64).reshape(3, -1):
        tape.append(step)
    tracemalloc.start()
    tuned = tape.tune(tape.start, tape.stop, 0.125, 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(tuned[4:-4], 1, atol=1e-3)
    assert peak < 2**21


def test_a_burst_that_opens_mostly_on_one_tone_is_centred_between_both():
    levels = np.concatenate([np.tile([1, 1, 1, 1, 1, 1, -1], 130), np.random.default_rng(3).choice([-1, 1], 1090)])
    samples = noise(1_100_000)
    samples[50_000:850_000] += shifted(at_snr(fsk(levels, 0.5, 0.5, 400), 0.004, 25), 0.2)
    (keyed,) = abrnet.find_transmissions(0.01 * samples, extracts=True, sample_rate=RATE)
    assert keyed["extract_centers"] == [(0, pytest.approx(200e3, abs=20))]
    frequency = frequency_of(keyed["extract"])[-5000:-1000] * keyed["extract_rate"]
    assert np.quantile(frequency, [0.2, 0.8]) == pytest.approx([-1250, 1250], abs=300)


@pytest.mark.parametrize("neighbour_db", [12, 40])
def test_an_extract_has_none_of_a_neighbour(neighbour_db):
    """Pulses get the widest filter, so it is they that would let one in."""
    samples, pulses = noise(300_000), remote_control(500, 0.1, 20)
    samples[100_000 : 100_000 + len(pulses)] += pulses
    alone = nearest(abrnet.find_transmissions(0.01 * samples, extracts=True, sample_rate=RATE), 100e3)
    away = 1.6 * alone["bandwidth"] + 4e3
    samples += qpsk(len(samples), 200, 0.1 + away / RATE, neighbour_db)
    found = nearest(abrnet.find_transmissions(0.01 * samples, extracts=True, sample_rate=RATE), 100e3)
    frequencies, density = signal.welch(found["extract"], found["extract_rate"], return_onesided=False, detrend=False)
    assert density[frequencies > away - 2.5e3].max() < 0.1 * 0.01**2 / RATE


def test_the_library_gives_each_transmission_its_samples_at_the_input_level():
    samples = noise(200_000)
    samples[50_000:110_000] += (burst := qpsk(60_000, 20, -0.3, 30))
    (found,) = abrnet.find_transmissions(1e-7 * samples, extracts=True)
    ((_, centre),), factor = found["extract_centers"], round(1 / found["extract_rate"])
    assert (found["extract"].dtype, centre) == (np.complex64, pytest.approx(-0.3, abs=1e-4))
    assert found["extract_start"] < 50_000 < 110_000 < found["extract_start"] + factor * len(found["extract"])
    energy = np.sum(np.abs(1e7 * found["extract"]) ** 2) * factor
    assert energy == pytest.approx(np.sum(np.abs(burst) ** 2), rel=0.02)
    assert "extract" not in abrnet.find_transmissions(1e-7 * samples)[0]


@pytest.fixture(scope="module")
def two_kinds():
    """FSK for 1.2 s at -200 kHz, and a burst of QPSK at +300 kHz."""
    samples, levels = noise(1_400_000), np.random.default_rng(4).choice([-1, 1], 12_000)
    samples[100_000:1_300_000] += shifted(at_snr(fsk(levels, 0.4, 0.5, 100), 0.012, 25), -0.2)
    samples[300_000:340_000] += qpsk(40_000, 20, 0.3, 25)
    return 0.01 * samples


def saved(folder):
    """The samples and the annotation of each valid extract, by frequency."""
    pairs = [sigmf.fromfile(path) for path in folder.glob("*.sigmf-meta")]
    for pair in pairs:
        pair.validate()
    pairs.sort(key=lambda pair: pair.get_captures()[0]["core:frequency"])
    return [(pair.read_samples(), pair.get_annotations()[0]) for pair in pairs]


def test_the_command_the_recorder_and_the_library_give_the_same_extracts(two_kinds, tmp_path):
    two_kinds.tofile(path := tmp_path / "air.cf32")
    options = "--extract", tmp_path / "all", "--plot", tmp_path / "one.png", "--signal", 2
    assert main(["classify", *map(str, (path, "--sample-rate", "1M", *options))]) == 0
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")
    found = abrnet.find_transmissions(two_kinds, extracts=True, sample_rate=RATE)
    extracts = saved(tmp_path / "all")
    assert [note["abrnet:symbol_rate"] for _, note in extracts] == pytest.approx([10e3, 50e3], rel=1e-3)
    for (samples, _), transmission in zip(extracts, found, strict=True):
        np.testing.assert_array_equal(samples, transmission["extract"])

    graph, block, wanted = gr.top_block(), classifier(sample_rate=RATE), result_filter("FSK")
    graph.connect(vector_source(two_kinds), block)
    graph.msg_connect(block, "baseband", wanted, "in")
    graph.msg_connect(wanted, "pass", recorder(tmp_path / "fsk"), "in")
    graph.run()
    ((samples, _),) = saved(tmp_path / "fsk")
    np.testing.assert_array_equal(samples, found[0]["extract"])
