"""The life of a transmission on the `signals` port: its events, their timing, and the limits of the tracker."""

import tracemalloc
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abrnet import classify, find_transmissions
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.signals import tracker
from bands import Air, ends, fsk, linear, listen, pulses
from scenes import noise
from streams import assert_finite, assert_same, assert_tiled, run_stream

RATE = 1e6


@cache
def busy():
    air = Air(800_000).add(linear(800_000, 20), -0.2, 0.068, 18)
    air.add(fsk(30_000, 50, 0.8), 0.3, 0.035, 28, 150_000).add(fsk(30_000, 50, 0.8, 1), 0.3, 0.035, 28, 600_000)
    return air.add(pulses(200), 0.1, 0.02, 20, 300_000)


def stories(results):
    by_id = defaultdict(list)
    for result in results:
        by_id[result.get("signal_id")].append(result)
    return by_id


def test_each_transmission_starts_and_ends_once_and_listening_tiles_the_stream():
    told = stories(listen(busy().samples))
    listened = told.pop(None)
    assert_tiled(listened, len(busy().samples))
    assert {(result["event"], result["label"]) for result in listened} == {("listened", "noise")}
    assert len(told) == len(busy().sent)
    for story in told.values():
        assert [result["event"] for result in story] == ["start", *["update"] * (len(story) - 2), "end"]
        assert len({result["sample_start"] for result in story}) == 1
    assert max(map(len, told.values())) > 2


def test_out_shows_the_strongest_of_the_same_transmissions():
    results = listen(busy().samples, ports=("out", "signals"))
    out = [result for result in results if "rank" in result]
    assert_tiled(out, len(busy().samples))
    labels = {result["signal_id"]: result["label"] for result in results if result.get("event") == "end"}
    assert all(result["label"] == labels[result["signal_id"]] for result in out)
    at = {place: next(r for r in reversed(out) if r["sample_start"] <= place)["offset"] for place in (100_000, 165_000)}
    assert at == pytest.approx({100_000: -2e5, 165_000: 3e5}, abs=5e3)


def test_the_one_call_form_lists_them_by_their_starts():
    found = find_transmissions(busy().samples, sample_rate=RATE, center_freq=434e6)
    assert [round(result["frequency"] / 1e5) for result in found] == [4338, 4343, 4341, 4343]


@settings(max_examples=4, deadline=None)
@given(st.lists(st.integers(0, 800_000), max_size=12))
def test_any_cutting_gives_the_same_transmissions(cuts):
    stream = StreamClassifier(ports=("out", "signals", "baseband"), sample_rate=RATE)
    whole, cut = (run_stream(stream, busy().samples, cuts=places) for places in ((), cuts))
    assert whole[0]["run_id"] != cut[0]["run_id"]
    assert_same(*([{k: v for k, v in r.items() if k != "run_id"} for r in results] for results in (whole, cut)), 1e-3)


@pytest.mark.parametrize(
    ("narrowing", "offsets"),
    [
        ({"offset": 3e5, "bandwidth": 1e5}, [3, 3]),
        ({"ignore": [(-2.6e5, -1.4e5)]}, [3, 1, 3]),
        ({"min_snr_db": 26, "ignore": [(5e4, 1.5e5)]}, [3, 3]),
    ],
)
def test_settings_narrow_the_search(narrowing, offsets):
    assert [round(result["offset"] / 1e5) for result in ends(busy().samples, **narrowing)] == offsets


def test_a_retune_ends_every_transmission_and_ids_are_not_reused():
    stream = StreamClassifier(ports="signals", sample_rate=RATE, settling_time=0)
    results = run_stream(stream, busy().samples, {"rx_freq": ([0, 100_000], [1e8, 2e8])})
    steady = [r for r in results if r["event"] == "end" and r["offset"] < 0]
    assert [(r["sample_start"], r["sample_count"], r["rx_freq"]) for r in steady] == [
        (0, 100_000, 1e8),
        (100_000, 700_000, 2e8),
    ]
    assert steady[0]["signal_id"] != steady[1]["signal_id"]


@pytest.mark.parametrize("rate", [48e3, 250e3, 2.4e6])
@pytest.mark.parametrize("seconds", [0.1, 0.45])
def test_an_end_is_told_within_the_hang_time_and_a_tenth_of_a_second(rate, seconds):
    start, length, per_symbol = int(0.13 * rate), int(seconds * rate), int(rate / 8000)
    air = Air(start + length + int(0.3 * rate), rate).add(linear(length, per_symbol), 0.2, 1.35 / per_symbol, 20, start)
    stream, size = StreamClassifier(ports="signals", sample_rate=rate), int(rate / 500)
    told = [
        at + size
        for at in range(0, len(air.samples), size)
        for result in as_dicts(stream.push(air.samples[at : at + size]))
        if result["event"] == "end"
    ]
    assert len(told) == 1
    assert told[0] - start - length <= 48 * per_symbol + 0.1 * rate


def test_past_the_limit_the_weakest_are_passed_over_and_counted(monkeypatch, caplog):
    monkeypatch.setattr(tracker, "MOST_SIGNALS", 3)
    air = Air(800_000)
    for number, snr_db in enumerate([25, 12, 30, 15, 20]):
        air.add(linear(800_000, 50, number), 0.15 * number - 0.33, 0.027, snr_db)
    results = listen(air.samples)
    assert sorted(round(r["offset"] / 1e4) for r in results if r["event"] == "end") == [-33, -3, 27]
    assert sum(result.get("passed_over", 0) for result in results) == 2
    assert "weakest are passed over" in caplog.text


def test_memory_does_not_grow_with_a_transmissions_length():
    second = Air(48_000, 48e3).add(linear(48_000, 8), 0.25, 0.17).samples
    stream, held = StreamClassifier(ports=("out", "signals", "baseband"), sample_rate=48e3), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(8):
            stream.push(second)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 200_000


@pytest.mark.parametrize("rate", [48e3, 2e6, 20e6])
def test_noise_holds_no_transmission(rate):
    assert ends(noise(2_000_000, int(rate)), rate) == []


def test_the_detector_shows_its_floor_and_boxes():
    stream, views = StreamClassifier(sample_rate=RATE), []
    stream.watch_detector(views.append)
    run_stream(stream, busy().samples)
    assert np.median([view.floor for view in views]) == pytest.approx(1, rel=0.1)
    assert sum(not box.is_muted for view in views for box in view.boxes) == len(busy().sent)


DEGENERATE = {
    "zeros": lambda time: 0 * time,
    "constant": lambda time: 1 + 0 * time,
    "step": lambda time: time > len(time) // 2,
    "impulse": lambda time: time == len(time) // 3,
    "impulses": lambda time: time % 1000 == 0,
    "half the rate": lambda time: 1 - 2 * (time % 2),
    "tone": lambda time: np.exp(0.5j * np.pi * time),
    "ramp": lambda time: time,
    "silence, then noise": lambda time: noise(len(time)) * (time > len(time) // 2),
    "noise, then silence": lambda time: noise(len(time)) * (time < len(time) // 2),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "rate"), [(150, 0), (5000, 0), (40_000, 8e3), (200_000, 1e6)])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_samples_are_reported_whole(name, count, rate):
    reports = classify(DEGENERATE[name](np.arange(count)).astype(np.complex64), sample_rate=rate)
    assert_tiled(reports, count)
    assert_finite(reports)
    if name in ("zeros", "constant", "silence, then noise", "noise, then silence"):
        assert {report["label"] for report in reports} == {"noise"}
