"""The CUDA path. These need a GPU, and neither OpenVINO nor GNU Radio."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import abrnet
from abrnet.errors import SettingError
from abrnet.inference.model_file import load_model
from abrnet.inference.settings import Settings
from abrnet.inference.torch_engine import TorchEngine
from abrnet.inference.windows import WindowClassifier
from abrnet.synth.radioml import generate_windows
from abrnet.training.loop import training_device
from abrnet.training.schedule import Schedule
from abrnet.training.side_by_side import side_by_side
from abrnet.training.window_training import dataset_source, train, training
from training_runs import TINY, easy_dataset, interrupted

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_a_gpu_that_is_not_there_is_a_clear_error():
    with pytest.raises(SettingError, match="cuda:99"):
        abrnet.classify(np.ones(128, np.complex64), "radioml", device="cuda:99")


@needs_gpu
def test_cuda_agrees_with_torch_on_the_cpu():
    model, windows = load_model("radioml"), generate_windows(50, seed=11)[0]
    windows[7] = np.nan
    expected = WindowClassifier(model, Settings(), TorchEngine(model, "cpu")).classify(windows).probabilities
    results = abrnet.classify(windows.ravel(), "radioml", device="cuda")
    found = np.array([result["probabilities"] for result in results])
    assert results[7]["label"] == "unknown"
    assert (found.argmax(1) == expected.argmax(1)).mean() > 0.995
    assert np.abs(found - expected).sum(1).mean() < 0.002


@needs_gpu
def test_training_on_cuda_learns_and_resumes_to_the_same_weights(tmp_path):
    source, schedule = dataset_source(easy_dataset())[0], Schedule(15, 32, 0.02)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        unbroken, provenance = train(source, TINY, schedule)
        with pytest.raises(InterruptedError):
            train(replace(source, examples_for=interrupted(source.examples_for, 6)), TINY, schedule, tmp_path / "state")
        resumed, _ = train(source, TINY, schedule, tmp_path / "state")
    assert provenance["validation_accuracy"] > 0.9
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@needs_gpu
def test_runs_side_by_side_end_as_they_do_alone():
    source, pooled = dataset_source(easy_dataset())[0], replace(TINY, stages=((8, 3, 3), (4, 3, 1)))
    runs = [(shape, Schedule(4 + seed, 32, 0.02, seed=seed)) for seed, shape in enumerate([TINY, pooled, pooled])]
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        together = list(side_by_side([training(source, *run) for run in runs], training_device(), lanes=2))
        alone = [train(source, *run) for run in runs]
    for (found, _), (expected, _) in zip(together, alone, strict=True):
        torch.testing.assert_close(found.state_dict(), expected.state_dict(), rtol=0, atol=0)
