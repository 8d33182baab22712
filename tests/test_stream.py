"""The stream classifier in the every-window setting, and what it makes of tags."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import abrnet
from abrnet.errors import SettingError
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.labels import RADIOML_CLASSES
from streams import assert_finite, assert_same, assert_tiled, clean_frames, column, run_stream

SAMPLES = np.concatenate([clean_frames("BPSK", 5), clean_frames("GFSK", 5)])
TAGS = {
    "rx_rate": ([0], [1000.0]),
    "rx_freq": ([0, 300], [1e8, 2e8]),
    "rx_time": ([0, 700], [(50, 0.9), (90, 0.0)]),
    "true_label": ([130, 640], ["BPSK", "GFSK"]),
}


@pytest.fixture(scope="module")
def loaded():
    return StreamClassifier("radioml")


def test_one_call_labels_every_whole_window():
    results = abrnet.classify(np.append(SAMPLES, SAMPLES[:127]), "radioml")
    assert column(results, "label") == ["BPSK"] * 5 + ["GFSK"] * 5
    assert_tiled(results, 1280)
    assert results[0].keys() == {
        *("label", "confidence", "entropy", "mutual_information", "variance", "class_variance", "probabilities"),
        *("model", "classes", "sample_start", "sample_count", "windows"),
    }
    assert (results[0]["model"], results[0]["classes"], results[0]["windows"]) == ("radioml", [*RADIOML_CLASSES], 1)
    assert results[0]["confidence"] == max(results[0]["probabilities"])


@pytest.mark.parametrize("samples", [np.ones(256), np.ones((2, 128), complex), "IQ"], ids=["real", "2-D", "text"])
def test_samples_must_be_complex_and_flat(loaded, samples):
    with pytest.raises(SettingError, match="one-dimensional complex"):
        loaded.push(samples)


@given(st.lists(st.integers(0, len(SAMPLES)), max_size=12))
def test_any_cutting_gives_the_same_results(loaded, cuts):
    assert_same(run_stream(loaded, SAMPLES, TAGS, cuts), run_stream(loaded, SAMPLES, TAGS))


@given(st.floats(-30, 35))
def test_any_gain_gives_the_same_results(loaded, exponent):
    assert_same(run_stream(loaded, SAMPLES * np.float32(10**exponent)), run_stream(loaded, SAMPLES), tolerance=0.02)


@given(arrays(np.float32, 256, elements=st.floats(width=32)))
def test_any_window_gives_finite_numbers_and_harms_no_other(loaded, values):
    samples = SAMPLES.copy()
    samples[128:256] = values.view(np.complex64)
    results, clean = run_stream(loaded, samples), run_stream(loaded, SAMPLES)
    assert_finite(results)
    assert_same(results[:1] + results[2:], clean[:1] + clean[2:])


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_window_with_no_finite_energy_is_unknown(loaded, value):
    result, following = run_stream(loaded, np.append(np.full(128, value, np.complex64), SAMPLES[:128]))
    assert (result["label"], result["windows"], result["confidence"]) == ("unknown", 0, 0)
    assert result["probabilities"] == pytest.approx([1 / 11] * 11)
    assert (following["label"], following["windows"]) == ("BPSK", 1)


def test_a_window_is_described_as_at_its_first_sample(loaded):
    results = run_stream(loaded, SAMPLES, TAGS)
    assert column(results, "rx_freq") == [1e8] * 3 + [2e8] * 7
    assert column(results, "true_label") == [None] * 2 + ["BPSK"] * 3 + ["GFSK"] * 5
    times = [results[n]["rx_time"] for n in (0, 1, 5, 6)]
    assert times == [pytest.approx(time) for time in [(50, 0.9), (51, 0.028), (51, 0.54), (90, 0.068)]]


def test_the_clock_survives_a_change_of_rate(loaded):
    results = run_stream(loaded, SAMPLES, {"rx_rate": ([0, 256], [128.0, 256.0]), "rx_time": ([0], [(7, 0.0)])})
    assert column(results[:5], "rx_time") == [(7, 0), (8, 0), (9, 0), (9, 0.5), (10, 0)]


def test_what_the_user_set_wins_over_tags():
    (result,) = run_stream(StreamClassifier("radioml", sample_rate=50, center_freq=9e8), SAMPLES[:128], TAGS)
    assert (result["sample_rate"], result["rx_freq"]) == (50, 9e8)


def test_malformed_tags_are_ignored_with_one_warning_each(loaded, caplog):
    nonsense = [None, "x", float("nan"), float("inf"), (1,), (-1, 0.5), 2**64 - 1]
    tags = {key: (range(7), nonsense) for key in ("rx_rate", "rx_freq", "rx_time", "true_snr")}
    tags |= {"true_label": ([0], [3]), "rx_rate": (range(9), [0, -1.0, *nonsense])}
    assert_same(run_stream(loaded, SAMPLES, tags, cuts=[3]), run_stream(loaded, SAMPLES))
    assert sorted(caplog.messages) == [f"ignoring malformed {key} tags" for key in sorted(tags)]


@given(st.lists(st.integers(0, 1000), max_size=6))
def test_frame_tags_align_the_windows(loaded, cuts):
    samples = np.concatenate([SAMPLES[50:640], SAMPLES[640:700], SAMPLES[768:]])
    starts = [78, 206, 334, 462, 590, 650, 778, 906, 1034]
    results = run_stream(loaded, samples, {"radioml_frame": (starts, starts)}, cuts)
    assert column(results, "sample_start") == [start for start in starts if start != 590]
    assert column(results, "skipped") == [78, None, None, None, 60, None, None, None]
    assert column(results, "label") == ["BPSK"] * 4 + ["GFSK"] * 4


def test_skipping_stays_on_the_grid_and_still_reads_tags(loaded):
    loaded.restart()
    batches = loaded.push(SAMPLES[:200]) + loaded.skip(100) + loaded.push(SAMPLES[200:300])
    batches += loaded.skip(200) + loaded.push(SAMPLES[300:], {"rx_freq": ([9], [1e8])})
    results = as_dicts(batches)
    assert column(results[:3], "skipped") == [None, 384, None]
    assert column(results[:2], "rx_freq") == [None, 1e8]
    assert_tiled(results, 1280)


def test_positions_past_32_bits(loaded):
    loaded.restart(2**40)
    results = as_dicts(loaded.push(SAMPLES, TAGS))
    assert_tiled(results, 2**40 + 1280, start=2**40)
    assert results[1]["rx_time"] == pytest.approx((51, 0.028))


def test_settings_change_between_pushes():
    stream = StreamClassifier("radioml")
    noise = np.random.default_rng(0).normal(size=256).astype(np.float32).view(np.complex64)
    (before,) = as_dicts(stream.push(noise))
    stream.configure(mc_samples=1, min_confidence=0.99)
    (after,) = as_dicts(stream.push(noise))
    assert before["label"] in RADIOML_CLASSES
    assert before["variance"] > 0
    assert (after["label"], after["windows"], after["variance"]) == ("unknown", 1, 0)
    with pytest.raises(SettingError, match="threads cannot change"):
        stream.configure(threads=2)
