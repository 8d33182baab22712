"""Whether the samples that a flowgraph's classifier numbered are those of the recording."""

from collections.abc import Iterable
from dataclasses import dataclass

from abrnet.io.annotations.description import same_rate
from abrnet.io.annotations.findings import Findings, Spans

# A stream whose length is further than this share from the recording's may have been resampled. Less is what a
# flowgraph still has in its buffers when it stops.
_LENGTH_TOLERANCE = 0.1


@dataclass(frozen=True)
class Target:
    """The recording. A rate or count of 0 is unknown."""

    sample_rate: float
    sample_count: int
    growing: bool  # the flowgraph writes it, and may lag behind the classifier


def misalignment(run: Findings, runs: Iterable[Findings], target: Target, ended: bool) -> str | None:
    """Why a run's annotations could land in the wrong place. Rates that agree settle it; otherwise lengths must.

    `runs` are all that the sink has had, since each lock() of a flowgraph begins another.
    """
    rates = sorted(run.sample_rates - {0.0}) or [0.0]
    rate, count = rates[0], target.sample_count
    if not same_rate(rate, rates[-1]):
        return "the sample rate changed during the run, and a SigMF recording has only one"
    if rate and same_rate(rate, target.sample_rate):
        return None
    spans = list(Spans.union(other.described for other in runs if other.sample_rates == run.sample_rates))
    end = spans[-1][1] if spans else 0
    if target.growing:
        as_long = end >= (1 - _LENGTH_TOLERANCE) * count
    else:
        as_long = ended and abs(end - count) <= _LENGTH_TOLERANCE * count
    if count and as_long:
        return None
    if rate and target.sample_rate:
        return (
            f"the classifier ran at {rate:.10g} samples a second and the recording has {target.sample_rate:.10g}. "
            "Connect it before any decimator, and narrow it with offset and bandwidth"
        )
    # A filter before the sink leaves gaps, and then the end of its messages need not be the end of the stream.
    if count and (spans == [(0, end)] or end > count):
        return (
            f"the classifier saw {end:,} samples and the recording has {count:,}, as behind a decimator or with "
            "Repeat. If there is no decimator, give both a sample rate; the recording's goes in its metadata or name"
        )
    return None
