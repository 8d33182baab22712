"""`abrnet evaluate`: score an every-window model on a dataset, or a field model on labelled recordings."""

import argparse
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.evaluation.scoring import Scored, chunks, score, warn_of_another_recipe
from abrnet.evaluation.split import SPLITS, frame_keys, splits_of
from abrnet.evaluation.tables import markdown, metric_tables
from abrnet.inference.model_file import Model, load_model
from abrnet.inference.settings import Settings
from abrnet.inference.windows import WindowClassifier
from abrnet.io.atomic import atomic_write
from abrnet.io.datasets import Dataset, load_dataset
from abrnet.io.datasets.dataset import Indices
from abrnet.presentation import printable
from abrnet_cli import arguments, evaluate_field, train_field
from abrnet_cli.file_kinds import npz_with, opening_with

PREDICTIONS_VERSION = 1
REPORT = opening_with(rb"<!DOCTYPE html>.*?<title>The model ")  # not just any index.html


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a file that `abrnet replay` plays; or labelled recordings, as for `train`")
    add("--model", help="(default: the bundled radioml for a dataset, and field for recordings)")
    arguments.add_own_annotations_option(add)
    add("--split", choices=[*SPLITS, "all"], default="test", help="test (the default) is every frame new to the model")
    arguments.add_frame_options(add)
    arguments.add_network_options(add)
    add("--save", type=Path, metavar="FILE", help="write each frame's index, split and probabilities to an .npz")
    add("--report", type=Path, metavar="DIR", help="write a self-contained page of figures to DIR/index.html")
    arguments.add_force_option(add)
    add("--json", action="store_true", help="print one JSON object in place of the tables")


def run(args: argparse.Namespace) -> int:
    from abrnet.evaluation.metrics import all_metrics

    if train_field.are_recordings(args.dataset):
        return evaluate_field.run(args)
    args.model = args.model or "radioml"
    if args.save:
        arguments.check_output(args.save, args.force, [args.dataset, args.model], npz_with("truth", "split"))
    if args.report:
        from abrnet.evaluation.report import report_page
    settings = Settings(**arguments.network_settings(args))
    model = load_model(args.model)
    if model.mode != "window":
        raise FileError(args.model, "this model is for recordings: give it a folder of labelled ones, or a SigMF file")
    dataset = load_dataset(args.dataset)
    frames, split, left_out = _choose_frames(args, model, dataset)
    if args.report:
        args.report.mkdir(parents=True, exist_ok=True)
        arguments.check_output(args.report / "index.html", args.force, [args.dataset, args.model, args.save], REPORT)

    warn_of_another_recipe(model, dataset)
    scored = score(WindowClassifier(model, settings), dataset, frames)
    about = {"dataset": dataset.name, "dataset_kind": dataset.kind.value, "model": model.name, "split": args.split}
    metrics: dict[str, Any] = about | {"frames": len(frames), "left_out": left_out} | all_metrics(scored)
    title = f"The model {model.name} on {len(frames):,} frames of {Path(dataset.name).name} ({dataset.kind.value})"
    if args.report:
        page = report_page(title, metrics, scored, model, dataset)
        with atomic_write(args.report / "index.html") as file:
            file.write(page.encode(errors="replace"))
    if args.save:
        _save_predictions(args.save, scored, split.repeat(dataset.windows_per_frame))
    for reason, count in left_out.items():
        logging.warning("left out %s frames: %s", f"{count:,}", reason)
    if args.json:
        print(json.dumps(metrics))
    else:
        print(printable(title), *map(markdown, metric_tables(metrics)), sep="\n\n")
    return 0


def _choose_frames(
    args: argparse.Namespace, model: Model, dataset: Dataset
) -> tuple[Indices, NDArray[np.str_], dict[str, int]]:
    """The frames to score, the split of each, and how many were left out for each reason."""
    frames = dataset.select(args.classes, args.min_snr, args.max_snr)
    known = np.isin(dataset.classes, model.classes)[dataset.labels[frames]]
    lacking = ", ".join(dataset.classes[label] for label in np.unique(dataset.labels[frames[~known]]))
    if not known.any():
        raise FileError(dataset.name, f"the model {printable(model.name)} has none of the classes {lacking}")
    frames = frames[known]
    split = np.full(len(frames), "test")
    if model.part("split"):
        split = splits_of(model, np.concatenate([frame_keys(dataset.frames(c)) for c in chunks(dataset, frames)]))
    wanted = (split == args.split) | (args.split == "all")
    if not wanted.any():
        raise FileError(dataset.name, f"no frame is in the model's {args.split} split; --split all scores every frame")
    counts = {f"the model lacks {lacking}": (~known).sum(), f"not in the {args.split} split": (~wanted).sum()}
    return frames[wanted], split[wanted], {reason: int(count) for reason, count in counts.items() if count}


def _save_predictions(path: Path, scored: Scored, split: NDArray[np.str_]) -> None:
    columns = {"index": scored.frame, "split": split, "truth": scored.truth, "snr": scored.snr}
    with atomic_write(path) as file:
        np.savez(file, format_version=PREDICTIONS_VERSION, classes=scored.classes, **columns, **vars(scored.prediction))
