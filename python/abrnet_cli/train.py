"""`abrnet train`: fit a model, and write it as a file that the block loads by path."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from abrnet.errors import FileError, SettingError
from abrnet.training.schedule import AUGMENTED, PRESETS, preset_schedule
from abrnet_cli import arguments, train_field

if TYPE_CHECKING:
    from abrnet.inference.model_file import Model

MODULES = {"align": "RadioAlign", "attention": "scale attention", "bayesian": "the Bayesian branch"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    sources = "a RadioML file, split 6:2:2; radioml or field, for generated data; or labelled recordings or folders"
    add("sources", nargs="+", metavar="SOURCE", help=sources)
    add("-o", "--output", type=Path, default="model.abrnet", metavar="FILE", help="(default %(default)s)")
    add("--force", action="store_true", help="replace the output if it exists")
    add("--preset", choices=PRESETS, help="how to train (default: paper for a file, cosine for radioml)")
    add("--epochs", type=arguments.epochs, metavar="N", help="(default: the preset's)")
    add("--batch-size", type=arguments.batch_size, metavar="N", help="over all ranks (default: the preset's)")
    add("--seed", type=arguments.seed, default=0, metavar="N", help="(default %(default)s)")
    add("--frames-per-cell", type=arguments.frames_per_cell, metavar="N", help="of each class and SNR (all, or 1000)")
    add("--checkpoint", type=Path, metavar="FILE", help="resumed if it exists (default: OUTPUT.checkpoint)")
    add("--teacher", metavar="MODEL", help="also learn from this model's probabilities")
    add("--wide", action="store_true", help="train the larger, slower network that serves as a teacher")
    for module, title in MODULES.items():
        add(f"--no-{module}", dest=module, action="store_false", help=f"leave out {title}")
    train_field.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    checkpoint = args.checkpoint or Path(f"{args.output}.checkpoint")
    inputs = [name for name in (*args.sources, args.teacher, args.base) if name not in ("radioml", "field")]
    arguments.check_output(args.output, args.force, inputs)
    arguments.check_output(checkpoint, others=[*inputs, args.output])
    model = (train_field.run if train_field.takes(args.sources[0]) else _window_model)(args, checkpoint)

    from abrnet.inference.model_file import save_model
    from abrnet.training.loop import leave_ranks

    if leave_ranks() == 0:
        save_model(model, args.output)
        if not args.checkpoint:
            checkpoint.unlink(missing_ok=True)
        accuracy = model.provenance.get("fusion", model.provenance)["validation_accuracy"]
        print(f"Wrote {args.output}; its validation accuracy is {accuracy:.2%}")
    return 0


def _window_model(args: argparse.Namespace, checkpoint: Path) -> "Model":
    name, *others = args.sources
    if others or args.scenes or args.base != "field":
        raise SettingError(f"{name} trains an every-window model, which takes one source and no --scenes or --base")

    from abrnet.evaluation.split import with_frames_seen_by
    from abrnet.inference.model_file import load_model
    from abrnet.inference.torch_engine import restore_network
    from abrnet.io.datasets import load_dataset
    from abrnet.nn.network import WIDE, Architecture
    from abrnet.training.export import export_network
    from abrnet.training.window_training import augmented_source, dataset_source, recipe_source, train

    if name == "radioml":
        source, preset = recipe_source(args.frames_per_cell or 1000, args.seed), "cosine"
    else:
        source, preset = dataset_source(load_dataset(name), args.frames_per_cell)[0], "paper"
    schedule = preset_schedule(args.preset or preset, args.epochs, args.batch_size, args.seed)
    if args.preset == AUGMENTED:
        source = augmented_source(source, schedule)
    teacher = None
    if args.teacher:
        taught_by = load_model(args.teacher)
        if (taught_by.mode, taught_by.classes) != ("window", source.classes):
            raise FileError(args.teacher, f"a teacher must label every window as one of {', '.join(source.classes)}")
        teacher = restore_network(taught_by)
        description = source.description | {"teacher_provenance": taught_by.provenance}
        source = replace(source, description=description, arrays=with_frames_seen_by(taught_by, source.arrays))

    shape = {module: getattr(args, module) for module in MODULES} | (WIDE if args.wide else {})
    network, provenance = train(source, Architecture(len(source.classes), **shape), schedule, checkpoint, teacher)
    model = export_network(network, args.output.stem, source.classes, source.validation[0], provenance)
    model.arrays |= source.arrays
    return model
