"""The field setting, with the bundled model, through real flowgraphs."""

import json
from collections import Counter

import numpy as np
import pytest
from gnuradio import abrnet

from abrnet import classify
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.io.recordings import open_recording
from abrnet.labels import FIELD_CLASSES
from abrnet.synth.field import example_signal
from flowgraphs import Chain, vector_source
from scenes import noise, qpsk, remote_control, shifted
from streams import assert_finite, assert_same, assert_tiled, column
from transmitters import TRANSMITTERS, on_air


def reports_on(samples, **settings):
    reports = Chain(vector_source(samples), abrnet.classifier(**settings)).finish()
    assert_tiled(reports, len(samples))
    assert_finite(reports)
    return reports


def signals(reports):
    return [report for report in reports if report["label"] != "noise"]


def main_label(reports):
    covered = Counter()
    for report in reports:
        covered[report["label"]] += report["sample_count"]
    return covered.most_common(1)[0][0]


@pytest.mark.parametrize(("offset", "snr_db"), [(0, 20), (0.2, 14)])
@pytest.mark.parametrize("name", TRANSMITTERS)
def test_gnu_radio_transmitters_are_named_and_measured(name, offset, snr_db):
    labels, rate, _ = TRANSMITTERS[name]
    samples, width = on_air(name, offset, snr_db)
    for report in reports_on(samples, sample_rate=rate):
        is_blurred = (name, snr_db) == ("64qam", 14)  # too noisy to tell from QAM256
        assert report["label"] in labels or (is_blurred and (report["label"], report["family"]) == ("unknown", "QAM"))
        assert report["offset"] / rate == pytest.approx(offset * (1 - width), abs=0.05 * width)
        assert report["snr_db"] == pytest.approx(snr_db, abs=2)


@pytest.mark.parametrize("label", FIELD_CLASSES)
def test_every_class_is_named(label):
    named = [main_label(signals(classify(example_signal(label, 60_000, seed)))) for seed in range(5)]
    assert named.count(label) >= 4, named


@pytest.mark.parametrize("gain", [1e-30, 1e-6, 1, 3e4, 1e30])
def test_gain_changes_only_the_power(gain):
    [report] = classify(gain * (qpsk(30_000, 8, 0.1, 20) + noise(30_000)).astype(np.complex128))
    assert report["label"] == "QPSK"
    assert report["snr_db"] == pytest.approx(20, abs=0.5)
    assert report["power_db"] == pytest.approx(10 * np.log10(100 * 1.17 / 8) + 20 * np.log10(gain), abs=0.2)


@pytest.mark.parametrize(
    "extra", [0, 20, 0.05 * shifted(np.ones(300_000), 0.31)], ids=["alone", "with a DC spike", "with a spur"]
)
def test_an_empty_channel_is_noise(extra):
    for report in reports_on(noise(300_000) + extra):
        assert (report["label"], report["windows"], report["confidence"]) == ("noise", 0, 0)
        assert list(report["probabilities"]) == pytest.approx([1 / 27] * 27)


def test_a_carrier_at_dc_with_sidebands_is_am():
    audio = np.sin(2 * np.pi * np.outer([700, 1130, 2900], np.arange(96_000)) / 48e3).sum(axis=0)
    assert set(column(reports_on(8 * (1 + 0.2 * audio) + noise(96_000), sample_rate=48e3), "label")) == {"AM-DSB"}


def test_qpsk_that_fills_the_band_under_a_dc_spike():
    assert main_label(reports_on(qpsk(50_000, 2, 0.01, 15) + noise(50_000) + 5)) == "QPSK"


def test_a_signal_outside_the_classes_is_unknown():
    five_phases = np.exp(0.4j * np.pi * np.random.default_rng(0).integers(5, size=6000)).repeat(10)
    assert main_label(reports_on(shifted(5 * five_phases, 0.1) + noise(60_000))) == "unknown"


def test_sixteen_tones_are_mfsk():
    tones = (np.random.default_rng(0).integers(16, size=600) - 7.5).repeat(100) / 100
    assert main_label(reports_on(2 * np.exp(2j * np.pi * np.cumsum(tones)) + noise(60_000))) == "MFSK"


def test_a_few_dozen_symbols_are_not_named_with_confidence():
    samples = noise(50_000)
    samples[20_000:20_400] += qpsk(400, 8, 0.2, 30)
    [burst] = signals(classify(samples))
    assert burst["confidence"] < 0.9


def test_a_lone_pulse_is_not_surely_a_carrier():
    samples = noise(50_000)
    samples[20_000:23_000] += shifted(np.full(3000, 10), 0.2)
    [pulse] = signals(classify(samples, sample_rate=1e6))
    assert pulse["label"] in ("CW", "OOK") and pulse["confidence"] < 0.9


@pytest.mark.parametrize(("offset", "label"), [(0.25, "noise"), (0.5, "noise"), (0.26, "CW")])
def test_a_converters_spur_is_told_from_a_carrier_by_its_place(offset, label):
    assert main_label(classify(noise(100_000) + shifted(np.full(100_000, 0.4), offset))) == label


def test_the_floors_that_users_set():
    samples = qpsk(30_000, 8, 0.1, 12) + noise(30_000)
    assert main_label(classify(samples, min_snr_db=9)) == "QPSK"
    assert main_label(classify(samples, min_snr_db=15)) == "noise"
    assert main_label(classify(samples, min_confidence=1)) == "unknown"


@pytest.mark.parametrize("rate", [48e3, 250e3, 2.4e6])
def test_a_steady_signal_gives_2_to_20_reports_a_second(rate):
    samples = np.tile(qpsk(48_000, 8, 0.1, 20), int(2 * rate) // 48_000)
    reports = classify(samples + noise(len(samples)), sample_rate=rate)
    assert 4 <= len(reports) <= 40
    assert set(column(reports, "label")) == {"QPSK"}


def test_the_report_interval_can_be_set():
    reports = classify(qpsk(200_000, 8, 0.1, 20) + noise(200_000), sample_rate=1e6, report_interval=0.02)
    assert column(reports, "sample_count") == [20_000] * 10


def with_bursts():
    samples, starts = noise(700_000), [40_000, 333_000, 374_700, 600_000]
    for index, start in enumerate(starts):
        samples[start : start + 800] += qpsk(800, 8, [0.2, -0.3][index % 2], 20, index)
    return samples, starts


def test_each_burst_gets_a_report_of_its_own_even_across_spans():
    samples, starts = with_bursts()
    bursts = signals(reports_on(samples, sample_rate=1e6))
    assert column(bursts, "label") == ["QPSK"] * 4
    assert column(bursts, "sample_start") == pytest.approx(starts, abs=500)
    assert column(bursts, "sample_count") == pytest.approx([800] * 4, abs=800)
    assert column(bursts, "offset") == pytest.approx([2e5, -3e5] * 2, abs=8e3)


@pytest.mark.parametrize("size", [1000, 8191, 300_000])
def test_reports_do_not_depend_on_how_the_stream_is_cut(size):
    samples, stream = with_bursts()[0], StreamClassifier(sample_rate=1e6)
    results = [result for start in range(0, len(samples), size) for result in stream.push(samples[start:][:size])]
    assert_same(as_dicts(results + stream.flush()), classify(samples, sample_rate=1e6))


def test_the_pulses_of_a_packet_stay_together_and_packets_apart():
    packet, silence = remote_control(300, 0.07, 20), np.zeros(200_000)
    samples = np.concatenate([silence, packet, silence, packet, silence])
    samples = samples + noise(len(samples))
    packets = signals(reports_on(samples, sample_rate=2e6))
    assert column(packets, "label") == ["OOK", "OOK"]
    assert column(packets, "sample_count") == pytest.approx([len(packet)] * 2, rel=0.1)
    assert len(signals(classify(samples, sample_rate=2e6, hang_time=0.2))) == 1


def test_several_signals_are_ranked_by_power():
    wanted = [("BPSK", -0.3, 30), ("OFDM", 0.3, 22), ("FSK4", 0.05, 15)]
    samples = sum(example_signal(label, 60_000, 1, 200, offset) * 10 ** (snr / 20) for label, offset, snr in wanted)
    reports = reports_on(samples + noise(60_000), max_signals=8)
    assert [(r["rank"], r["label"]) for r in reports] == [(0, "BPSK"), (1, "OFDM"), (2, "FSK4")]
    assert column(reports, "offset") == pytest.approx([-0.3, 0.3, 0.05], abs=0.01)


@pytest.mark.parametrize("count", [1, 63, 64, 127, 129, 700])
def test_the_shortest_streams_are_reported(count):
    assert column(reports_on(noise(count)), "label") == ["noise"]


def test_monte_carlo_draws_follow_the_seed():
    samples = example_signal("QAM16", 4000, snr_db=6)
    first, again, other, single = (classify(samples, **s)[0] for s in ({}, {}, {"seed": 1}, {"mc_samples": 1}))
    assert first["variance"] == again["variance"] != other["variance"]
    assert first["mutual_information"] > 0
    assert single["variance"] == 0


def test_real_recordings(test_data):
    """Each is judged by the label that covers most of its active samples."""
    outcomes, manifest = {}, json.loads((test_data / "captures/manifest.json").read_text())
    for entry in manifest:
        samples = open_recording(test_data / "captures" / entry["file"]).read()
        rate = entry["sample_rate"] or 0
        band = {key: entry[key] * rate for key in ("offset", "bandwidth") if entry["manual"]}
        reports = classify(samples, sample_rate=rate, **band)
        active = [
            report | {"sample_count": min(report["sample_start"] + report["sample_count"], high) - max(start, low)}
            for report in (reports if "noise" in entry["accept"] else signals(reports))
            for low, high in entry["active"]
            if (start := report["sample_start"]) < high and start + report["sample_count"] > low
        ]
        if (label := main_label(active) if active else "noise") not in entry["accept"]:
            outcomes[entry["file"]] = label
    assert len(outcomes) <= len(manifest) / 16, outcomes
    assert sum(label not in ("noise", "unknown") for label in outcomes.values()) <= len(manifest) / 32, outcomes
