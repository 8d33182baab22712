"""`abrnet train`: fit a model, and write it as a file that the block loads by path."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abrnet.errors import FileError, SettingError
from abrnet.training.schedule import AUGMENTED, PRESETS, preset_schedule
from abrnet_cli import arguments, train_field
from abrnet_cli.file_kinds import opening_with

if TYPE_CHECKING:
    from abrnet.inference.model_file import Model
    from abrnet.nn.network import ABRNet
    from abrnet.training.window_training import Source

MODULES = {"align": "RadioAlign", "attention": "scale attention", "bayesian": "the Bayesian branch"}
TRAINING = ("preset", "backbone", "epochs", "batch_size", "checkpoint", "teacher", "wide")
CHECKPOINT = opening_with(rb".{8}\{.*?kind..: ..checkpoint")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    sources = "a RadioML file, split 6:2:2; radioml or field, for generated data; or labelled recordings or folders"
    add("sources", nargs="+", metavar="SOURCE", help=sources)
    add("-o", "--output", type=Path, default="model.abrnet", metavar="FILE", help="(default %(default)s)")
    add("--force", action="store_true", help="replace the output if it exists")
    add("--preset", choices=PRESETS, help="how to train (default: augmented for a file, cosine for radioml)")
    backbones = "pooled learns best and strided runs fastest (default: pooled for a file with no teacher)"
    add("--backbone", choices=["pooled", "strided"], help=backbones)
    add("--epochs", type=arguments.epochs, metavar="N", help="(default: the preset's)")
    add("--batch-size", type=arguments.batch_size, metavar="N", help="over all ranks (default: the preset's)")
    add("--seed", type=arguments.seed, default=0, metavar="N", help="(default %(default)s)")
    add("--frames-per-cell", type=arguments.frames_per_cell, metavar="N", help="of each class and SNR (all, or 1000)")
    add("--checkpoint", type=Path, metavar="FILE", help="resumed if it exists (default: OUTPUT.checkpoint)")
    add("--teacher", metavar="MODEL", help="also learn from this model's probabilities")
    add("--wide", action="store_true", help="train a larger pooled network, to teach on generated frames")
    add("--refit", metavar="MODEL", help="keep this model's weights, and only fit its novelty and int8 graph anew")
    for module, title in MODULES.items():
        add(f"--no-{module}", dest=module, action="store_false", help=f"leave out {title}")
    train_field.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    checkpoint = args.checkpoint or Path(f"{args.output}.checkpoint")
    inputs = [name for name in (*args.sources, args.teacher, args.refit, args.base) if name not in ("radioml", "field")]
    arguments.check_output(args.output, args.force, inputs)
    arguments.check_output(checkpoint, args.force, [*inputs, args.output], CHECKPOINT)
    if train_field.takes(args.sources[0]) and (args.refit or args.backbone):
        raise SettingError("a field model takes no --refit or --backbone")
    model = (train_field.run if train_field.takes(args.sources[0]) else _window_model)(args, checkpoint)

    from abrnet.inference.model_file import save_model
    from abrnet.training.loop import leave_ranks

    if leave_ranks() == 0:
        save_model(model, args.output)
        if not (args.checkpoint or args.refit):
            checkpoint.unlink(missing_ok=True)
            train_field.remove_examples(checkpoint)
        accuracy = model.provenance.get("fusion", model.provenance)["validation_accuracy"]
        print(f"Wrote {args.output}; its validation accuracy is {accuracy:.2%}")
    return 0


def _window_model(args: argparse.Namespace, checkpoint: Path) -> "Model":
    name, *others = args.sources
    if others or args.scenes or args.base != "field":
        raise SettingError(f"{name} trains an every-window model, which takes one source and no --scenes or --base")
    if args.wide and args.backbone == "strided":
        raise SettingError("--wide is a pooled backbone")
    if args.refit and (any(getattr(args, name) for name in TRAINING) or not all(getattr(args, m) for m in MODULES)):
        raise SettingError("--refit trains nothing, and so takes no option of the network or its training")

    from abrnet.io.datasets import load_dataset
    from abrnet.training.export import export_network
    from abrnet.training.window_training import dataset_source, fitted_novelty, recipe_source

    if name == "radioml":
        source = recipe_source(args.frames_per_cell or 1000, args.seed)
    else:
        source = dataset_source(load_dataset(name), args.frames_per_cell)[0]
    if earlier := args.refit or args.teacher:
        network, provenance, source = _learn_from(earlier, source)
    if args.refit:
        provenance = provenance | {"refitted_on": source.description["data"]}
    elif args.teacher:
        source = replace(source, description=source.description | {"teacher_provenance": provenance})
        network, provenance = _train(args, source, checkpoint, network)
    else:
        network, provenance = _train(args, source, checkpoint, None)
    novelty = fitted_novelty(network, source) if network.architecture.bayesian else None
    model = export_network(network, args.output.stem, source.classes, source.validation[0], provenance, novelty=novelty)
    model.arrays |= source.arrays
    return model


def _learn_from(name: str, source: "Source") -> tuple["ABRNet", dict[str, Any], "Source"]:
    """A model's network and provenance, and `source` with that model's frames among those seen."""
    from abrnet.evaluation.split import with_frames_seen_by
    from abrnet.inference.model_file import load_model
    from abrnet.inference.torch_engine import restore_network

    model = load_model(name)
    if (model.mode, model.classes) != ("window", source.classes):
        raise FileError(name, f"the model must label every window as one of {', '.join(source.classes)}")
    return restore_network(model), model.provenance, replace(source, arrays=with_frames_seen_by(model, source.arrays))


def _train(
    args: argparse.Namespace, source: "Source", checkpoint: Path, teacher: "ABRNet | None"
) -> tuple["ABRNet", dict[str, Any]]:
    from abrnet.nn.network import POOLED, STRIDED, WIDE, Architecture
    from abrnet.training.window_training import augmented_source, train

    generated = args.sources == ["radioml"]
    preset = args.preset or ("cosine" if generated else AUGMENTED)
    schedule = preset_schedule(preset, args.epochs, args.batch_size, args.seed)
    if preset == AUGMENTED:
        source = augmented_source(source, schedule)
    pooled = args.backbone == "pooled" if args.backbone else not (generated or teacher)
    shape = {module: getattr(args, module) for module in MODULES} | (
        WIDE if args.wide else POOLED if pooled else STRIDED
    )
    return train(source, Architecture(len(source.classes), **shape), schedule, checkpoint, teacher)
