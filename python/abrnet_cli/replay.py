"""`abrnet replay`: play a RadioML file through a flowgraph."""

import argparse
import sys
import time
from contextlib import closing

from abrnet.errors import SettingError
from abrnet_cli import arguments
from abrnet_cli.accuracy_table import AccuracyTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "dataset",
        nargs="?",
        default="",
        metavar="DATASET",
        help="a RadioML pickle, its .tar.bz2, the 2018.01A HDF5 file or an .npz; without one, regenerated frames",
    )
    arguments.add_frame_options(add)
    add("--shuffle", action="store_true", help="play in a random order")
    add("--model", default="radioml", help="radioml (the default), or the file of an every-window model")
    add("--min-confidence", type=float, default=0.0, metavar="P", help="call anything less confident unknown")
    arguments.add_network_options(add, seeded="the draws, the order and regenerated frames")
    add("--json", action="store_true", help="print every message as a line of JSON, in place of the table")


def run(args: argparse.Namespace) -> int:
    from gnuradio import abrnet
    from tqdm import tqdm

    from abrnet.evaluation.scoring import warn_of_another_recipe
    from abrnet_cli.playback import json_reader, play, value_reader

    settings = arguments.network_settings(args) | {"min_confidence": args.min_confidence}
    classifier = abrnet.classifier("radioml" if args.model == "auto" else args.model, **settings)
    model = classifier.model
    if model.mode != "window":
        raise SettingError(f"{args.model} is a model for recordings; a replay needs one that labels every window")
    with tqdm(bar_format="Reading frames...", disable=None, leave=False):
        source = abrnet.radioml_source(
            args.dataset, args.classes, args.min_snr, args.max_snr, args.shuffle, seed=args.seed
        )
    dataset = source.dataset
    warn_of_another_recipe(model, dataset)

    # The classifier needs the GIL back after every half millisecond of inference, and by default would wait 5 ms.
    sys.setswitchinterval(5e-5)
    table = AccuracyTable(model.classes)
    total, started = len(source.selection) * dataset.windows_per_frame, time.monotonic()
    hidden = True if args.json and sys.stdout.isatty() else None
    progress = tqdm(total=total, unit=" windows", unit_scale=True, disable=hidden, leave=False)
    read = json_reader() if args.json else value_reader(*AccuracyTable.KEYS)
    with progress, closing(play(source, classifier, read)) as batches:
        for batch in batches:
            if args.json:
                sys.stdout.buffer.write(b"\n".join([*batch, b""]))
            else:
                table.add(batch)
            progress.update(len(batch))
    if not args.json:
        played = f"{len(source.selection):,} frames of {dataset.name} ({dataset.kind.value})"
        print(f"Played {played} through the model {model.name} in {time.monotonic() - started:.1f} s\n\n{table}")
    return 0
