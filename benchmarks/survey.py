"""How `abrnet survey` and the display scale. It needs a quiet machine, and Chromium.

python benchmarks/survey.py [log] [report] [jobs] [display]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

from abrnet.dsp import Samples
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.io.messages import JSON_VERSION, to_json
from abrnet.schema import END, SIGNALS
from abrnet.synth.busy_band import CENTER_FREQ, EMITTERS, SAMPLE_RATE, busy_band, crowd

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SECONDS = 10  # of the busy band, which then repeats
HOUR = 3600 // SECONDS
TRANSMISSIONS = 10_000
RECORDINGS = 32
WINDOW = 1200, 750  # pixels
NAME = f"{CENTER_FREQ / 1e6:g}M_{SAMPLE_RATE / 1e3:g}k.cf32"


def survey(*arguments: Any) -> tuple[float, float, float]:
    """The whole command's seconds, its seconds of processor time, and its megabytes at most."""
    command = [sys.executable, "-m", "abrnet_cli", "survey", *map(str, arguments)]
    began = time.perf_counter()
    # A child's peak of memory starts at its parent's size, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    measure += "used = r.getrusage(r.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    busy, megabytes = map(float, subprocess.check_output([sys.executable, "-S", "-c", measure, *command]).split())
    return time.perf_counter() - began, busy, megabytes


def messages(samples: Samples) -> list[dict[str, Any]]:
    classifier = StreamClassifier(ports=(SIGNALS,), sample_rate=SAMPLE_RATE, center_freq=CENTER_FREQ)
    return as_dicts(classifier.push(samples) + classifier.flush())


def log_lines(results: list[dict[str, Any]], repeats: int) -> Iterator[bytes]:
    """What the JSON sink would write if the band went on."""
    sequence = 0
    for repeat in range(repeats):
        for result in results:
            start = result["sample_start"] + round(repeat * SECONDS * SAMPLE_RATE)
            stamp = {"sample_start": start, "receiver": "roof", "sequence": sequence, "format_version": JSON_VERSION}
            stamp["host_time"] = 1.8e9 + (start + result["sample_count"]) / SAMPLE_RATE
            if "signal_id" in result:
                stamp["signal_id"] = result["signal_id"] + repeat * len(results)
            sequence += 1
            yield to_json(result | stamp) + b"\n"


def log(folder: Path) -> None:
    results, paths = messages(busy_band(SECONDS)), [folder / f"hour.jsonl.{index}" for index in range(10)]
    with paths[0].open("wb") as file:
        file.writelines(log_lines(results, HOUR))
    for path in paths[1:]:
        os.link(paths[0], path)
    ends = sum(result["event"] == END for result in results) * HOUR
    print(f"An hour: {len(results) * HOUR:,} lines, {paths[0].stat().st_size / 1e6:.0f} MB, {ends:,} transmissions")
    for name, logs in (("one hour", paths[:1]), ("ten hours", paths)):
        print("  {}: {:.1f} s ({:.1f} s of a core) in {:.0f} MB".format(name, *survey(*logs)))


def report(folder: Path) -> None:
    import browser

    results = messages(busy_band(SECONDS))
    repeats = -(-TRANSMISSIONS // sum(result["event"] == END for result in results))
    (folder / "many.jsonl").write_bytes(b"".join(log_lines(results, repeats)))
    survey(folder / "many.jsonl", "--report", folder / "report.html")
    with browser.chromium() as chromium:
        for _ in range(3):
            with browser.opened(chromium, folder / "report.html") as page:
                page.wait_for_selector(browser.DRAWN)
                painted = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
                print(f"A report of {page.text_content('#summary')} is drawn in {page.evaluate(painted) / 1e3:.2f} s")


def jobs(folder: Path) -> None:
    samples, paths = busy_band(SECONDS), [folder / f"g{index:03}_{NAME}" for index in range(RECORDINGS)]
    samples.tofile(paths[0])
    for path in paths[1:]:
        os.link(paths[0], path)
    (one, one_busy, _), (two, two_busy, _) = (survey(*paths, "--jobs", count) for count in (1, 2))
    rate = RECORDINGS * len(samples) / one / 1e6
    print(f"{RECORDINGS} recordings: {one:.1f} s with one job ({one_busy:.1f} s of a core, {rate:.1f} MS/s)")
    print(f"  {two:.1f} s with two jobs ({two_busy:.1f} s of a core): {one / two:.2f} times as fast")


def display(folder: Path) -> None:
    """What each of the display's three threads costs, in processor time."""
    from gnuradio import abrnet, blocks, gr
    from PyQt5.QtWidgets import QApplication

    application = QApplication(["benchmark", "-platform", "offscreen"])
    for emitters in (EMITTERS, crowd()):
        samples = busy_band(SECONDS, emitters=emitters)
        results, block, graph = messages(samples), abrnet.waterfall_display(history=SECONDS), gr.top_block()
        graph.connect(blocks.vector_source_c(samples), blocks.throttle(gr.sizeof_gr_complex, SAMPLE_RATE), block)
        spectra = _processor_seconds(graph.run)
        taking = sum(_processor_seconds(block.display.state.add, result) for result in results)
        block.widget.resize(*WINDOW)
        redraws = [_processor_seconds(block.widget.redraw) + _processor_seconds(block.widget.grab) for _ in range(25)]
        shares = f"spectra {spectra / SECONDS:.1%} of a core, results {taking / SECONDS:.1%}"
        redraw = f"a redraw {1e3 * median(redraws):.1f} ms, at worst {1e3 * max(redraws[1:]):.1f}"
        print(f"The display with {len(block.widget.snapshot.emitters)} emitters: {shares}; {redraw}")
    application.quit()


def _processor_seconds(work: Callable[..., object], *arguments: Any) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def main() -> None:
    parts = {part.__name__: part for part in (log, report, jobs, display)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
