"""`abrnet scan`: step a radio across a range, and list who is on the air."""

import argparse
import logging
import math
import sys
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from typing import TYPE_CHECKING

from abrnet.errors import SettingError
from abrnet.inference.stream import StreamClassifier
from abrnet.inference.tags import CLOCK, FREQUENCY, Tags
from abrnet.io.recordings.file_names import hertz
from abrnet.presentation import frequency_text
from abrnet.survey import Survey
from abrnet.survey.history import Scene
from abrnet.survey.steps import DC_GUARD, FLAT, Sweep
from abrnet.survey.transmission import HERTZ
from abrnet.survey.waterfall import Waterfall
from abrnet_cli import arguments, interrupts, survey_output
from abrnet_cli.survey_recordings import new_classifier

if TYPE_CHECKING:
    from abrnet_cli.radio import Dwell, Radio

MAX_DWELL_SAMPLES = 1 << 26  # two dwells are held at once, in 1 GB
_PICTURE_BINS = 2048


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("low", type=hertz, metavar="LOW", help="the range's lowest frequency, such as 430M")
    parser.add_argument("high", type=hertz, metavar="HIGH", help="and its highest")
    add = parser.add_argument_group("radio").add_argument
    add("--radio", default="", metavar="ARGS", help="SoapySDR's arguments, such as driver=rtlsdr (default: the first)")
    add("--gain", type=_number(-100, 200), metavar="DB", help="(default: 60%% of the radio's range)")
    add("--sample-rate", type=hertz, metavar="HZ", help="(default: 2.4M, or the nearest that the radio has)")
    add("--ppm", type=_number(-1000, 1000), default=0.0, help="how fast its crystal runs, as for rtl_sdr -p")
    add("--dwell", type=_number(0.01, 3600), default=0.5, metavar="SECONDS", help="at each step (default %(default)s)")
    add("--settling-time", type=_number(0, 60), metavar="SECONDS", help="passed over after each retune")
    add("--sweeps", type=arguments.whole_number(1, 10**9), metavar="N", help="stop after N (default: at Ctrl-C)")
    survey_output.add_arguments(parser)
    arguments.add_classifier_options(parser)


def run(args: argparse.Namespace) -> int:
    from abrnet_cli.radio import Radio

    if not args.low < args.high:
        raise SettingError("LOW must be below HIGH, as in: abrnet scan 430M 440M")
    sweep = Sweep(args.low, args.high)
    survey = survey_output.new_survey(args, sweep.hears)
    output = survey_output.Output(survey, args)
    radio = Radio(args.radio, args.sample_rate, args.gain, args.ppm)
    if args.settling_time is not None:
        radio.settling_time = args.settling_time
    centres = radio.reachable(sweep.low, sweep.high, sweep.centres(radio.rate))
    if args.dwell * radio.rate > MAX_DWELL_SAMPLES:
        raise SettingError(f"--dwell can be at most {int(MAX_DWELL_SAMPLES / radio.rate * 10) / 10} s at this rate")
    listener = _Listener(survey, sweep, new_classifier(args), radio.rate, args.radio or "radio")

    rate = frequency_text(radio.rate).replace("Hz", "S/s")
    seconds = len(centres) * (args.dwell + radio.settling_time)
    plan = f"Scanning in {len(centres)} steps at {rate} and {radio.gain:.0f} dB of gain"
    print(f"{plan}; a sweep takes {seconds:.0f} s or more.", file=sys.stderr)
    overflows = 0
    # What was found is saved before the radio is closed, which can hang if it was unplugged.
    with radio, output.live():
        for index, dwell in enumerate(_dwells(radio, centres, round(args.dwell * radio.rate), args.sweeps)):
            listener.take(dwell)
            overflows += sum(gap > 0 for gap in dwell.gaps)
            output.update(f"Sweep {index // len(centres) + 1}, at {frequency_text(dwell.centre, digits=6)}")
        if overflows:
            logging.warning("the radio lost samples %d times; a lower --sample-rate would help", overflows)
    return 0


def _dwells(radio: "Radio", centres: list[float], samples: int, sweeps: int | None) -> Iterator["Dwell"]:
    """Each is handed over while the radio gathers the next. After an interrupt, the last is as long as it got."""
    steps = (centre for _ in (range(sweeps) if sweeps else count()) for centre in centres)
    dwell: Dwell | None = radio.tune(next(steps), samples)
    while gathered := dwell:
        interrupts.unless_interrupted(lambda: radio.wait(gathered))
        centre = None if interrupts.pending() else next(steps, None)
        dwell = None if centre is None else radio.tune(centre, samples)
        yield gathered


class _Listener:
    """Classifies each dwell into the survey, and draws it for the report."""

    def __init__(self, survey: Survey, sweep: Sweep, classifier: StreamClassifier, rate: float, source: str) -> None:
        self._survey, self._classifier, self._rate, self._source = survey, classifier, rate, source
        classifier.configure(sample_rate=rate, settling_time=0)
        self._waterfall = None
        if survey.history:
            self._waterfall = Waterfall(sweep.low, sweep.high, _PICTURE_BINS, kept=(DC_GUARD, FLAT))
            survey.history.waterfalls[Scene(source, HERTZ, True)] = self._waterfall

    def take(self, dwell: "Dwell") -> None:
        filled = dwell.filled
        for start, stop in pairwise(sorted({0, *(gap for gap in dwell.gaps if gap < filled), filled})):
            samples, time = dwell.samples[start:stop], dwell.time + start / self._rate
            tags: Tags = {FREQUENCY: ([0], [dwell.centre]), CLOCK: ([0], [(math.floor(time), time % 1)])}
            for batch in self._classifier.push(samples, tags) + self._classifier.flush():
                for result in batch:
                    self._survey.add(result, self._source)
            if self._waterfall:
                self._waterfall.add(samples, time, dwell.centre, self._rate)


def _number(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}, not {text!r}")
        return float(text)

    return number
