"""Whether the samples that a flowgraph's classifier numbered are those of the recording."""

from collections.abc import Iterable

from abrnet.io.annotations.description import same_rate
from abrnet.io.annotations.findings import Findings, Spans

# A run that describes less of the recording than this may have been behind a resampler. The rest is left for what
# is still in a flowgraph's buffers when it stops.
_WHOLE_SHARE = 0.9


def misalignment(run: Findings, runs: Iterable[Findings], rate: float, sample_count: int) -> str | None:
    """Why a run's annotations could land in the wrong place. `rate` and `sample_count` are the recording's, or 0.

    `runs` are all that the sink has had, since each lock() of a flowgraph begins another.
    """
    rates = sorted(run.sample_rates - {0.0})
    if rates and not same_rate(rates[0], rates[-1]):
        return "the sample rate changed during the run, and a SigMF recording has only one"
    heard = rates[0] if rates else 0.0
    if rate and heard and same_rate(rate, heard):
        return None
    spans = list(Spans.union(other.described for other in runs if other.sample_rates == run.sample_rates))
    end = spans[-1][1] if spans else 0
    # A filter before the sink leaves gaps, and then the end of its messages need not be the end of the stream.
    unfiltered = spans == [(0, end)]
    whole = end >= _WHOLE_SHARE * sample_count
    if rate and heard and not (whole and sample_count):
        return (
            f"the classifier ran at {heard:.10g} samples a second and the recording has {rate:.10g}, so its sample "
            "numbers are not the recording's. Connect it before any decimator, and narrow it with offset and bandwidth"
        )
    if unfiltered and not whole:
        return (
            f"the classifier saw {end:,} of its {sample_count:,} samples, as it would behind a decimator. If there is "
            "none, give the classifier a sample rate, and the recording one in its metadata or name"
        )
    return None
