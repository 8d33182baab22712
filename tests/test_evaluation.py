"""The metrics, `abrnet evaluate` and `abrnet ablate`."""

import base64
import html
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from abrnet.evaluation import metrics
from abrnet.evaluation.ablation import STAGES, Ablation, Run, load_ablation, save_ablation, summarise
from abrnet.evaluation.scoring import Scored
from abrnet.evaluation.tables import HEADLINES
from abrnet.inference import uncertainty
from abrnet.inference.model_file import load_model, save_model
from abrnet.nn.network import POOLED
from abrnet.synth.radioml import generate
from abrnet_cli.main import main
from dataset_files import write_hdf5
from training_runs import easy_arrays


@pytest.fixture(scope="module")
def frames_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("evaluation") / "frames.npz"
    iq, modulation, snr = generate(8, seed=21)
    iq[5], iq[900] = 0, np.nan
    np.savez(path, iq=iq, modulation=modulation, snr=snr)
    return path


def printed(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_every_metric_of_four_answers():
    first = np.float32([0.9, 0.7, 0.25, 0.45])
    prediction = uncertainty.summarise(np.stack([first, 1 - first])[None], np.full(4, True))
    truth, snr = np.array([0, 0, 0, 1]), np.array([0, 2, -2, -2])
    found = metrics.all_metrics(Scored(("a", "b"), np.arange(4), truth, snr, prediction))
    expected = {
        "accuracy": 3 / 4,
        "low_snr_accuracy": 1 / 2,
        "high_snr_accuracy": 1,
        "macro_f1": (4 / 5 + 2 / 3) / 2,
        "error_auroc": 1 / 3,
        "ece": (0.1 + 0.3 + 0.75 + 0.45) / 4,
        "brier": 2 * (0.1**2 + 0.3**2 + 0.75**2 + 0.45**2) / 4,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["accuracy_interval"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    assert found["error_auroc_by_snr"] == {"-2": 0, "0": None, "2": None}
    assert found["accuracy_by_class"] == pytest.approx({"a": 2 / 3, "b": 1})
    assert {name: list(values.values()) for name, values in found["coverage_accuracy"].items()} == {
        "entropy": [1 / 2, 2 / 3],
        "confidence": [1 / 2, 2 / 3],
        "variance": [3 / 4, 3 / 4],
        "random": [3 / 4, 3 / 4],
        "oracle": [1, 1],
    }


def test_evaluate_agrees_with_the_blocks_own_messages(frames_file, capsys):
    [found], messages = printed(capsys, "evaluate", frames_file), printed(capsys, "replay", frames_file)
    label, truth, snr, confidence, entropy, probabilities = (
        np.array([message[key] for message in messages])
        for key in ("label", "true_label", "true_snr", "confidence", "entropy", "probabilities")
    )
    right, classes = label == truth, messages[0]["classes"]
    bins = np.minimum((confidence * 15).astype(int), 14)
    expected = {
        "accuracy": right.mean(),
        "low_snr_accuracy": right[snr < 0].mean(),
        "high_snr_accuracy": right[snr >= 0].mean(),
        "macro_f1": np.mean([2 * right[truth == c].sum() / ((truth == c).sum() + (label == c).sum()) for c in classes]),
        "error_auroc": (entropy[~right, None] > entropy[right]).mean(),
        "ece": sum(abs((right - confidence)[bins == b].sum()) for b in range(15)) / len(right),
        "brier": ((probabilities - (truth[:, None] == classes)) ** 2).sum(1).mean(),
    }
    assert (label == "unknown").sum() == 2
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert found["coverage_accuracy"]["entropy"]["0.5"] == pytest.approx(right[entropy.argsort()[:880]].mean())


def test_long_frames_are_scored_by_window_and_strange_classes_apart(tmp_path, capsys):
    carrier = np.full((6, 1024), -1j)
    path = write_hdf5(tmp_path / "2018.h5", carrier, [19, 19, 19, 19, 0, 0], [30] * 6)
    [found] = printed(capsys, "evaluate", path, "--save", tmp_path / "saved.npz", "--report", tmp_path)
    assert (found["frames"], found["windows"], found["left_out"]) == (4, 32, {"the model lacks OOK": 2})
    assert (found["accuracy"], found["low_snr_accuracy"], found["error_auroc"]) == (1, None, None)
    assert np.load(tmp_path / "saved.npz")["index"].tolist() == np.arange(4).repeat(8).tolist()


def test_the_report_is_one_page_on_which_names_stay_text(frames_file, tmp_path, capsys):
    model, odd = load_model("radioml"), "<b>$\\frac$"
    save_model(replace(model, name="<script>", classes=(odd, *model.classes[1:])), tmp_path / "odd.abrnet")
    arrays = dict(np.load(frames_file))
    np.savez(tmp_path / "odd.npz", **arrays | {"modulation": np.char.replace(arrays["modulation"], "8PSK", odd)})
    folder = tmp_path / "new" / "report"
    [found] = printed(capsys, "evaluate", tmp_path / "odd.npz", "--model", tmp_path / "odd.abrnet", "--report", folder)
    [page] = [path.read_text() for path in folder.iterdir()]
    pictures = re.findall(r'src="([^"]*)"', page)
    assert [base64.b64decode(p.removeprefix("data:image/png;base64,"))[:4] for p in pictures] == [b"\x89PNG"] * 8
    assert f"{found['accuracy']:.2%}" in page
    assert html.escape(odd) in page
    assert not re.search("<script|<b>|href=", page)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--save", "{}"], "the command also needs this file"),
        (["--report", "{}"], "frames.npz: File exists"),
        (["--model", "{}"], "frames.npz: not a gr-abrnet model"),
        (["--split", "train"], "no frame is in the model's train split"),
        (["--classes", "QAM1024"], "has no class QAM1024"),
        (["--mc-samples", "0"], "mc_samples must be from 1"),
    ],
)
def test_evaluate_refuses_in_one_line(frames_file, arguments, message, capsys):
    assert main(["evaluate", str(frames_file), *(text.format(frames_file) for text in arguments)]) == 1
    output, error = capsys.readouterr()
    assert (output, len(error.splitlines())) == ("", 1)
    assert message in error


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("evaluate easy.npz --save mine", "mine"),
        ("evaluate easy.npz --report .", "index.html"),
        ("ablate easy.npz --whole-only --epochs 1 --seeds 1 -o mine", "mine"),
        ("ablate --show -o runs.json --plot mine", "mine"),
    ],
)
def test_an_output_replaces_its_own_kind_and_another_only_by_force(command, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("easy.npz", **easy_arrays(5))
    shutil.copy(Path(__file__).parent / "stored/ablation-2.json", "runs.json")
    precious = b"<!DOCTYPE html><title>Home</title>" if name == "index.html" else Path("easy.npz").read_bytes()
    Path(name).write_bytes(precious)
    assert main(command.split()) == 1
    assert "--force replaces it" in capsys.readouterr().err
    assert Path(name).read_bytes() == precious
    assert main([*command.split(), "--force"]) == 0
    assert Path(name).read_bytes() != precious
    assert "--report" in command or main(command.split()) == 0  # a report takes seconds to draw
    assert "%|" not in capsys.readouterr().err  # no progress bar, off a terminal


def test_evaluate_warns_of_frames_of_another_recipe(frames_file, tmp_path, capsys, caplog):
    other = write_hdf5(tmp_path / "2018.h5", np.full((2, 1024), -1j), [19, 19], [30, 30])
    for path, warned in ((frames_file, False), (other, True)):
        assert main(["evaluate", str(path)]) == 0
        assert ("was trained for RadioML 2016.10a" in capsys.readouterr().err + caplog.text) == warned


def test_the_ablations_statistics_pair_runs_by_seed():
    base, aligned = {1: 0.60, 2: 0.62, 3: 0.61, 4: 0.70}, {3: 0.62, 2: 0.65, 1: 0.62}
    runs = [
        Run(stage, seed, 1, 1.0, "CPU", dict.fromkeys(HEADLINES, value))
        for stage, found in zip(STAGES, (base, aligned), strict=False)
        for seed, value in found.items()
    ]
    found = summarise(Ablation({}, runs))["+ RadioAlign"]
    gain = found["gains"]["Base"]["accuracy"]
    assert (found["metrics"]["accuracy"]["mean"], gain["mean"], gain["deviation"]) == pytest.approx((0.63, 0.02, 0.01))
    assert gain["interval"] == pytest.approx(0.02 + np.array([-1, 1]) * 4.30265 * 0.01 / 3**0.5, abs=1e-6)
    assert gain["p"] == pytest.approx(stats.ttest_rel([0.62, 0.65, 0.62], [0.60, 0.62, 0.61]).pvalue)


def test_ablate_resumes_where_it_stopped_and_keeps_to_one_protocol(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("easy.npz", **easy_arrays(10))
    command, path = ["ablate", "easy.npz", "--epochs", "1", "--batch-size", "24", "--seeds", "1", "2"], "ablation.json"
    [whole] = printed(capsys, *command)
    finished = load_ablation(tmp_path / path)
    assert [(run.seed, run.stage) for run in finished.runs] == [(seed, stage) for seed in (1, 2) for stage in STAGES]
    assert np.all(np.diff([stage["parameters"] for stage in whole["stages"].values()]) > 0)

    save_ablation(replace(finished, runs=finished.runs[:6]), tmp_path / path)
    assert printed(capsys, *command) == printed(capsys, "ablate", "--show") == [whole]
    assert load_ablation(tmp_path / path).runs[:6] == finished.runs[:6]

    assert main([*command, "--epochs", "2"]) == 1
    assert "ablation.json: its runs differ in epochs" in capsys.readouterr().err
    assert main([*command, "--preset", "augmented"]) == 1
    assert "ablation.json: its runs differ in preset" in capsys.readouterr().err
    older = json.loads((tmp_path / path).read_text()) | {"format_version": 2}
    del older["protocol"]["backbone"]
    (tmp_path / "older.json").write_text(json.dumps(older))
    assert main([*command, "-o", "older.json"]) == 1
    assert "older.json: its runs differ in backbone" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.checkpoint"))
    assert main(["ablate", "--show", "--plot", "stages.png"]) == 0
    assert (tmp_path / "stages.png").read_bytes().startswith(b"\x89PNG")
    assert f"{whole['stages']['Base']['metrics']['accuracy']['mean']:.2%} ±" in capsys.readouterr().out


def test_an_ablation_ends_with_the_stages_that_it_began_with(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("easy.npz", **easy_arrays(10))
    command = ["ablate", "easy.npz", "--whole-only", "--epochs", "1", "--seeds"]
    with monkeypatch.context() as earlier_release:
        earlier_release.setitem(POOLED, "stages", ((4, 3), (4, 1)))
        printed(capsys, *command, "1")
    printed(capsys, *command, "1", "2")
    first, second = load_ablation(tmp_path / "ablation.json").runs
    assert first.parameters == second.parameters < 30_000


def test_ablate_can_train_the_whole_network_alone_under_another_preset(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savez("easy.npz", **easy_arrays(10))
    [found] = printed(capsys, "ablate", "easy.npz", "--preset", "augmented", "--whole-only", "--epochs", "1")
    assert (found["protocol"]["preset"], found["protocol"]["batch_size"]) == ("augmented", 256)
    [(stage, summary)] = found["stages"].items()
    assert (stage, summary["seeds"], summary["gains"]) == ("+ Bayesian branch", [2026, 891, 2685, 7620, 8387], {})
