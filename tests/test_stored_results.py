"""A taught model, annotations and a log as release 0.1 wrote them. Never make them again."""

from pathlib import Path

import pytest

from abrnet import classify
from abrnet.io.labelled import load_excerpts
from abrnet.io.messages import from_frame
from abrnet.io.recordings import open_recording

STORED = Path(__file__).parent / "stored"


def test_the_taught_model_names_its_signal():
    samples = open_recording(STORED / "beacon.cs8").read()
    [report] = classify(samples, STORED / "taught-1.abrnet", sample_rate=250e3)
    assert report["label"] == "BEACON"
    assert report["confidence"] > 0.7
    assert report["offset"] == pytest.approx(-37.5e3, abs=1e3)


def test_the_annotated_recording_opens_with_its_labels():
    recording = open_recording(STORED / "annotated-1.sigmf-meta")
    assert (recording.sample_rate, len(recording.read())) == (250e3, 30000)
    assert recording.captures[-1].center_freq == 433.92e6
    excerpts = load_excerpts([STORED / "annotated-1.sigmf-meta"], own_annotations=True)
    assert {(excerpt.label, len(excerpt.samples)) for excerpt in excerpts} == {("QPSK", 12288), ("GFSK", 12336)}


def test_the_log_is_read_whole():
    results = [from_frame(line) for line in (STORED / "log-1.jsonl").read_bytes().splitlines()]
    assert [result["label"] for result in results] == ["QPSK"] * 3 + ["noise"] * 2 + ["GFSK"] * 3
    assert sum(result["sample_count"] for result in results) == 30000
    assert {(result["receiver"], result["format_version"]) for result in results} == {("roof", 1)}
