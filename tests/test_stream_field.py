"""What tags, setters and skipping do to the field setting, in the library and in flowgraphs."""

import numpy as np
import pytest
from gnuradio import abrnet, blocks
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from abrnet import classify
from abrnet.errors import SettingError
from abrnet.inference.blas import one_blas_thread
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from flowgraphs import Chain, endless, tag, vector_source, wait_until
from streams import assert_finite, assert_same, assert_tiled, clean_frames, column, field_signal, run_stream

RATE, BREAK = 1e6, 70_001
QPSK = field_signal("QPSK")
TWO = np.concatenate([QPSK[:BREAK], field_signal("BPSK")[BREAK:]])


@pytest.fixture(scope="module")
def loaded():
    return StreamClassifier("auto", settling_time=0)


def starts(results):
    return column(results, "sample_start")


def test_tags_give_hertz_and_time(loaded):
    tags = {"rx_rate": ([0], [RATE]), "rx_freq": ([0], [4e8]), "rx_time": ([0], [(60, 0.0)]), "true_snr": ([0], [20])}
    results = run_stream(loaded, QPSK, tags)
    assert_tiled(results, len(QPSK))
    for result in results:
        assert (result["label"], result["model"], result["rank"], result["true_snr"]) == ("QPSK", "field", 0, 20)
        assert result["offset"] == pytest.approx(1e5, abs=0.05 * result["bandwidth"])
        assert result["frequency"] == 4e8 + result["offset"]
        assert result["rx_time"] == pytest.approx((60, result["sample_start"] / RATE))


def test_with_no_rate_frequencies_are_fractions():
    result = classify(QPSK, center_freq=4e8)[0]
    assert result["offset"] == pytest.approx(0.1, abs=0.01)
    assert not result.keys() & {"frequency", "sample_rate", "rx_time"}
    with pytest.raises(SettingError, match="no sample rate is known"):
        classify(QPSK, offset=1e5, bandwidth=5e4)


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        ({"rx_freq": 2e8}, True),
        ({"rx_rate": 2e6}, True),
        ({"rx_time": (61, 0.0)}, True),
        ({"rx_freq": 1e8, "rx_rate": RATE}, True),
        ({"rx_freq": 1e8}, False),
        ({"rx_freq": 1e8, "rx_rate": RATE, "rx_time": (60, BREAK / RATE)}, False),
    ],
    ids=["retune", "new rate", "gap", "overflow with no clock", "repeated", "on time"],
)
def test_reports_end_exactly_at_a_retune_or_gap(loaded, later, breaks):
    tags = {"rx_rate": ([0], [RATE]), "rx_freq": ([0], [1e8]), "rx_time": ([0], [(60, 0.0)])}
    for key, value in later.items():
        tags[key] = [0, BREAK], [*tags[key][1], value]
    results = run_stream(loaded, TWO if breaks else QPSK, tags)
    assert_tiled(results, len(TWO))
    assert (BREAK in starts(results)) == breaks
    if breaks:
        assert column(results, "label") == ["QPSK" if start < BREAK else "BPSK" for start in starts(results)]
        assert column(results, "rx_freq") == [
            1e8 if at < BREAK else later.get("rx_freq", 1e8) for at in starts(results)
        ]


def test_a_retune_by_hand_passes_over_the_settling_time():
    stream = StreamClassifier(sample_rate=RATE, settling_time=0.01)
    batches = stream.configure(center_freq=1e8) + stream.push(TWO[:BREAK])
    batches += stream.configure(center_freq=2e8) + stream.push(TWO[BREAK:]) + stream.flush()
    results = as_dicts(batches)
    assert_tiled(results, len(TWO))
    (first,) = [result for result in results if "skipped" in result]
    assert (first["sample_start"], first["skipped"], first["rx_freq"]) == (BREAK + 10_000, 10_000, 2e8)


def test_auto_turns_to_radioml_at_its_tag(loaded):
    samples = np.concatenate([QPSK[:BREAK], clean_frames("BPSK", 3)])
    results = run_stream(loaded, samples, {"radioml_frame": (BREAK + 128 * np.arange(3), [0, 1, 2])})
    assert_tiled(results, len(samples))
    assert column(results[-4:], "model") == ["field", "radioml", "radioml", "radioml"]
    assert column(results[-4:], "label") == ["QPSK", "BPSK", "BPSK", "BPSK"]


@settings(max_examples=8)
@given(st.lists(st.integers(0, len(TWO)), max_size=12))
def test_any_cutting_gives_the_same_reports(loaded, cuts):
    tags = {"rx_rate": ([0], [RATE]), "rx_freq": ([BREAK], [1e8]), "true_label": ([0, BREAK], ["QPSK", "BPSK"])}
    results = run_stream(loaded, TWO, tags, cuts)
    assert_same(results, run_stream(loaded, TWO, tags), tolerance=1e-3)
    assert column(results, "true_label") == column(results, "label")


@settings(max_examples=8)
@given(st.floats(-15, 15))
def test_any_gain_gives_the_same_labels(loaded, exponent):
    results, plain = run_stream(loaded, QPSK * np.float32(10**exponent)), run_stream(loaded, QPSK)
    assert column(results, "label") == column(plain, "label")
    assert results[0]["power_db"] == pytest.approx(plain[0]["power_db"] + 20 * exponent, abs=0.1)


@given(st.lists(st.tuples(st.integers(0, 40_000), st.integers(1, 40_000), st.floats(width=32)), min_size=1, max_size=3))
def test_any_samples_give_finite_reports_that_tile(loaded, stretches):
    samples = QPSK[:40_000].copy()
    for start, length, value in stretches:
        samples[start : start + length] = value
    results = run_stream(loaded, samples)
    assert_tiled(results, len(samples))
    assert_finite(results)


def test_the_block_agrees_with_the_library(loaded):
    source = vector_source(TWO, [tag(0, "rx_rate", RATE), tag(BREAK, "rx_freq", 1e8)])
    expected = run_stream(loaded, TWO, {"rx_rate": ([0], [RATE]), "rx_freq": ([BREAK], [1e8])})
    assert_same(Chain(source, abrnet.classifier()).finish(5000), expected, tolerance=1e-3)


def test_the_last_report_is_delivered_however_short_the_stream():
    graph = Chain(vector_source(QPSK), abrnet.classifier("field"))
    for length in [1, 2, 127, 129, 2**17, 2**17 + 1, *range(1000, 9000, 100)]:
        graph.stream[0].set_data(QPSK[:length])
        assert_tiled(graph.finish(), length)
        graph.results.clear()


def test_setters_retune_a_running_block():
    band = classify(QPSK, sample_rate=RATE)[0]["bandwidth"]
    both = QPSK + 0.5 * field_signal("BPSK", offset=-0.3)
    with endless(both, abrnet.classifier(sample_rate=RATE, center_freq=1e8), rate=RATE) as graph:
        graph.wait_for_more()
        graph.classifier.configure(offset=-3e5, bandwidth=band, center_freq=2e8)
        wait_until(lambda: column(graph.results, "rx_freq").count(2e8) > 1)
    before, after = graph.results[0], next(result for result in graph.results if result["rx_freq"] == 2e8)
    assert (before["label"], after["label"]) == ("QPSK", "BPSK")
    assert after["frequency"] == pytest.approx(2e8 - 3e5, abs=2e4)
    assert after["skipped"] >= 0.05 * RATE
    assert_tiled(graph.results, graph.results[-1]["sample_start"] + graph.results[-1]["sample_count"])


@pytest.mark.parametrize("tags", [[], [tag(0, "rx_rate", RATE)]], ids=["no rate", "tagged rate"])
def test_an_offset_outside_the_stream_is_refused_and_the_block_runs_on(tags):
    with Chain(vector_source(QPSK, tags, repeat=True), abrnet.classifier()) as graph:
        graph.wait_for_more()
        with pytest.raises(SettingError, match="offset must be within"):
            graph.classifier.set_offset(9e5)
        graph.wait_for_more(3)
    assert graph.classifier.error is None


def test_skip_accounts_for_every_sample():
    count = 30_000_000
    classifier = abrnet.classifier(sample_rate=1e5, overload="skip")
    results = Chain(vector_source(QPSK, repeat=True), blocks.head(8, count), classifier).finish()
    assert_tiled(results, count)
    assert any(column(results, "skipped"))


def test_blas_keeps_to_one_thread_until_the_last_classifier_is_done():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}
