"""Time gr-abrnet and its peer, each case in a process of its own and all in turn, and print the tables as Markdown."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

from tqdm import tqdm

from abrnet.evaluation.tables import markdown
from abrnet.labels import WINDOW

CALL = """
import importlib, json, pathlib, sys
module, name = sys.argv[1].split(".")
print(json.dumps(getattr(importlib.import_module(module), name)(pathlib.Path(), *map(int, sys.argv[2:]))))
"""
CELL = 220 * WINDOW  # samples, for one frame of each class and SNR


@dataclass(frozen=True)
class Case:
    part: str
    title: str
    job: str  # a function of this folder, or the arguments of `abrnet`
    small: int  # the large input is ten times this
    samples: float = 1  # for each unit of size


CASES = [
    Case("window", "Every window, one inference thread", "flowgraphs.every_window", 2**21),
    Case("window", "The same, two inference threads", "flowgraphs.every_window_on_two_threads", 2**21),
    Case("window", "The same, the whole process on one core", "flowgraphs.every_window_on_one_core", 2**20),
    Case("window", "The same, into a Python subscriber", "flowgraphs.every_window_into_python", 2**20),
    Case("window", "The same, into the JSON sink", "flowgraphs.every_window_into_json", 2**20),
    Case("window", "AWN in a block that calls it once a window", "flowgraphs.window_by_window", 2**16),
    Case("field", "One signal in a 20 MS/s stream, `signals`", "flowgraphs.field", 2**24),
    Case("field", "Busy band, `signals`", "flowgraphs.busy_band", 2**20),
    Case("field", "Busy band, all three ports", "flowgraphs.busy_band_with_baseband", 2**20),
    Case("field", "Burst block, 8192 samples a burst: narrow QPSK", "flowgraphs.plain_bursts", 2**17),
    Case("field", "The same: every class, at random widths", "flowgraphs.varied_bursts", 2**17),
    Case("library", '`abrnet.classify(samples, "radioml")`', "library.every_window", 2**19),
    Case("library", "`abrnet.classify(samples)`, one signal", "library.field", 2**21),
    Case("library", "`abrnet.find_transmissions`, busy band", "library.transmissions", 2**20),
    Case("commands", "`abrnet classify`, one signal", "classify signal-{}.cf32 --sample-rate 20M", 2**22),
    Case("commands", "`abrnet classify`, busy band", "classify band-{}.cf32 --sample-rate 1M", 2**20),
    Case("commands", "The same with `--extract`", "classify band-{}.cf32 --sample-rate 1M --extract extracts", 2**20),
    Case("commands", "`abrnet survey`, busy band", "survey band-{}.cf32 --sample-rate 1M", 2**20),
    Case("commands", "`abrnet generate`", "generate --force -o frames-{0}.npz --frames-per-cell {0}", 50, CELL),
    Case("commands", "`abrnet replay`", "replay frames-{}.npz", 50, CELL),
    Case("training", "`abrnet train`, one epoch", "train radioml --force --epochs 1 --frames-per-cell {}", 10, CELL),
]
# These give figures by title.
SURVEYS = {"networks": "networks.on_one_thread", "live": "live.at_a_radios_pace", "cuda": "networks.on_cuda"}
PARTS = ["networks", *dict.fromkeys(case.part for case in CASES), "live"]


@dataclass(frozen=True)
class Outcome:
    value: Any  # what the function returned
    seconds: float  # of the whole process
    megabytes: float


def execute(job: str, folder: str, *size: int) -> Outcome:
    is_command = " " in job
    arguments = ["-m", "abrnet_cli", *job.format(*size).split()] if is_command else ["-c", CALL, job, *map(str, size)]
    paths = [Path(__file__).parent, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in paths if path)}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=output, stderr=errors
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{job} failed:\n{errors.read()}")
        return Outcome(
            None if is_command else json.loads(output.readlines()[-1]), seconds, usage.ru_maxrss * 1024 / 1e6
        )


def spread(values: list[float], layout: str) -> str:
    return f"{median(values):{layout}} ({min(values):{layout}} to {max(values):{layout}})"


def best_and_worst(rates: list[float], layout: str) -> str:
    best, worst = (format(rate, layout).rstrip(".") for rate in (max(rates), min(rates)))
    return f"{best} (at worst {worst})"


def case_row(case: Case, rounds: list[tuple[Outcome, Outcome]], peer: float | None) -> list[str]:
    """A function times its own work. A command's work and start-up are told apart by its two sizes."""
    samples = 10 * case.small * case.samples
    small_time, large_time = (min(run.value or run.seconds for run in runs) for runs in zip(*rounds, strict=True))
    work = {large.value or (large.seconds - small_time) * 10 / 9: large for _, large in rounds}
    fastest = min(work)
    return [
        case.title,
        best_and_worst([samples / seconds / 1e6 for seconds in work], "#.3g"),
        f"{samples / fastest / WINDOW / peer:.1f}" if peer else "",
        f"{samples / 1e6:.3g}",
        f"{small_time:.2f} / {large_time:.2f}",
        " / ".join(f"{max(outcome.megabytes for outcome in column):.0f}" for column in zip(*rounds, strict=True)),
        f"{work[fastest].seconds - fastest:.1f}",
    ]


def report(surveys: dict[str, dict[str, list[float]]], cases: dict[Case, list[tuple[Outcome, Outcome]]]) -> None:
    """A shared host slows the peer and us alike, for seconds at a time, so only the best rounds can be compared."""
    rates = surveys["networks"] | surveys["cuda"]
    peer = max((max(values) for title, values in rates.items() if title.startswith("AWN")), default=None)
    networks = [["Network alone", "Windows a second", "Times the peer"]]
    for title, values in rates.items():
        networks.append([title, best_and_worst(values, ",.0f"), f"{max(values) / peer:.1f}" if peer else ""])
    columns = ["MS/s", "Times the peer", "Large input, MS", "Seconds, small / large", "Peak MB", "Start-up, s"]
    jobs = [["Job", *columns], *(case_row(case, rounds, peer) for case, rounds in cases.items())]
    live = [["Live, at 2.4 MS/s", "Value"], *([title, spread(v, ".1f")] for title, v in surveys["live"].items())]
    print(*(markdown(table) for table in (networks, jobs, live) if len(table) > 1), sep="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (the default is these), or cuda")
    parser.add_argument("--rounds", type=int, default=3, help="(default %(default)s)")
    args = parser.parse_args()
    parts = args.parts or PARTS
    if not set(parts) <= {*PARTS, *SURVEYS} or args.rounds < 1:
        parser.error("there is no such part, or --rounds is below 1")

    surveys: dict[str, dict[str, list[float]]] = {part: defaultdict(list) for part in SURVEYS}
    cases: dict[Case, list[tuple[Outcome, Outcome]]] = {case: [] for case in CASES if case.part in parts}
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder:
        if {"networks", "window"} & set(parts):
            execute("awn.export", folder)
        if set(parts) - {"networks", "training", "cuda"}:
            execute("library.make_inputs", folder)
        for _ in tqdm(range(args.rounds), unit="round", disable=None):
            for part in [part for part in SURVEYS if part in parts]:
                for title, value in execute(SURVEYS[part], folder).value.items():
                    surveys[part][title].append(value)
            for case, rounds in cases.items():
                rounds.append((execute(case.job, folder, case.small), execute(case.job, folder, 10 * case.small)))

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    used = ["numpy", "torch", *([] if parts == ["cuda"] else ["openvino", "onnxruntime"])]
    print(
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, load {load:.1f}",
        f"at the start; {', '.join(f'{name} {version(name)}' for name in used)}.",
        f"Rates are the best of {args.rounds} rounds, and latencies their median and range.\n",
    )
    report(surveys, cases)


if __name__ == "__main__":
    main()
