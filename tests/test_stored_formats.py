"""Files of each format version, which every later release must open. Never make them again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import abrnet
from abrnet.errors import FileError
from abrnet.evaluation.ablation import load_ablation
from abrnet.evaluation.split import frame_keys, splits_of
from abrnet.inference.model_file import load_model
from abrnet.inference.settings import Settings
from abrnet.inference.torch_engine import TorchEngine
from abrnet.inference.windows import WindowClassifier
from abrnet.io.datasets import Kind, load_dataset
from abrnet.io.tensor_file import read_tensor_file, write_tensor_file
from abrnet.nn.network import POOLED, ABRNet, Architecture
from abrnet.training.checkpoint import load_checkpoint
from abrnet.training.schedule import Schedule
from abrnet.training.window_training import dataset_source, train
from training_runs import EASY_CLASSES, TINY

STORED = Path(__file__).parent / "stored"
READERS = {
    "window-1.abrnet": load_model,
    "window-1.checkpoint": lambda path: load_checkpoint(path, {}),
    "ablation-1.json": load_ablation,
}
LABELS = ["AM-DSB", "BPSK", *["AM-DSB"] * 3, *["AM-SSB"] * 5, *["BPSK"] * 5]
CONFIDENCES = [0.9168, 0.9177, 0.8763, 0.8676, 0.658]


@pytest.fixture(scope="module")
def dataset():
    return load_dataset(STORED / "frames-1.npz")


def test_the_dataset(dataset):
    assert (dataset.kind, dataset.classes, len(dataset)) == (Kind.REGENERATED, EASY_CLASSES, 15)
    assert dataset.frames([0])[0, 0] == pytest.approx(0.00281942 - 0.00732937j, abs=1e-7)


def test_the_model_keeps_its_predictions_on_both_engines_and_knows_its_split(dataset):
    model, frames = load_model(STORED / "window-1.abrnet"), dataset.frames(dataset.select())
    results = abrnet.classify(frames.ravel(), STORED / "window-1.abrnet")
    assert [result["label"] for result in results] == LABELS
    assert [result["confidence"] for result in results[::3]] == pytest.approx(CONFIDENCES, abs=0.002)
    reference = WindowClassifier(model, Settings(), TorchEngine(model, "cpu")).classify(frames)
    assert reference.confidence[::3] == pytest.approx(CONFIDENCES, abs=0.01)
    assert np.flatnonzero(splits_of(model, frame_keys(frames)) == "test").tolist() == [1, 8, 11]


def test_the_model_of_format_2_keeps_its_pooled_backbone_and_its_novelty(dataset):
    model, pulse = load_model(STORED / "window-2.abrnet"), np.arange(128) < 32
    windows = np.complex64([*dataset.frames(dataset.select())[::5], pulse])
    found = WindowClassifier(model, Settings()).classify(windows)
    assert found.confidence == pytest.approx([0.5844, 0.502, 0.7546, 0.4201], abs=0.002)
    assert found.mutual_information == pytest.approx([0, 0, 0, 0.0007], abs=1e-4)
    reference = WindowClassifier(model, Settings(), TorchEngine(model, "cpu")).classify(windows)
    assert reference.confidence[:3] == pytest.approx(found.confidence[:3], abs=0.01)  # int8 clips the pulse


@pytest.mark.parametrize(("name", "stages"), [("window-1", TINY.stages), ("window-2", ((8, 3, 3), (4, 3, 1)))])
def test_the_checkpoint_resumes(name, stages, dataset, tmp_path):
    checkpoint = Path(shutil.copy(STORED / f"{name}.checkpoint", tmp_path))
    assert load_checkpoint(checkpoint, {})[0]["epoch"] == 29
    network, _ = train(dataset_source(dataset)[0], replace(TINY, stages=stages), Schedule(30, 3, 0.01), checkpoint)
    finished = load_model(STORED / f"{name}.abrnet").part("network")
    for name, weights in network.state_dict().items():
        np.testing.assert_allclose(weights, finished[name], atol=0.005)


def test_the_ablation_of_format_3():
    ablation = load_ablation(STORED / "ablation-3.json")
    assert ablation.by_seed("+ Bayesian branch", "accuracy") == {2026: pytest.approx(0.639)}
    network = ABRNet(Architecture(11, **POOLED | {"stages": ablation.protocol["stages"]}))
    assert sum(weights.numel() for weights in network.parameters()) == ablation.runs[0].parameters


def test_the_ablation_of_format_2():
    ablation = load_ablation(STORED / "ablation-2.json")
    assert (ablation.protocol["preset"], ablation.protocol["epochs"]) == ("paper", 100)
    assert ablation.by_seed("+ Bayesian branch", "accuracy") == {2026: pytest.approx(0.5883, abs=1e-4)}


def test_the_ablation_of_format_1():
    ablation = load_ablation(STORED / "ablation-1.json")
    assert [run.parameters for run in ablation.runs] == [247651, 248230, 248842, 282512]
    implied = {"preset": "paper", "backbone": "strided"}
    assert ablation.protocol == json.loads((STORED / "ablation-1.json").read_text())["protocol"] | implied


@pytest.mark.parametrize("name", READERS)
def test_a_newer_version_is_refused_by_name(name, tmp_path):
    path = tmp_path / name
    kind = {".abrnet": "model", ".checkpoint": "checkpoint", ".json": "ablation"}[path.suffix]
    if kind == "ablation":
        path.write_text(json.dumps(json.loads((STORED / name).read_text()) | {"format_version": 99}))
    else:
        write_tensor_file(path, kind, 99, *read_tensor_file(STORED / name, kind, 1))
    with pytest.raises(FileError, match=f"{name}: {kind} format 99 needs a newer gr-abrnet"):
        READERS[name](path)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:-9] + bytes([data[-9] ^ 0x55]) + data[-8:],
        lambda data: b"\xff" * 8 + data[8:],
        lambda data: (STORED / "frames-1.npz").read_bytes(),
    ],
    ids=["empty", "cut", "flipped", "huge header", "a dataset"],
)
def test_a_damaged_file_is_refused_by_name(name, damage, tmp_path):
    (tmp_path / name).write_bytes(damage((STORED / name).read_bytes()))
    with pytest.raises(FileError, match=f"{name}: .*damaged"):
        READERS[name](tmp_path / name)


def test_a_checkpoint_is_not_taken_for_a_model():
    with pytest.raises(FileError, match="this is a checkpoint, not a model"):
        load_model(STORED / "window-1.checkpoint")
