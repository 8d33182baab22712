"""The messages that a classifier would send about a band whose transmissions are known."""

from typing import NamedTuple

from abrnet.labels import FIELD_CLASSES, family_of

RATE, CENTRE, DATE = 1e6, 433.92e6, 1_800_000_000


class Sent(NamedTuple):
    label: str
    offset: float
    bandwidth: float
    start: float
    seconds: float
    extra: dict | None = None


def message(label, start, seconds, centre=CENTRE, **keys):
    share = 1 / len(FIELD_CLASSES)
    return {
        "label": label,
        "confidence": 0.9,
        "entropy": 0.4123456789012345,
        "classes": list(FIELD_CLASSES),
        "probabilities": [share] * len(FIELD_CLASSES),
        "class_variance": [share * 1e-9] * len(FIELD_CLASSES),
        "model": "field",
        "sample_start": round(start * RATE),
        "sample_count": round(seconds * RATE),
        "sample_rate": RATE,
        **({"rx_freq": centre} if centre else {}),
        **keys,
    }


def band_of(sent, centre):
    keys = {"offset": sent.offset, "bandwidth": sent.bandwidth, "snr_db": 20.0}
    if centre:
        keys["frequency"] = centre + sent.offset
    if sent.label != "unknown":
        keys["family"] = family_of(sent.label)
    return keys | (sent.extra or {})


def signals(transmissions, seconds, start=0.0, interval=0.1, centre=CENTRE, run="a", first_id=0, **keys):
    """The `signals` port's messages, in the order of their sending."""
    timed = []
    for index in range(round(seconds / interval)):
        at = start + index * interval
        timed.append((at + interval, message("noise", at, interval, centre, event="listened", run_id=run, **keys)))
    for number, sent in enumerate(transmissions, first_id):
        own = band_of(sent, centre) | {"run_id": run, "signal_id": number} | keys
        lives = [("start", min(0.01, sent.seconds))]
        lives += [("update", n * interval) for n in range(1, int(sent.seconds / interval))]
        for event, length in [*lives, ("end", sent.seconds)]:
            timed.append((sent.start + length, message(sent.label, sent.start, length, centre, event=event, **own)))
    return [result for _, result in sorted(timed, key=lambda pair: pair[0])]


def reports(transmissions, seconds, start=0.0, interval=0.1, centre=CENTRE, identities=True):
    """The `out` port's messages, for transmissions that start and end on the grid of reports."""
    results = []
    for index in range(round(seconds / interval)):
        at = start + index * interval
        on = [(n, sent) for n, sent in enumerate(transmissions) if 0 < at + interval / 2 - sent.start < sent.seconds]
        for rank, (number, sent) in enumerate(on):
            own = band_of(sent, centre) | ({"signal_id": number} if identities else {})
            results.append(message(sent.label, at, interval, centre, rank=rank, **own))
        if not on:
            results.append(message("noise", at, interval, centre, rank=0))
    return results


def logged(results, receiver="roof", began=DATE, speed=1.0):
    """As the JSON sink stamps them."""
    return [
        result
        | {"receiver": receiver, "sequence": sequence, "format_version": 1}
        | {"host_time": began + (result["sample_start"] + result["sample_count"]) / RATE / speed}
        for sequence, result in enumerate(results)
    ]
