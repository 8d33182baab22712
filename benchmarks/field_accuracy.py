"""Score a field model on freshly generated streams, through the stream classifier. Prints Markdown."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.evaluation.metrics import calibration_error
from abrnet.evaluation.tables import markdown
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.labels import FIELD_CLASSES, NOISE, UNKNOWN, family_of
from abrnet.synth import channel
from abrnet.synth.analogue import USUAL_HERTZ
from abrnet.synth.chance import Generator, decibels, log_uniform
from abrnet.synth.field import Emitter, place, random_scene
from abrnet.synth.filters import normalised
from abrnet.synth.shapes import white_noise
from abrnet.synth.strangers import HELD_OUT, Transmitter
from abrnet.synth.transmitters import FORMS, send, transmit

SNRS = (3, 8, 16, 30)
COUNT = 65_536
SEED = 9001  # training's seeds are longer tuples, so it has seen none of these
FSK = {"GFSK", "CPFSK"}

Report = dict[str, Any]


@cache
def classifier(model: str) -> StreamClassifier:
    return StreamClassifier(model)


def reports_on(model: str, samples: Samples, sample_rate: float = 0, max_signals: int = 1) -> list[Report]:
    stream = classifier(model)
    stream.configure(sample_rate=sample_rate, max_signals=max_signals)
    stream.restart()
    return as_dicts(stream.push(samples) + stream.flush())


def main_report(model: str, rng: Generator, label: str, transmitter: Transmitter, snr_db: float) -> Report:
    """The last one with the label that covers most of a steady signal, sent through the recipe's faults and echoes."""
    width = log_uniform(rng, 0.03, 0.4)
    signal = normalised(channel.propagate(rng, send(rng, transmitter, COUNT, width), 1e-3 if label == "CW" else width))
    signal = place(rng, signal, rng.uniform(-1, 1) * (0.5 - width / 2), width * 10 ** (snr_db / 10))
    reports = reports_on(model, signal + white_noise(rng, COUNT), USUAL_HERTZ.get(label, 5e4) / width)
    covered: Counter[str] = Counter()
    for report in reports:
        covered[report["label"]] += report["sample_count"]
    return [report for report in reports if report["label"] == covered.most_common(1)[0][0]][-1]


def one_signal(model: str, label: str, snr_db: int, trial: int) -> Report:
    rng = np.random.default_rng((SEED, trial + 1000 * FIELD_CLASSES.index(label)))
    return main_report(model, rng, label, FORMS[label][0].transmitter, snr_db)


def one_stranger(model: str, name: str, trial: int) -> Report:
    rng = np.random.default_rng((SEED + 4, trial + 1000 * list(HELD_OUT).index(name)))
    return main_report(model, rng, name, HELD_OUT[name][0], SNRS[-1])


def share(holds: Iterable[bool]) -> str:
    return f"{np.mean(list(holds)):.0%}"


def source_of(report: Report, emitters: list[Emitter], rate: float = 0) -> Emitter | None:
    """The strongest transmitter that was on the air where and when the report says."""
    during = slice(report["sample_start"], report["sample_start"] + report["sample_count"])
    offset, bandwidth = (report[key] / (rate or 1) for key in ("offset", "bandwidth"))
    near = [e for e in emitters if abs(wrap(offset - e.centre)) < max(e.width, bandwidth) / 2]
    on_air = [e for e in near if power_of(e.samples[during]).mean() > 0.01 * power_of(e.samples).mean()]
    return max(on_air, key=lambda e: power_of(e.samples[during]).sum(), default=None)


def calibration(model: str, trial: int) -> list[tuple[float, bool]]:
    """Each report's confidence, and whether its top class is right, on a scene from the whole recipe."""
    scene = random_scene(np.random.default_rng((SEED + 1, trial)))
    judged = []
    for report in reports_on(model, scene.samples, scene.sample_rate):
        if report["label"] != NOISE:
            source = source_of(report, scene.emitters, scene.sample_rate)
            top = report["classes"][np.argmax(report["probabilities"])]
            judged.append((report["confidence"], source is not None and source.label == top))
    return judged


def on_noise(model: str, trial: int) -> list[str]:
    rng = np.random.default_rng((SEED + 2, trial))
    samples = white_noise(rng, int(log_uniform(rng, 1000, 200_000)))
    return [report["label"] for report in reports_on(model, samples, rng.choice([0, 48e3, 1e6]))]


def crowded(model: str, trial: int) -> tuple[int, int, int, int]:
    """Five signals up to 20 dB apart: how many are named, named but for GFSK and CPFSK, reported, and not there."""
    rng = np.random.default_rng((SEED + 3, trial))
    emitters, widths = [], rng.uniform(0.02, 0.1, 5)
    gaps = rng.dirichlet(np.ones(6)) * (1 - 1.3 * widths.sum())
    for width, centre in zip(widths, np.cumsum(gaps[:5] + 1.3 * widths) - 0.65 * widths - 0.5, strict=True):
        label = rng.choice(FIELD_CLASSES)
        signal = place(rng, transmit(rng, label, 2 * COUNT, width), centre, decibels(rng, 0, 20))
        emitters.append(Emitter(label, signal, centre, width))
    samples = sum((e.samples for e in emitters), white_noise(rng, 2 * COUNT))
    reports = [report for report in reports_on(model, samples, max_signals=8) if report["label"] != NOISE]
    covered = {id(source): Counter[str]() for source in (*emitters, None)}
    sources = [source_of(report, emitters) for report in reports]
    for report, source in zip(reports, sources, strict=True):
        covered[id(source)][report["label"]] += report["sample_count"]
    answers = [(e.label, max(covered[id(e)], key=covered[id(e)].__getitem__, default=NOISE)) for e in emitters]
    named, nearly = sum(a == b for a, b in answers), sum(a == b or {a, b} == FSK for a, b in answers)
    return named, nearly, len(reports), sum(source is None for source in sources)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="field")
    parser.add_argument("--trials", type=int, default=50, help="for each class and SNR; the other tests scale with it")
    args = parser.parse_args()

    with ProcessPoolExecutor() as pool:

        def run(test: Callable[..., Any], times: int, *settings: Any) -> list[Any]:
            return list(pool.map(partial(test, args.model, *settings), range(times * args.trials), chunksize=5))

        known = {(label, snr): run(one_signal, 1, label, snr) for label in FIELD_CLASSES for snr in SNRS}
        strange = {name: run(one_stranger, 1, name) for name in HELD_OUT}
        confidence, right = map(np.array, zip(*(pair for pairs in run(calibration, 60) for pair in pairs), strict=True))
        noise = [label for labels in run(on_noise, 60) for label in labels]
        named, nearly, reports, ghosts = np.sum(run(crowded, 4), axis=0)

    table = [["Class", *(f"{snr} dB" for snr in SNRS)]]
    table += [[c, *(share(r["label"] == c for r in known[c, snr]) for snr in SNRS)] for c in FIELD_CLASSES]
    by_snr = [[(c, report) for c in FIELD_CLASSES for report in known[c, snr]] for snr in SNRS]
    table.append(["Wrong class, all", *(share(r["label"] not in (c, NOISE, UNKNOWN) for c, r in p) for p in by_snr)])
    table.append(["Right family, all", *(share(r.get("family") == family_of(c) for c, r in p) for p in by_snr)])
    declined = {
        name: [r["label"] == UNKNOWN and r.get("family") in (None, HELD_OUT[name][1]) for r in found]
        for name, found in strange.items()
    }
    declined["All"] = [holds for found in declined.values() for holds in found]
    strangers = [
        ["Stranger", "`unknown`, with no family or the right one"],
        *([k, share(v)] for k, v in declined.items()),
    ]
    doubts = [r["mutual_information"] for found in strange.values() for r in found]
    usual = [r["mutual_information"] for _, r in by_snr[-1]]
    auroc = mannwhitneyu(doubts, usual).statistic / len(doubts) / len(usual)
    sure = confidence >= 0.9
    figures = [
        ["Measure", "Value"],
        ["Calibration error (ECE, 15 bins)", f"{calibration_error(right, confidence):.3f} of {len(right):,} reports"],
        ["Right at a confidence of 0.9 or more", f"{right[sure].mean():.1%} of {sure.sum():,}"],
        ["Mutual information ranks strangers above classes (AUROC)", f"{auroc:.3f}"],
        ["White noise named as a modulation", f"{sum(n in FIELD_CLASSES for n in noise)} of {len(noise):,} reports"],
        ["Five signals: found and named", f"{named / 20 / args.trials:.1%} of {20 * args.trials:,}"],
        ["The same, GFSK and CPFSK as one", f"{nearly / 20 / args.trials:.1%}"],
        ["Five signals: reports of none that is there", f"{ghosts / reports:.1%} of {reports:,}"],
    ]
    print(markdown(table), markdown(strangers), markdown(figures), sep="\n\n")


if __name__ == "__main__":
    main()
