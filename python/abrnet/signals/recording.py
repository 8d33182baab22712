"""The transmissions of a short recording, found without a model. Training examples come from here."""

from collections.abc import Callable

import numpy as np

from abrnet.dsp import Samples
from abrnet.signals.extract import Extract, Extractor
from abrnet.signals.plan import Plan, Search
from abrnet.signals.tracker import Tracker


def visit_extracts(samples: Samples, sample_rate: float, search: Search, is_signal: Callable[[Extract], bool]) -> None:
    """Show `is_signal` the first extract of each transmission. It stands in for the model, and may dismiss it."""
    samples, plan = np.ascontiguousarray(samples, np.complex64), Plan.of(sample_rate)
    tracker = Tracker(plan, search)
    for start in range(0, len(samples), plan.step):
        for track in tracker.advance(samples[start : start + plan.step], start + plan.step >= len(samples)):
            if not is_signal(Extractor(tracker, track).extract(track.start, track.stop)):
                tracker.dismiss(track)
