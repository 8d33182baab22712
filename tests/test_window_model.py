"""The bundled every-window model: its Monte Carlo head, its int8 graph and its accuracy."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from scipy import special, stats

from abrnet.dsp.windows import unit_power
from abrnet.errors import FileError
from abrnet.inference.engines import CpuEngine
from abrnet.inference.model_file import load_model
from abrnet.inference.settings import Settings
from abrnet.inference.torch_engine import TorchEngine
from abrnet.inference.uncertainty import MonteCarloHead, summarise
from abrnet.inference.windows import WindowClassifier
from abrnet.io.datasets import load_dataset
from abrnet.nn.network import ABRNet, Architecture, as_input
from abrnet.synth.radioml import generate_windows
from abrnet.training.packing import float_model

# AWN, trained on the real 2016.10a, on the same frames.
PEER_ACCURACY = {"rml2016_10b_1000.npz": 0.604, "rml2016_04c_4000.npz": 0.548}


@pytest.fixture(scope="module")
def model():
    return load_model("radioml")


@pytest.fixture(scope="module")
def frames():
    return generate_windows(25, seed=11)


@pytest.fixture(scope="module")
def torch_labels(model, frames):
    return WindowClassifier(model, Settings(), TorchEngine(model, "cpu")).classify(frames[0]).probabilities.argmax(1)


def test_the_summary_of_two_draws():
    found = summarise(np.float32([[[0.5], [0.5]], [[0.9], [0.1]]]), np.array([True]))
    assert found.probabilities[0] == pytest.approx([0.7, 0.3])
    assert found.class_variance[0] == pytest.approx([0.04, 0.04])
    assert (found.confidence[0], found.variance[0]) == pytest.approx((0.7, 0.08))
    assert found.entropy[0] == pytest.approx(stats.entropy([0.7, 0.3]))
    mean_entropy = (np.log(2) + stats.entropy([0.9, 0.1])) / 2
    assert found.mutual_information[0] == pytest.approx(stats.entropy([0.7, 0.3]) - mean_entropy, abs=1e-6)


def test_each_draw_is_a_softmax_under_weights_from_the_seed(model):
    rng, width = np.random.default_rng(0), model.architecture["hidden"]
    base, hidden = 30 * rng.standard_normal((300, 11), np.float32), rng.random((300, width), np.float32)
    noise = np.random.default_rng(4).standard_normal((3, width + 1, 11), np.float32)
    weights = model.arrays["posterior/mean"] + model.arrays["posterior/spread"] * noise
    expected = special.softmax(base + np.c_[hidden, np.ones(300)] @ weights, axis=2)
    np.testing.assert_allclose(MonteCarloHead(model, 3, 4).sample(base, hidden).transpose(0, 2, 1), expected, atol=1e-5)


@pytest.mark.parametrize("draws", [2, 10, 50])
def test_novelty_parts_the_draws_of_sure_and_doubtful_answers_and_levels_their_mean(model, draws):
    base, hidden = np.zeros((2, 11), np.float32), np.zeros((2, model.architecture["hidden"]), np.float32)
    base[0, 3] = 30
    head = MonteCarloHead(model, draws, 0)
    none, faint, full = (
        summarise(head.sample(base, hidden, np.full((2, 1), novelty, np.float32)), np.full(2, True))
        for novelty in (0, 0.01, 1)
    )
    assert (faint.mutual_information > 100 * none.mutual_information + 1e-3).all()
    assert faint.confidence[0] == pytest.approx(0.99 + 0.01 / 11)
    np.testing.assert_allclose(full.probabilities, 1 / 11, atol=0.011)
    assert full.probabilities[0].argmax() == 3
    assert (full.mutual_information > 0.75 * np.log(min(draws, 11))).all()


def test_mutual_information_ranks_other_modulations_above_radiomls(model, frames):
    rng, time = np.random.default_rng(0), np.arange(128)
    keyed = rng.integers(2, size=(200, 16)).repeat(8, axis=1)
    four_tones = np.exp(0.25j * (rng.integers(4, size=(200, 8)) - 1.5).repeat(16, axis=1).cumsum(1))
    chirps = np.exp(1j * rng.uniform(0.002, 0.01, (200, 1)) * (time - 64) ** 2)
    classifier = WindowClassifier(model, Settings())
    familiar = classifier.classify(frames[0]).mutual_information
    for kind in (keyed, four_tones, chirps):
        strange = classifier.classify(np.complex64(kind * np.exp(2j * np.pi * rng.random((200, 1)))))
        assert (strange.mutual_information[:, None] > familiar).mean() > 0.95


def test_inference_samples_the_posterior_that_training_does(frames):
    torch.manual_seed(0)
    network = ABRNet(Architecture(11)).eval()
    torch.nn.init.constant_(network.head.residual.raw_spread, 2.0)
    windows, model = unit_power(frames[0][:4])[0], float_model(network, "wide posterior", "abcdefghijk", {})
    found = WindowClassifier(model, Settings(mc_samples=1000), TorchEngine(model, "cpu")).classify(windows)
    sampled = network(as_input(windows), 5000)[0].softmax(-1).detach().numpy()
    np.testing.assert_allclose(found.probabilities, sampled.mean(0), atol=0.01)
    np.testing.assert_allclose(found.variance, sampled.var(0).sum(1), rtol=0.1)


def test_one_draw_has_no_spread_and_another_seed_draws_otherwise(model, frames):
    classifier, windows = WindowClassifier(model, Settings(mc_samples=1)), frames[0][:200]
    single = classifier.classify(windows)
    assert not single.variance.any()
    assert single.mutual_information.max() < 1e-6
    classifier.configure(Settings(mc_samples=1, seed=1))
    assert not np.array_equal(classifier.classify(windows).probabilities, single.probabilities)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_windows_result_does_not_depend_on_its_batch(model, frames, threads):
    whole = WindowClassifier(model, Settings()).classify(frames[0]).probabilities
    classifier = WindowClassifier(model, Settings(threads=threads))
    parts = [classifier.classify(part).probabilities for part in np.split(frames[0], [0, 1, 8, 72, 300, 4000])]
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-6)


def test_a_compiled_graph_is_reused_but_never_shared(model, frames):
    rows = unit_power(frames[0][:70])[0].view(np.float32)
    first, second = CpuEngine(model, "network"), CpuEngine(model, "network")
    [request], expected = first.requests, first(rows)
    assert second.requests[0] is not request
    del first
    third = CpuEngine(model, "network")
    assert third.requests[0] is request
    np.testing.assert_equal(third(rows), expected)


def test_int8_agrees_with_torch(model, frames, torch_labels):
    labels = WindowClassifier(model, Settings()).classify(frames[0]).probabilities.argmax(1)
    assert (labels == torch_labels).mean() >= 0.99
    assert (labels == frames[1]).mean() > 0.63
    assert (labels == frames[1])[frames[2] >= 0].mean() > 0.92


def test_int8_agrees_with_torch_when_held_to_avx2(model, frames, torch_labels, tmp_path):
    frames[0].tofile(tmp_path / "frames")
    program = (
        "import abrnet, numpy, sys\n"
        "print(*(result['label'] for result in abrnet.classify(numpy.fromfile(sys.argv[1], 'c8'), 'radioml')))\n"
        "assert 'torch' not in sys.modules"
    )
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    labels = subprocess.check_output([sys.executable, "-c", program, tmp_path / "frames"], env=held, text=True).split()
    assert (np.array(model.classes)[torch_labels] == labels).mean() >= 0.99


def test_it_leads_awn_by_a_point_on_real_frames(model, test_data):
    classifier, leads = WindowClassifier(model, Settings()), []
    for name, peer in PEER_ACCURACY.items():
        dataset = load_dataset(test_data / "radioml" / name)
        answers = classifier.classify(dataset.windows(dataset.select())).probabilities.argmax(1)
        leads.append((np.array(model.classes)[answers] == dataset.modulation).mean() - peer)
    assert np.mean(leads) >= 0.01


def test_a_graph_that_names_another_file_is_refused(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = onnx.ModelProto.FromString(model.arrays["graph/network"].tobytes())
    onnx.save(graph, "graph.onnx", save_as_external_data=True, location="weights.bin")
    pointing = replace(model, arrays=model.arrays | {"graph/network": np.fromfile("graph.onnx", np.uint8)})
    with pytest.raises(FileError, match="refers to other files"):
        WindowClassifier(pointing, Settings())
