"""`abrnet generate`: make frames by the RadioML 2016.10a recipe."""

import argparse
from pathlib import Path

import numpy as np

from abrnet.io.atomic import atomic_write
from abrnet.io.datasets.npz import FORMAT_VERSION
from abrnet.synth.radioml import RECIPE, generate
from abrnet_cli import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, default="regenerated.npz", metavar="FILE", help="(default %(default)s)")
    add(
        "--frames-per-cell",
        type=arguments.frames_per_cell,
        default=1000,
        metavar="N",
        help="frames of each of 11 classes at each of 20 SNR labels (default %(default)s)",
    )
    add("--seed", type=arguments.seed, default=0, metavar="N", help="(default %(default)s)")
    add("--force", action="store_true", help="replace the output if it exists")


def run(args: argparse.Namespace) -> int:
    arguments.check_output(args.output, args.force)
    iq, modulation, snr = generate(args.frames_per_cell, args.seed)
    with atomic_write(args.output) as file:
        np.savez(file, iq=iq, modulation=modulation, snr=snr, format_version=FORMAT_VERSION, recipe=RECIPE)
    print(f"Wrote {len(iq):,} regenerated frames to {args.output}")
    return 0
