"""The `out` port: a view of the transmissions that shows the strongest at each moment, and tiles the stream."""

from collections.abc import Iterator, Sequence

from abrnet.inference.transmission import Transmission

Stretch = tuple[int, int, list[Transmission]]


def _power(transmission: Transmission) -> float:
    assert transmission.evidence
    return transmission.evidence.latest.prominence


def stretches(
    transmissions: Sequence[Transmission], start: int, settled: int, interval: int, most: int, is_last: bool
) -> Iterator[Stretch]:
    """From `start` on, each stretch that is over by `settled`, with its `most` strongest transmissions in order.

    A stretch ends where those change, or after `interval` samples.
    """
    by_power = sorted(transmissions, key=_power, reverse=True)
    while start < settled:
        shown: list[Transmission] = []
        stop = min(start + interval, settled) if is_last else start + interval
        for transmission in by_power:
            track = transmission.track
            if len(shown) == most:
                break
            if track.start > start:
                stop = min(stop, track.start)
            elif track.stop > start:
                shown.append(transmission)
                stop = stop if track.is_open else min(stop, track.stop)
        if stop > settled:
            return
        yield start, stop, shown
        start = stop
