"""What the envelope shows over short and long times: two levels or many, and how long each lasts."""

import numpy as np

from abrnet.recognise.features.statistics import TINY, Features, Values, block_means, log
from abrnet.recognise.features.tuned_signal import TunedSignal

SMOOTHING = (2, 12, 72)  # samples
LEAST_BLOCKS = 16
QUANTILES = np.array([0.02, 0.15, 0.4, 0.6, 0.85])


def _two_levels(envelope: Values) -> Values:
    """Otsu's split into high and low: how well it fits, each level's share and steadiness, and their runs."""
    count, ordered = len(envelope), np.sort(envelope).astype(np.float64)
    below, running = np.arange(1, count), np.cumsum(ordered)
    explained = np.square(running[:-1] - below * (running[-1] / count)) / (below * (count - below))
    split = int(explained.argmax()) + 1
    low, high, top = ordered[:split], ordered[split:], ordered[int(0.99 * count)] + TINY
    is_high = envelope >= high[0]
    runs = np.diff(np.flatnonzero(is_high[1:] != is_high[:-1]))
    lengths = log(runs) if len(runs) else np.array([log(count)])
    return np.hstack(
        [
            ordered[(QUANTILES * count).astype(int)] / top,
            log(np.array([1 - explained[split - 1] / (ordered.var() + TINY), low.std() / top, high.std() / top]), 3e-3),
            [len(high) / count, log(len(runs) + 1), lengths.mean(), lengths.std()],
        ]
    )


def pulses(signal: TunedSignal) -> Features:
    envelope = np.abs(signal.whole)
    longest = len(envelope) // LEAST_BLOCKS
    return {f"levels over {n} samples": _two_levels(block_means(envelope, min(n, longest))) for n in SMOOTHING}
