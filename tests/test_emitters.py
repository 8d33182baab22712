"""Transmissions become emitters, with their occupancy."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from abrnet.survey import Survey, row_of
from survey_messages import CENTRE, DATE, Sent, logged, reports, signals

CARRIER = Sent("QPSK", -300e3, 60e3, 0, 4)
REMOTE = [Sent("GFSK", 100e3 + 2e3 * (-1) ** n, 28e3, 0.1 + 0.4 * n, 0.1) for n in range(10)]


def surveyed(*streams, **options):
    survey = Survey(**options)
    for stream in streams:
        for result in stream:
            survey.add(result)
    assert not survey.malformed
    return survey


def table(*streams, keys=("family", "transmissions", "occupancy")):
    rows = surveyed(*streams).rows()
    return [tuple(round(row[key], 3) if isinstance(row[key], float) else row[key] for key in keys) for row in rows]


def bursts(label, offsets, bandwidth, first=0.0):
    return [Sent(label, offset, bandwidth, first + 0.2 * n, 0.1) for n, offset in enumerate(offsets)]


def test_a_row_has_what_was_heard():
    rates = [4800, 9600, 4801, 4799, 4800]
    sent = [Sent("GFSK", 1e5, 2e4, 1 + n, 0.5, {"symbol_rate": rate}) for n, rate in enumerate(rates)]
    (row,) = surveyed(logged(signals(sent, 10))).rows()
    expected = {"frequency": CENTRE + 1e5, "bandwidth": 2e4, "transmissions": 5, "occupancy": 0.25, "snr_db": 20}
    expected |= {"symbol_rate": 4800, "first_seen": DATE + 1, "last_seen": DATE + 5.5, "confidence": 0.9}
    assert {key: row[key] for key in expected} == approx(expected, abs=1e-3)
    assert (row["label"], row["family"], row["sources"], row["dated"]) == ("GFSK", "FSK", ["roof"], True)


@pytest.mark.parametrize("port", [signals, reports, lambda *args: reports(*args, identities=False)])
def test_every_kind_of_log_gives_the_same_rows(port):
    assert table(logged(port([CARRIER, *REMOTE], 4))) == [("PSK", 1, 1), ("FSK", 10, 0.25)]


def test_a_log_of_both_ports_counts_nothing_twice():
    both = reports([CARRIER, *REMOTE], 4) + signals([CARRIER, *REMOTE], 4)
    both.sort(key=lambda result: (result["sample_start"] + result["sample_count"]) // 100_001)
    assert "rank" in both[0]
    keys = "transmissions", "airtime", "listened"
    assert table(logged(both), keys=keys) == [(1, 4, 4), (10, 1, 4)]


def test_a_log_that_several_runs_appended_to():
    runs = reports(REMOTE, 4, identities=False), signals(REMOTE, 4), reports(REMOTE, 4), reports(REMOTE, 4)
    assert table(*map(logged, runs)) == [("FSK", 40, 0.25)]


@pytest.mark.parametrize(
    ("brief", "rows"),
    [
        (Sent("WBFM", 101e3, 47e3, 3, 0.001), [("FM", 2, 10e3)]),
        (Sent("AM-DSB", 99e3, 94e3, 3, 0.0005), [("FM", 2, 10e3)]),
        (Sent("GFSK", 101e3, 20e3, 3, 0.02), [("FM", 1, 10e3), ("FSK", 1, 20e3)]),
        (Sent("CW", 101e3, 500, 3, 0.1), [("FM", 1, 10e3), ("CW", 1, 500)]),
        (Sent("OOK", 200e3, 47e3, 3, 0.001), [("FM", 1, 10e3), ("ASK", 1, 47e3)]),
    ],
)
def test_what_a_retune_leaves_of_a_signal_is_no_new_emitter(brief, rows):
    heard = signals([Sent("NBFM", 100e3, 10e3, 0, 2), brief], 4)
    assert table(heard, keys=("family", "transmissions", "bandwidth")) == rows


def test_the_stored_log_of_format_1():
    lines = (Path(__file__).parent / "stored/log-1.jsonl").read_text().splitlines()
    rows = surveyed(map(json.loads, lines)).rows()
    assert [(row["label"], row["transmissions"], *row["sources"]) for row in rows] == [
        ("GFSK", 1, "roof"),
        ("QPSK", 1, "roof"),
    ]
    assert [row["frequency"] for row in rows] == approx([433.87e6, 433.97e6], abs=200)
    assert [row["occupancy"] for row in rows] == approx([0.41, 0.41], abs=0.01)


@pytest.mark.parametrize("bandwidth", [500, 3e3, 28e3])
@pytest.mark.parametrize("seed", range(3))
def test_a_crystals_scatter_is_one_emitter(bandwidth, seed):
    offsets = 1e5 + np.random.default_rng(seed).uniform(-3e3, 3e3, 50)
    assert table(signals(bursts("OOK", offsets, bandwidth), 10)) == [("ASK", 50, 0.5)]


@pytest.mark.parametrize(("spacing", "bandwidth"), [(6.25e3, 4e3), (12.5e3, 11e3), (200e3, 190e3)])
def test_neighbouring_channels_are_apart(spacing, bandwidth):
    sent = bursts("NBFM", [spacing * (n % 3 - 1) for n in range(12)], bandwidth)
    assert table(signals(sent, 4)) == [("FM", 4, 0.1)] * 3


def test_carriers_on_the_air_together_are_apart_however_close():
    sent = [Sent("CW", 1e5 + 800 * n, 30, visit, 1) for visit in range(3) for n in range(5)]
    assert table(signals(sent, 3)) == [("CW", 3, 1)] * 5


def test_two_kinds_of_signal_in_one_channel_are_two():
    sent = bursts("GFSK", [0] * 5, 2e4) + bursts("OOK", [1] * 5, 2e4, 1) + bursts("GFSK", [2] * 2, 2e5, 2)
    assert table(signals(sent, 4), keys=("family", "transmissions")) == [("FSK", 5), ("ASK", 5), ("FSK", 2)]


def test_classes_of_one_family_are_one_emitter_with_the_commonest_label():
    sent = bursts("CPFSK", [0] * 2, 2e4) + bursts("GFSK", [0] * 5, 2e4, 1)
    assert table(signals(sent, 4), keys=("label", "transmissions")) == [("GFSK", 7)]


@pytest.mark.parametrize(("unnamed", "expected"), [(2, [("GFSK", 10)]), (8, [("GFSK", 8), ("unknown", 8)])])
def test_a_few_unnamed_bursts_belong_to_their_channels_owner(unnamed, expected):
    sent = bursts("unknown", [10] * unnamed, 2e4) + bursts("GFSK", [0] * 8, 2e4, 2)
    assert table(signals(sent, 4), keys=("label", "transmissions")) == expected


@pytest.mark.parametrize("port", [signals, reports])
def test_occupancy_counts_only_the_time_on_that_frequency(port):
    elsewhere, overlapping = port([], 4, start=4, centre=868e6), port([], 4, start=8, centre=CENTRE + 4e5)
    assert table(port([CARRIER, *REMOTE], 4), elsewhere, overlapping) == [("PSK", 1, 1), ("FSK", 10, 0.125)]


def test_occupancy_leaves_out_offsets_that_were_not_searched():
    narrowed = signals([], 4, start=4, watched=[-5e5, -4e5, 0.0, 5e5])
    assert table(signals([CARRIER, *REMOTE], 4), narrowed) == [("PSK", 1, 1), ("FSK", 10, 0.125)]


def test_a_filter_before_the_sink_does_not_inflate_occupancy():
    passed = [result for result in reports(REMOTE, 4) if result["label"] != "noise"]
    assert table(logged(passed)) == [("FSK", 10, approx(0.27, abs=0.01))]
    assert table(result for result in signals(REMOTE, 4) if result["event"] == "end") == [("FSK", 10, None)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_rotated_log_in_either_order(order):
    whole = logged(signals([Sent("QPSK", 0, 6e4, 0, 3)], 4))
    parts = [whole[:41], whole[41:]][::order]
    assert table(*parts, keys=["occupancy"]) == [(approx(0.75, abs=0.03),)]
    assert table(whole[41:], keys=["occupancy"]) == [(approx(0.5, abs=0.05),)]


def test_receivers_whose_identities_collide_are_told_apart():
    roof, shed = logged(signals([CARRIER], 4)), logged(signals(REMOTE, 4, run="b"), "shed")
    mixed = sorted(roof + shed, key=lambda result: result["host_time"])
    assert table(mixed, keys=("transmissions", "sources")) == [(1, ["roof"]), (10, ["shed"])]


def test_offsets_from_unknown_centres_are_not_compared():
    streams = [logged(signals(REMOTE, 4, centre=0, run=name), name) for name in ("a", "b")]
    keys = "frequency", "frequency_unit", "occupancy"
    assert table(*streams, keys=keys) == [(1e5, "Hz from the centre", 0.25)] * 2


def test_a_transmission_shows_while_it_lasts_and_keeps_its_row():
    survey, seen = Survey(), []
    for result in signals([CARRIER], 4):
        survey.add(result)
        seen += [(row["emitter_id"], row["transmissions"], row["on_air"]) for row in survey.rows()]
    assert set(seen[:-1]) - {(0, 1, False)} == {(0, 1, True)} and seen[-1] == (0, 1, False)


def test_a_message_leads_to_its_row():
    results = signals([CARRIER, *REMOTE, *bursts("unknown", [1e5], 28e3)], 4)
    rows = surveyed(results).rows()
    found = {(result["label"], row and row["label"]) for result in results for row in [row_of(result, rows)]}
    assert found == {("QPSK", "QPSK"), ("GFSK", "GFSK"), ("unknown", "GFSK"), ("noise", None)}
    assert row_of(signals(bursts("GFSK", [3e5], 28e3), 0)[0], rows) is None


def test_times_follow_the_samples_and_the_clock():
    def span(results):
        (row,) = surveyed(results).rows()
        return row["first_seen"], row["last_seen"]

    assert span(signals(REMOTE, 4)) == approx((0.1, 3.8))
    assert span(logged(signals(REMOTE, 4), speed=50)) == approx((DATE, DATE + 3.7), abs=0.11)
    stamped = [result | {"rx_time": [1_700_000_000, result["sample_start"] / 1e6]} for result in signals(REMOTE, 4)]
    assert span(logged(stamped)) == approx((1_700_000_000.1, 1_700_000_003.8), abs=1e-3)
    lost = logged(signals(REMOTE, 4))
    for result in lost[30:]:
        result["host_time"] += 60
    assert span(lost) == approx((DATE + 0.1, DATE + 63.8), abs=1e-3)


def test_memory_does_not_grow_with_time():
    """Every burst is on a new frequency, every run is new, and some ends are lost."""
    survey, sizes = Survey(max_emitters=100), []
    tracemalloc.start()
    for run in range(2400):
        sent = [CARRIER._replace(seconds=0.1), Sent("GFSK", run * 2e4, 1e4, 0, 0.01)]
        for result in signals(sent, 0.1, run=str(run))[: 4 + run % 2]:
            survey.add(result)
        if run in (1200, 2399):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    survey.flush()
    rows = survey.rows()
    assert sizes[1] < 1.1 * sizes[0]
    assert rows[0]["transmissions"] == 2400 and len(rows) + survey.emitters.forgotten == 2401


VALUES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.lists(st.integers(), max_size=3)
)


@pytest.mark.parametrize("port", [signals, reports])
@given(value=VALUES)
def test_no_value_of_any_key_spoils_the_rows(port, value):
    results = logged(port(REMOTE[:1], 0.3))
    survey = Survey()
    for result in results:
        for key in [*result, "watched", "rx_time", "symbol_rate", "skipped", "passed_over"]:
            survey.add(result | {key: value})
    survey.flush()
    assert json.dumps(survey.rows(), allow_nan=False)
