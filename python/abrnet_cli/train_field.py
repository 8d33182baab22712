"""`abrnet train` for field models: a new one from generated scenes, or one taught a user's recordings."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from abrnet.errors import FileError, SettingError
from abrnet.presentation import printable
from abrnet_cli import arguments

if TYPE_CHECKING:
    from abrnet.inference.model_file import Model

FULL_SCENES, REHEARSED_SCENES = 150_000, 5_000
FULL_EPOCHS, BATCH_SIZE = 12, 256
MODEL_SUFFIX = ".abrnet"
WINDOW_OPTIONS = ("preset", "frames_per_cell", "teacher", "wide")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("field models").add_argument
    scenes = f"generated scenes to learn from (default {FULL_SCENES:,}), or to rehearse ({REHEARSED_SCENES:,})"
    add("--scenes", type=arguments.whole_number(100, 2_000_000), metavar="N", help=scenes)
    add("--base", default="field", metavar="MODEL", help="the model that learns your recordings (default: field)")
    arguments.add_own_annotations_option(add)


def are_recordings(source: str) -> bool:
    return (source != "radioml" and Path(source).is_dir()) or ".sigmf" in Path(source).name.lower()


def takes(source: str) -> bool:
    return source == "field" or are_recordings(source) or Path(source).suffix == MODEL_SUFFIX


def run(args: argparse.Namespace, checkpoint: Path) -> "Model":
    if any(getattr(args, name) for name in WINDOW_OPTIONS) or not (args.align and args.attention and args.bayesian):
        raise SettingError("a field model takes no --preset, --frames-per-cell, --teacher, --wide or --no-* option")
    return _from_scenes(args, checkpoint) if args.sources == ["field"] else _from_recordings(args)


def _from_scenes(args: argparse.Namespace, checkpoint: Path) -> "Model":
    from abrnet.training.field_training import train_field
    from abrnet.training.schedule import cosine_schedule

    schedule = cosine_schedule(args.epochs or FULL_EPOCHS, args.batch_size or BATCH_SIZE, args.seed)
    return train_field(args.scenes or FULL_SCENES, schedule, args.output.stem, checkpoint, _shards_beside(checkpoint))


def _shards_beside(checkpoint: Path) -> Path:
    return Path(f"{checkpoint}.shards")


def remove_examples(checkpoint: Path) -> None:
    """Those that were generated for a run which has now ended."""
    from abrnet.training.shards import remove_shards

    remove_shards(_shards_beside(checkpoint))


def _from_recordings(args: argparse.Namespace) -> "Model":
    from abrnet.inference.model_file import load_model
    from abrnet.io.labelled import load_excerpts
    from abrnet.training.taught import Taught, kept_by

    base = load_model(args.base)
    if base.mode != "field":
        raise FileError(args.base, "only a field model can learn from recordings")
    sources = [Path(source) for source in args.sources]
    carried: list[Taught] = []
    for path in (path for path in sources if path.suffix == MODEL_SUFFIX):
        if not (kept := kept_by(load_model(path), path)):
            raise FileError(path, "keeps no extracts; teach from its recordings, or teach it more with --base")
        carried += kept
    excerpts = load_excerpts([path for path in sources if path.suffix != MODEL_SUFFIX], args.own_annotations)

    from abrnet.training.field_tuning import fine_tune

    scenes = args.scenes or REHEARSED_SCENES
    model, scores = fine_tune(base, excerpts, carried, args.output.stem, scenes, args.epochs or 12, args.seed)
    for score in scores:
        recordings = f"{score.training_recordings} recordings learnt, {score.held_out_recordings} held out"
        print(printable(f"{score.label}: {score.accuracy:.0%} right on what was held out ({recordings})"))
    return model
