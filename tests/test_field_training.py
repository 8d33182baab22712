"""Making field models, and teaching one a user's signals."""

import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from gnuradio import abrnet

from abrnet import classify
from abrnet.errors import AbrnetError, FileError
from abrnet.inference.field_model import stages_of
from abrnet.inference.fusion import FusionNetwork
from abrnet.inference.model_file import load_model
from abrnet.io.labelled import load_excerpts
from abrnet.io.recordings import open_recording
from abrnet.labels import FIELD_CLASSES
from abrnet.recognise.front_end import LATEST, FrontEnd
from abrnet.synth.field import example_signal
from abrnet.training import field_training, shards
from abrnet.training.field_fusion import restore_fusion
from abrnet_cli.main import main
from flowgraphs import Chain, vector_source
from scenes import noise, shifted

STORED = Path(__file__).parent / "stored"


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


def teach(*arguments):
    return main(["train", *map(str, arguments), "--scenes", "900", "--epochs", "14"])


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    (folder / "mine/warble").mkdir(parents=True)
    for seed in range(4):
        warble(seed).tofile(folder / f"mine/warble/{seed}.cf32")
    assert teach(folder / "mine", "-o", folder / "mine.abrnet") == 0
    return folder / "mine.abrnet"


def test_a_new_class_is_taught_and_found_in_a_flowgraph(taught):
    assert load_model(taught).classes == (*load_model("field").classes, "warble")
    [report] = Chain(vector_source(warble(9)), abrnet.classifier(str(taught))).finish()
    assert (report["label"], report["model"]) == ("warble", "mine")
    for label in ("BPSK", "QPSK", "FSK4", "OFDM", "CHIRP"):
        assert classify(example_signal(label, 40_000), taught)[0]["label"] == label
    assert classify(noise(40_000), taught)[0]["label"] == "noise"


def test_what_was_taught_moves_to_another_model_which_keeps_its_own(taught, tmp_path, capsys):
    assert str(taught.parent).encode() not in taught.read_bytes()
    assert teach(taught, "--base", STORED / "taught-1.abrnet", "-o", tmp_path / "both.abrnet") == 0
    assert "3 recordings learnt, 1 held out" in capsys.readouterr().out
    assert classify(warble(9), tmp_path / "both.abrnet")[0]["label"] == "warble"
    [report] = classify(open_recording(STORED / "beacon.cs8").read(), tmp_path / "both.abrnet", sample_rate=250e3)
    assert report["label"] == load_model(STORED / "taught-1.abrnet").classes[-1]


def test_a_model_that_keeps_no_extracts_cannot_teach(tmp_path, capsys):
    assert teach(STORED / "taught-1.abrnet", "-o", tmp_path / "new.abrnet") == 1
    assert "keeps no extracts" in capsys.readouterr().err


def test_the_fusion_network_that_runs_is_the_one_that_was_trained():
    for stage in stages_of(load_model("field")).values():
        fusion = restore_fusion(stage)
        rows = fusion.centre + 3 * torch.randn(1, len(fusion.centre)) / fusion.scale
        base, hidden = fusion.head.fixed_part(fusion.embed(rows))
        logits, branch, _ = FusionNetwork(stage)(rows[0].numpy())
        assert logits * stage.calibration["temperature"] == pytest.approx(base.detach().numpy(), abs=2e-3)
        assert branch == pytest.approx(hidden.detach().numpy(), abs=2e-3)


def test_a_field_model_is_scored_on_labelled_recordings(tmp_path, capsys):
    files = {"qpsk/0": "QPSK", "qpsk/1": "QPSK", "qpsk/mislabelled": "BPSK", "CHIRP/0": "CHIRP", "noise/0": None}
    for seed, (name, label) in enumerate(files.items()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (example_signal(label, 30_000, seed) if label else noise(30_000)).tofile(tmp_path / f"{name}.cf32")
    assert main(["evaluate", str(tmp_path), "--json"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert metrics["confusion"] == {"CHIRP": {"CHIRP": 1}, "QPSK": {"QPSK": 2, "BPSK": 1}, "noise": {"noise": 1}}
    assert [metrics[key] for key in ("right", "wrong", "family_right")] == pytest.approx([0.8, 0.2, 1])
    assert metrics["ece"] == pytest.approx(0.25, abs=0.05)
    assert main(["evaluate", str(tmp_path)]) == 0
    assert "Mean confidence" in capsys.readouterr().out
    assert main(["evaluate", str(tmp_path), "--model", "radioml"]) == 1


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


def test_a_field_model_is_trained_from_nothing_and_a_stopped_run_keeps_its_work(tmp_path, monkeypatch):
    path = tmp_path / "small.abrnet"
    command = ["train", "field", "-o", str(path), "--scenes", "300", "--epochs", "1", "--batch-size", "64"]
    with monkeypatch.context() as patch:
        patch.setattr(field_training, "export_network", Mock(side_effect=AbrnetError("stopped")))
        assert main(command) == 1
    assert len(list(tmp_path.glob("*.shards/*"))) == 2
    monkeypatch.setattr(shards, "_make", None)  # no example is made again
    assert main(command) == 0
    assert list(tmp_path.iterdir()) == [path]
    model = load_model(path)
    assert (model.mode, model.classes, FrontEnd.listed(model.front_end)) == ("field", FIELD_CLASSES, LATEST)
    assert model.provenance["fusion"]["validation_accuracy"] > 0.3  # always saying noise gives about 0.2
    assert {"without_network", "without_features"} < set(model.provenance)
    assert [name for name in model.arrays if name.startswith(("graph/", "network/"))] == ["graph/network"]
    assert classify(noise(20_000), path)[0]["label"] == "noise"
