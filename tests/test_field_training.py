"""Making field models, and teaching one a user's signals."""

import json

import numpy as np
import pytest
from gnuradio import abrnet

from abrnet import classify
from abrnet.errors import FileError
from abrnet.inference.model_file import load_model
from abrnet.io.labelled import load_excerpts
from abrnet.labels import FIELD_CLASSES
from abrnet.synth.field import example_signal
from abrnet_cli.main import main
from flowgraphs import Chain, vector_source
from scenes import noise, shifted


def warble(seed, count=40_000):
    """A kind of signal that is in no class: a tone that climbs five steps and begins again."""
    rng = np.random.default_rng(seed)
    dwell = rng.integers(60, 120)
    steps = (np.arange(count) // dwell % 5 - 2) * rng.uniform(1.5, 2.5) / dwell
    return shifted(3 * np.exp(2j * np.pi * np.cumsum(steps)), rng.uniform(-0.2, 0.2)) + noise(count, seed)


def save_sigmf(path, samples, annotations, frequency=100e6):
    samples.astype(np.complex64).tofile(path.with_suffix(".sigmf-data"))
    metadata = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.2.0"},
        "captures": [{"core:sample_start": 0, "core:frequency": frequency}],
        "annotations": annotations,
    }
    path.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
    return path.with_suffix(".sigmf-meta")


def test_a_new_class_is_taught_and_found_in_a_flowgraph(tmp_path, capsys):
    (tmp_path / "mine/warble").mkdir(parents=True)
    for seed in range(4):
        warble(seed).tofile(tmp_path / f"mine/warble/{seed}.cf32")
    path = tmp_path / "mine.abrnet"
    assert main(["train", str(tmp_path / "mine"), "-o", str(path), "--scenes", "600", "--epochs", "30"]) == 0
    assert "3 recordings learnt, 1 held out" in capsys.readouterr().out
    assert load_model(path).classes == (*FIELD_CLASSES, "warble")

    [report] = Chain(vector_source(warble(9)), abrnet.classifier(str(path))).finish()
    assert (report["label"], report["model"]) == ("warble", "mine")
    for label in ("BPSK", "QPSK", "FSK4", "OFDM", "CHIRP"):
        assert classify(example_signal(label, 40_000), path)[0]["label"] == label
    assert classify(noise(40_000), path)[0]["label"] == "noise"


def test_annotations_give_the_label_the_samples_and_the_band(tmp_path):
    samples = warble(0)
    annotation = {"core:sample_start": 1000, "core:sample_count": 9000, "core:label": "warble"}
    edges = {"core:freq_lower_edge": 100.1e6, "core:freq_upper_edge": 100.3e6}
    save_sigmf(tmp_path / "one", samples, [annotation | edges, {"core:sample_start": 5}])
    [excerpt] = load_excerpts([tmp_path])
    assert (excerpt.label, excerpt.sample_rate, excerpt.band) == ("warble", 1e6, pytest.approx((0.2, 0.2)))
    assert np.array_equal(excerpt.samples, samples[1000:10_000])


def test_recordings_without_labels_are_refused(tmp_path):
    with pytest.raises(FileError, match="holds no SigMF recordings"):
        load_excerpts([tmp_path])
    with pytest.raises(FileError, match="no annotation with a core:label"):
        load_excerpts([save_sigmf(tmp_path / "one", warble(0), [])])


def test_a_label_with_one_recording_cannot_be_checked(tmp_path, capsys):
    meta = save_sigmf(tmp_path / "one", warble(0), [{"core:sample_start": 0, "core:label": "warble"}])
    assert main(["train", str(meta), "-o", str(tmp_path / "mine.abrnet")]) == 1
    assert "'warble' needs another recording" in capsys.readouterr().err
    assert not (tmp_path / "mine.abrnet").exists()


def test_a_field_model_is_trained_from_nothing(tmp_path):
    path = tmp_path / "small.abrnet"
    assert main(["train", "field", "-o", str(path), "--scenes", "200", "--epochs", "1", "--batch-size", "64"]) == 0
    model = load_model(path)
    assert (model.mode, model.classes, model.front_end["version"]) == ("field", FIELD_CLASSES, 1)
    assert model.provenance["fusion"]["validation_accuracy"] > 0.35  # always saying noise gives about 0.25
    assert classify(noise(20_000), path)[0]["label"] == "noise"
