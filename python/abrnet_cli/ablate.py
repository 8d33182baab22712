"""`abrnet ablate`: train the paper's four stages over several seeds, and compare them."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

from abrnet.errors import FileError
from abrnet.evaluation.ablation import (
    SEEDS,
    STAGES,
    Ablation,
    Run,
    load_ablation,
    save_ablation,
    summarise,
    summary_tables,
)
from abrnet.evaluation.tables import markdown
from abrnet.io.atomic import atomic_write
from abrnet.io.datasets import load_dataset
from abrnet.synth.radioml import regenerated_dataset
from abrnet.training.schedule import AUGMENTED, PRESETS, Schedule, preset_schedule
from abrnet_cli import arguments
from abrnet_cli.file_kinds import PICTURE, opening_with

ABLATION = opening_with(rb'.*?"kind":\s*"ablation"')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", nargs="?", metavar="DATASET", help="a RadioML file (default: regenerated frames)")
    add("-o", "--output", type=Path, default="ablation.json", metavar="FILE", help="finished runs, to resume from")
    add("--preset", choices=PRESETS, default="paper", help="how to train (default %(default)s)")
    add("--epochs", type=arguments.epochs, metavar="N", help="for each run (default: the preset's)")
    add("--batch-size", type=arguments.batch_size, metavar="N", help="(default: the preset's)")
    add("--whole-only", action="store_true", help="train only the last stage, which is the whole network")
    add("--seeds", type=arguments.seed, nargs="+", default=SEEDS, metavar="N", help="(default: the paper's five)")
    add("--frames-per-cell", type=arguments.frames_per_cell, metavar="N", help="at most N of each class and SNR")
    add("--show", action="store_true", help="print the tables of the finished runs, and train nothing")
    add("--plot", type=Path, metavar="FILE", help="also draw the stages, as a PNG picture")
    arguments.add_force_option(add)
    add("--json", action="store_true", help="print one JSON object in place of the tables")


def run(args: argparse.Namespace) -> int:
    if args.plot:
        from abrnet.evaluation.figures import ablation_stages

        arguments.check_output(args.plot, args.force, [args.dataset, args.output], PICTURE)
    ablation = load_ablation(args.output) if args.show else _finish_runs(args)
    summary = summarise(ablation)
    if args.plot:
        with atomic_write(args.plot) as file:
            ablation_stages(summary).savefig(file, format="png")
    if args.json:
        print(json.dumps({"protocol": ablation.protocol, "stages": summary}))
    else:
        print(", ".join(f"{name.replace('_', ' ')}: {value!r}" for name, value in ablation.protocol.items()))
        print(f"{len(ablation.runs)} runs, of up to {max((run.seconds for run in ablation.runs), default=0):.0f} s")
        print("", *(markdown(table) + "\n" for table in summary_tables(summary)), sep="\n", end="")
    return 0


def _finish_runs(args: argparse.Namespace) -> Ablation:
    from abrnet.evaluation.metrics import headline
    from abrnet.evaluation.scoring import score
    from abrnet.inference.settings import Settings
    from abrnet.inference.torch_engine import TorchEngine
    from abrnet.inference.windows import WindowClassifier
    from abrnet.nn.network import POOLED, Architecture
    from abrnet.training.loop import device_name, training_device
    from abrnet.training.packing import float_model
    from abrnet.training.side_by_side import Job, side_by_side
    from abrnet.training.window_training import augmented_source, dataset_source, training

    arguments.check_output(args.output, args.force, [args.dataset], ABLATION)
    stored = load_ablation(args.output) if args.output.exists() and ABLATION(args.output) else None
    dataset = load_dataset(args.dataset) if args.dataset else regenerated_dataset(args.frames_per_cell or 1000)
    source, split = dataset_source(dataset, args.frames_per_cell)
    schedules = [preset_schedule(args.preset, args.epochs, args.batch_size, seed) for seed in dict.fromkeys(args.seeds)]
    protocol = {name: value for name, value in source.description.items() if name != "augmentation"}
    protocol |= {"preset": args.preset, "epochs": schedules[0].epochs, "batch_size": schedules[0].batch_size}
    protocol["backbone"] = "pooled"
    if not args.dataset:
        del protocol["fingerprint"]  # the generator's last bits depend on the processor
    # No option sets the stages, so an ablation ends with those that it began with.
    ablation = stored or Ablation(protocol | {"stages": [list(stage) for stage in POOLED["stages"]]})
    if differing := [name for name, value in protocol.items() if ablation.protocol.get(name) != value]:
        raise FileError(args.output, f"its runs differ in {' and '.join(differing)}; choose another --output")
    save_ablation(ablation, args.output)

    device = training_device()

    def one_run(stage: str, schedule: Schedule) -> Job[tuple[Run, Path]]:
        print(f"{stage}, seed {schedule.seed}", file=sys.stderr)
        started = time.monotonic()
        frames = augmented_source(source, schedule) if args.preset == AUGMENTED else source
        shape: dict[str, Any] = POOLED | {"stages": ablation.protocol["stages"]} | STAGES[stage]
        architecture = Architecture(len(source.classes), **shape)
        checkpoint = Path(f"{args.output}.{schedule.seed}-{list(STAGES).index(stage)}.checkpoint")
        network, provenance = yield from training(frames, architecture, schedule, checkpoint)
        model = float_model(network, stage, source.classes, provenance)
        classifier = WindowClassifier(model, Settings(device=str(device)), TorchEngine(model, str(device)))
        metrics = headline(score(classifier, dataset, split.test))
        parameters = sum(weights.numel() for weights in network.parameters())
        seconds = time.monotonic() - started
        return Run(stage, schedule.seed, parameters, seconds, device_name(device), metrics), checkpoint

    stages, done = list(STAGES)[-1:] if args.whole_only else STAGES, {(run.stage, run.seed) for run in ablation.runs}
    # Seed by seed, so that an ablation cut short still has whole pairs.
    jobs = [one_run(stage, one) for one in schedules for stage in stages if (stage, one.seed) not in done]
    for outcome, checkpoint in side_by_side(jobs, device):
        ablation.runs.append(outcome)
        save_ablation(ablation, args.output)
        checkpoint.unlink()
    return ablation
