"""Choose a subcommand, and turn its failures into one line and an exit status."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from abrnet import __version__
from abrnet.errors import AbrnetError
from abrnet.presentation import printable
from abrnet_cli import interrupts

COMMANDS = {
    "classify": "label a recording",
    "survey": "list who is on the air, from recordings, logs or receivers",
    "scan": "step a radio across a range, and list who is on the air",
    "replay": "play a RadioML file through a flowgraph",
    "listen": "show what running flowgraphs publish over ZeroMQ",
    "generate": "make a dataset",
    "train": "fit a model",
    "evaluate": "score a model on a dataset",
    "ablate": "measure what each part of the network adds",
    "doctor": "check the installation",
}


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return _line(record.message)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def start_logging() -> None:
    # GNU Radio logs to standard output by default, where it would corrupt --json.
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler])


def main(argv: Sequence[str] | None = None) -> int:
    start_logging()
    try:
        with interrupts.as_ctrl_c():
            args = parse(list(sys.argv[1:] if argv is None else argv))
            status = args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        _flush_output()
        return 128 + getattr(interrupt, "number", signal.SIGINT)
    except BrokenPipeError:
        _discard_output()
        return 128 + signal.SIGPIPE
    except AbrnetError as error:
        return _fail(str(error))
    except ImportError as error:
        return _fail(f"{error}; `abrnet doctor` says how to mend that")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    return status


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="abrnet", description="Name the modulation of radio signals, with ABRNet.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        # Only the chosen command is imported, so that none pays for another's libraries.
        if argv[:1] == [name]:
            command = import_module(f"abrnet_cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser.parse_args(argv)


def _line(message: str) -> str:
    """Messages quote names from files, which a terminal must not obey."""
    return "abrnet: " + "\n".join(map(printable, message.split("\n")))


def _fail(message: str) -> int:
    print(_line(message), file=sys.stderr)
    _flush_output()
    return 1


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()


def _discard_output() -> None:
    """Keep Python from failing again, with a traceback, when it flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
