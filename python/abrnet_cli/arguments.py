"""Options, and checks of them, that several commands share."""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from abrnet.errors import FileError
from abrnet_cli.file_kinds import Kind

MAX_FRAMES_PER_CELL = 10_000  # 2.2 million regenerated frames, in 2.3 GB


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high:,}, not {text!r}")
        return int(text)

    return convert


seed = whole_number(0, 2**32 - 1)
epochs = whole_number(1, 100_000)
batch_size = whole_number(2, 65_536)
frames_per_cell = whole_number(1, MAX_FRAMES_PER_CELL)


def add_network_options(add: Callable[..., Any], seeded: str = "the draws") -> None:
    add("--mc-samples", type=int, default=10, metavar="N", help="Monte Carlo draws (default %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help=f"of {seeded} (default %(default)s)")
    add("--threads", type=int, default=1, metavar="N", help="for the network (default %(default)s)")
    add("--device", default="cpu", help="cpu (the default) or cuda")


def network_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("mc_samples", "seed", "threads", "device")}


def add_classifier_options(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    """Returns the way to add another option to their group."""
    from abrnet.io.recordings.file_names import hertz

    # By itself argparse takes "-20k" and "-2e4" for options.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.epilog = "Frequencies are in Hz, as 2.4M, 250k or 2.4e6; with no sample rate they are fractions of it."
    add = parser.add_argument_group("classifying").add_argument
    add("--model", default="field", help="field (the default), radioml, or a model file")
    add("--offset", type=hertz, metavar="HZ", help="classify at this distance from the centre")
    add("--bandwidth", type=hertz, metavar="HZ", help="classify a band this wide")
    add("--min-confidence", type=float, metavar="P", help="call anything less confident unknown")
    add("--min-snr-db", type=float, metavar="DB", help="pass over weaker signals")
    add("--ignore", type=hertz, nargs=2, action="append", metavar=("LOW", "HIGH"), help="offsets to pass over")
    add("--report-interval", type=float, metavar="SECONDS", help="time between reports")
    add("--hang-time", type=float, metavar="SECONDS", help="how long a signal may pause and still be one signal")
    add_network_options(add)
    return add


def classifier_settings(args: argparse.Namespace) -> dict[str, Any]:
    names = ("offset", "bandwidth", "ignore", "min_confidence", "min_snr_db", "report_interval", "hang_time")
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None} | network_settings(args)


def add_frame_options(add: Callable[..., Any]) -> None:
    add("--classes", default="", metavar="A,B", help="only these modulations")
    add("--min-snr", type=float, metavar="DB", help="only frames with this SNR label or above")
    add("--max-snr", type=float, metavar="DB", help="only frames with this SNR label or below")


def add_force_option(add: Callable[..., Any]) -> None:
    add("--force", action="store_true", help="let an output replace a file of another kind")


def add_own_annotations_option(add: Callable[..., Any]) -> None:
    add("--own-annotations", action="store_true", help="take the classifier's own unedited annotations as labels too")


def check_output(path: Path, force: bool, others: Iterable[str | Path | None] = (), kind: Kind | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or that is one of the command's other files.

    Without `force`, the only file that it may replace is an empty one, or one of its `kind`.
    """
    if any(other and Path(other).expanduser().resolve() == path.resolve() for other in others):
        raise FileError(path, "the command also needs this file for something else; choose another output")
    if path.exists() and not path.is_file():
        raise FileError(path, "cannot be written: not a regular file")
    if path.exists() and path.stat().st_size and not force and not (kind and kind(path)):
        other_kind = ", and is not the kind of file that goes here" if kind else ""
        raise FileError(path, f"exists already{other_kind}; --force replaces it")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}") from error
