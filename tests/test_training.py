"""`abrnet train` for every-window models, and the loop under it."""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import abrnet
from abrnet.errors import FileError
from abrnet.evaluation.split import frame_keys, split_dataset, splits_of
from abrnet.inference.model_file import load_model
from abrnet.inference.settings import Settings
from abrnet.inference.torch_engine import TorchEngine
from abrnet.inference.windows import WindowClassifier
from abrnet.io.datasets import load_dataset
from abrnet.io.datasets.dataset import from_arrays
from abrnet.io.tensor_file import read_tensor_file
from abrnet.nn.network import Architecture
from abrnet.synth.radioml import regenerated_dataset
from abrnet.training import loop, window_training
from abrnet.training.augmentation import Augmenter
from abrnet.training.schedule import Schedule, paper_schedule, preset_schedule
from abrnet.training.window_training import augmented_source, dataset_source, recipe_source, train
from abrnet_cli.main import main
from dataset_files import write_hdf5
from training_runs import EASY_CLASSES, TINY, easy_arrays, easy_dataset, interrupted

SHORT = ["--epochs", "10", "--batch-size", "32"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Sums depend on the number of threads, and on a busy machine more threads are far slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def easy_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "easy.npz"
    np.savez(path, **easy_arrays())
    return path


@pytest.fixture(scope="module")
def trained(easy_file):
    path = easy_file.with_name("mine.abrnet")
    assert main(["train", str(easy_file), "-o", str(path), *SHORT]) == 0
    return path


def evaluate(capsys, *arguments):
    capsys.readouterr()
    assert main(["evaluate", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_split_is_six_two_two_within_each_class_and_snr():
    dataset = regenerated_dataset(10)
    split = split_dataset(dataset)
    assert sorted(np.concatenate([split.train, split.validation, split.test])) == list(range(2200))
    for part, share in zip(vars(split).values(), (6, 2, 2), strict=True):
        counts = np.unique([dataset.labels[part], dataset.snr[part]], axis=1, return_counts=True)[1]
        assert counts.tolist() == [share] * 220
    assert len(split_dataset(dataset, frames_per_cell=5).train) == 3 * 220


def test_a_trained_model_classifies_new_frames_and_says_how_it_was_made(trained):
    fresh = easy_arrays(10, seed=9)
    results = abrnet.classify((fresh["iq"][:, 0] + 1j * fresh["iq"][:, 1]).ravel(), trained)
    assert (fresh["modulation"] == [result["label"] for result in results]).mean() > 0.95
    model = load_model(trained)
    assert (model.name, model.classes, model.provenance["data"]) == ("mine", EASY_CLASSES, "easy.npz")
    assert model.provenance["split"] == {"train": 360, "validation": 120, "test": 120}
    assert model.provenance["schedule"] == vars(preset_schedule("augmented", 10, 32, 0))
    assert Architecture(**model.architecture).pooled
    assert sorted(path.name for path in trained.parent.iterdir()) == ["easy.npz", "mine.abrnet"]
    assert os.path.dirname(abrnet.__file__).encode() not in trained.read_bytes()


def test_a_pooled_model_keeps_its_answers_in_int8_and_doubts_what_it_never_saw(trained):
    model, fresh = load_model(trained), easy_arrays(10, seed=9)["iq"]
    windows = np.complex64([*(fresh[:, 0] + 1j * fresh[:, 1]), np.exp(0.01j * np.arange(128) ** 2)])
    found = WindowClassifier(model, Settings()).classify(windows)
    exact = WindowClassifier(model, Settings(), TorchEngine(model, "cpu")).classify(windows)
    np.testing.assert_allclose(found.probabilities, exact.probabilities, atol=0.05)
    assert found.mutual_information[-1] > 10 * np.quantile(found.mutual_information[:-1], 0.9)


def test_refitting_gives_a_stored_model_its_novelty_and_keeps_its_weights(easy_file, tmp_path):
    stored, path = Path(__file__).parent / "stored/window-1.abrnet", tmp_path / "refitted.abrnet"
    assert main(["train", str(easy_file), "--refit", str(stored), "-o", str(path)]) == 0
    before, after = load_model(stored), load_model(path)
    np.testing.assert_equal(after.part("network"), before.part("network"))
    assert (bool(before.part("novelty")), bool(after.part("novelty"))) == (False, True)
    assert after.provenance == before.provenance | {"refitted_on": "easy.npz"}
    assert np.isin(before.arrays["split/train"], after.arrays["split/train"]).all()


def test_evaluate_leaves_out_the_frames_that_made_the_model_even_in_a_shuffled_copy(
    trained, easy_file, capsys, tmp_path
):
    split, order = split_dataset(load_dataset(easy_file)), np.random.default_rng(0).permutation(600)
    copy, saved = tmp_path / "copy.npz", tmp_path / "saved.npz"
    np.savez(copy, **{name: array[order] for name, array in np.load(easy_file).items()})
    found = evaluate(capsys, copy, "--model", trained, "--save", saved)
    assert (found["frames"], found["left_out"]) == (120, {"not in the test split": 480})
    assert sorted(order[np.load(saved)["index"]]) == split.test.tolist()

    assert evaluate(capsys, easy_file, "--model", trained, "--split", "all", "--save", saved)["frames"] == 600
    for name, indices in vars(split).items():
        assert np.flatnonzero(np.load(saved)["split"] == name).tolist() == indices.tolist()


def test_a_killed_run_resumes_to_the_same_model(trained, easy_file, tmp_path):
    command = ["train", str(easy_file), "-o", str(tmp_path / "again.abrnet"), *SHORT]
    checkpoint = tmp_path / "again.abrnet.checkpoint"
    with subprocess.Popen([sys.executable, "-m", "abrnet_cli", *command], stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert 0 < read_tensor_file(checkpoint, "checkpoint", 2)[0]["progress"]["epoch"] < 10
    assert main(command) == 0
    resumed, unbroken = load_model(tmp_path / "again.abrnet"), load_model(trained)
    np.testing.assert_equal(resumed.part("network"), unbroken.part("network"))
    assert resumed.provenance == unbroken.provenance


def test_fresh_frames_and_averaged_weights_resume_too_but_not_as_another_run(tmp_path):
    source, shape, schedule = recipe_source(2, seed=0), replace(TINY, classes=11), Schedule(20, 220)
    assert not torch.equal(source.examples_for(0)[0], source.examples_for(1)[0])
    checkpoint = tmp_path / "state"
    with pytest.raises(InterruptedError):
        train(replace(source, examples_for=interrupted(source.examples_for, 19)), shape, schedule, checkpoint)
    with pytest.raises(FileError, match="state: it is of a run that differs in schedule"):
        train(source, shape, replace(schedule, seed=1), checkpoint)
    resumed, unbroken = train(source, shape, schedule, checkpoint)[0], train(source, shape, schedule)[0]
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("progress", "forms"), [(0, {1: 72}), (0.5, {0: 72, 1: 72}), (0.8, {0: 9, 1: 9})])
def test_augmentation_shifts_always_turns_until_late_and_starts_with_clean_frames(progress, forms):
    labels, frame = torch.arange(2).repeat(1000), np.arange(1, 257, dtype=np.float32).reshape(2, 128)
    augmenter = Augmenter((torch.from_numpy(frame).repeat(2000, 1, 1), labels), labels.numpy())
    varied, answers = augmenter(progress, np.random.default_rng(0))
    assert (len(answers), set(answers.tolist())) == (2000, set(forms))
    shifted = [np.pad(frame[0] + 1j * frame[1], 4)[start : start + 128] for start in range(9)]
    possible = [turn * form[::way] for turn in (1, 1j, -1, -1j) for way in (1, -1) for form in shifted]
    for label, count in forms.items():
        found = torch.complex(*varied[answers == label].unbind(1)).numpy()
        assert set(map(tuple, found)) == set(map(tuple, possible[:count]))


def test_renoised_frames_are_new_and_as_noisy_as_those_that_they_replace_whatever_the_labels_say():
    rng, shares = np.random.default_rng(0), np.array([0.1, 0.5, 1]).repeat(400)
    noise, white = rng.standard_normal((2, 1200, 256)).view(complex) / 2**0.5
    frames = [shares[:, None] ** 0.5 * signal + (1 - shares[:, None]) ** 0.5 * noise for signal in (1, white)]
    examples = window_training.as_examples(np.complex64(np.concatenate(frames)), np.arange(2).repeat(1200))
    found = Augmenter(examples, np.tile([3, 7, 8], 2).repeat(400)).renoised(np.arange(2400), rng)
    changed = (found != examples[0]).any(2).any(1).view(6, 400).float().mean(1)
    assert changed.tolist() == pytest.approx([0.75, 0.75, 0, 0, 0, 0], abs=0.06)  # white signals hide their noise
    assert (found[:1200, 0].view(3, -1).mean(1) ** 2).tolist() == pytest.approx([0.1, 0.5, 1], abs=0.01)
    assert found.square().sum(1).mean(1).tolist() == pytest.approx([1] * 2400, abs=1e-4)


def test_augmented_training_keeps_its_snr_labels_past_empty_frames_and_resumes_only_as_itself(tmp_path):
    arrays, schedule = easy_arrays(), Schedule(10, 32, 0.02)
    arrays["iq"][::7] = 0
    dataset = from_arrays("easy", **arrays)
    plain, split = dataset_source(dataset)
    kept = split.train[split.train % 7 != 0]
    assert plain.snr.tolist() == dataset.snr[kept].tolist()

    source, checkpoint = augmented_source(plain, schedule), tmp_path / "state"
    with pytest.raises(InterruptedError):
        train(replace(source, examples_for=interrupted(source.examples_for, 5)), TINY, schedule, checkpoint)
    with pytest.raises(FileError, match="differs in augmentation"):
        train(plain, TINY, schedule, checkpoint)
    (resumed, provenance), (unbroken, _) = train(source, TINY, schedule, checkpoint), train(source, TINY, schedule)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    assert provenance["validation_accuracy"] > 0.9


def test_a_run_ends_with_the_steps_and_warm_up_that_it_began_with(tmp_path):
    source, checkpoint = dataset_source(easy_dataset())[0], tmp_path / "state"
    begun = replace(paper_schedule(4, 64), step_every=1, step_factor=0.5, kl_warmup_epochs=1.2)
    with pytest.raises(InterruptedError):
        train(replace(source, examples_for=interrupted(source.examples_for, 2)), TINY, begun, checkpoint)
    assert train(source, TINY, paper_schedule(4, 64), checkpoint)[1]["schedule"] == vars(begun)


def test_a_strided_run_ends_with_the_layers_that_it_began_with_but_not_as_another_network(tmp_path):
    source, schedule, checkpoint = dataset_source(easy_dataset())[0], Schedule(2, 64), tmp_path / "state"
    with pytest.raises(InterruptedError):
        train(replace(source, examples_for=interrupted(source.examples_for, 1)), TINY, schedule, checkpoint)
    for other in (replace(TINY, align=False), replace(TINY, stages=((4, 3),))):
        with pytest.raises(FileError, match="differs in architecture"):
            train(source, other, schedule, checkpoint)
    assert train(source, replace(TINY, fused=16, stem_stride=2), schedule, checkpoint)[0].architecture.fused == 8


def test_a_pooled_run_ends_with_the_stages_that_it_began_with_but_not_as_a_wide_one(tmp_path):
    source, schedule, checkpoint = dataset_source(easy_dataset())[0], Schedule(2, 64), tmp_path / "state"
    begun = replace(TINY, stages=((4, 3),), projected=True)
    with pytest.raises(InterruptedError):
        train(replace(source, examples_for=interrupted(source.examples_for, 1)), begun, schedule, checkpoint)
    with pytest.raises(FileError, match="differs in architecture"):
        train(source, replace(begun, filters=2 * begun.filters), schedule, checkpoint)
    assert train(source, replace(begun, stages=((8, 5),)), schedule, checkpoint)[0].architecture.stages == [[4, 3]]


def test_the_papers_protocol_keeps_the_epoch_that_validates_best(monkeypatch):
    source, states = dataset_source(easy_dataset())[0], []
    truth = source.validation[1]

    def right_only_in_the_second_epoch(network, inputs):
        states.append({name: value.clone() for name, value in network.state_dict().items()})
        return torch.eye(3)[truth if len(states) == 2 else (truth + 1) % 3]

    monkeypatch.setattr(loop, "predict", right_only_in_the_second_epoch)
    network, provenance = train(source, TINY, paper_schedule(4, 64))
    torch.testing.assert_close(network.state_dict(), states[1], rtol=0, atol=0, check_device=False)
    assert provenance["validation_accuracy"] == 1


def test_a_student_follows_its_teacher_over_the_labels():
    source, schedule = dataset_source(easy_dataset())[0], Schedule(15, 32, 0.02)
    teacher, _ = train(source, TINY, schedule)
    inputs, labels = source.examples_for(0)
    mislabelled = replace(source, examples_for=lambda _: (inputs, (labels + 1) % 3))
    assert train(mislabelled, TINY, schedule, teacher=teacher)[1]["validation_accuracy"] > 0.9


def test_switches_a_teacher_and_the_teachers_frames_reach_the_model(trained, easy_file, tmp_path):
    np.savez(tmp_path / "other.npz", **easy_arrays(5, seed=1))
    switches = ["--no-align", "--no-attention", "--no-bayesian", "--preset", "cosine", "--epochs", "1"]
    path = tmp_path / "student.abrnet"
    assert main(["train", str(tmp_path / "other.npz"), "-o", str(path), "--teacher", str(trained), *switches]) == 0
    student, easy = load_model(path), load_dataset(easy_file)
    assert not any(student.architecture[module] for module in ("align", "attention", "bayesian"))
    assert not Architecture(**student.architecture).pooled
    assert student.provenance["teacher_provenance"] == load_model(trained).provenance
    assert (splits_of(student, frame_keys(easy.frames(easy.select()))) == "test").sum() == 120
    assert abrnet.classify(easy.frames([0])[0], path)[0]["variance"] < 1e-12


def test_a_long_frames_windows_stay_in_one_split(tmp_path):
    frames = np.random.default_rng(0).standard_normal((20, 2048), np.float32).view(np.complex64)
    dataset = load_dataset(write_hdf5(tmp_path / "2018.h5", frames, [0, 3] * 10, [0] * 20))
    source, split = dataset_source(dataset)
    assert (len(source.examples_for(0)[1]), len(source.validation[1])) == (12 * 8, 4 * 8)
    assert source.arrays["split/train"].tolist() == frame_keys(dataset.frames(split.train)).tolist()


def test_two_torchrun_ranks_train_one_model(easy_file, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = ["torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", *torchrun, "-m", "abrnet_cli", "train", easy_file, *SHORT]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    assert subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).count("Wrote") == 1
    assert load_model(tmp_path / "model.abrnet").provenance["ranks"] == 2
    assert evaluate(capsys, easy_file, "--model", tmp_path / "model.abrnet")["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("easy.npz -o missing/a.abrnet", "missing/a.abrnet: cannot be written: No such file or directory"),
        ("easy.npz -o .", ".: cannot be written: not a regular file"),
        ("easy.npz -o few.npz", "few.npz: exists already"),
        ("easy.npz -o easy.npz --force", "easy.npz: the command also needs this file"),
        ("easy.npz --checkpoint model.abrnet", "model.abrnet: the command also needs this file"),
        ("easy.npz --checkpoint few.npz", "few.npz: exists already, and is not the kind"),
        ("easy.npz --refit radioml --epochs 3", "--refit trains nothing"),
        ("easy.npz --wide --backbone strided", "--wide is a pooled backbone"),
        ("easy.npz --teacher radioml", "radioml: the model must label every window as one of AM-DSB, AM-SSB, BPSK"),
        ("radioml --preset augmented --frames-per-cell 1", "--preset augmented is for a dataset"),
        ("few.npz", "few.npz: a 6:2:2 split needs 5 frames"),
        ("silent.npz", "silent.npz: too few of its frames have any finite energy"),
        ("reserved.npz", "reserved.npz: training needs two classes or more, none named noise"),
        ("absent.npz", "absent.npz: no such file"),
    ],
)
def test_what_cannot_work_is_refused_before_training(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    easy = easy_arrays(5)
    np.savez("easy.npz", **easy)
    np.savez("few.npz", **{name: array[::5] for name, array in easy.items()})
    np.savez("silent.npz", **easy | {"iq": 0 * easy["iq"]})
    np.savez("reserved.npz", **easy | {"modulation": np.char.replace(easy["modulation"], "AM-SSB", "noise")})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["train", *arguments.split()]) == 1
    assert capsys.readouterr().err.startswith(f"abrnet: {message}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_dataset_too_large_for_memory_is_refused_unread(monkeypatch):
    monkeypatch.setattr(window_training, "MAX_WINDOWS", 100)
    with pytest.raises(FileError, match="480 windows are over the limit of 100; set --frames-per-cell"):
        dataset_source(replace(easy_dataset(), read=None))
