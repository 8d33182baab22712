"""Pieces the reports of `out` together into transmissions, which outlast a change of label."""

from collections.abc import Hashable, Iterator
from typing import Any

from abrnet.survey.transmission import Transmission

# Far more transmissions than one classifier follows at once.
MAX_OPEN = 1024
# On `out`, stronger signals can hide one for a while. It is taken to have ended after this many reports.
MAX_HIDDEN_REPORTS = 100


class Pieces:
    """Keeps the transmissions that are still growing in `growing`."""

    def __init__(self, growing: dict[Hashable, Transmission]) -> None:
        self._growing = growing
        self._reached: dict[Hashable, int] = {}  # the sample at which each one's last report ends
        self._leads: dict[Hashable, float] = {}  # by how much time its label leads the others

    def add(self, result: dict[str, Any], piece: Transmission) -> None:
        name = result.get("signal_id")
        if name is None:
            # In a log with no identities, a signal goes on where its band and its family do.
            adjoining = (name for name, reached in self._reached.items() if reached == result["sample_start"])
            name = next((name for name in adjoining if _continues(self._growing[name], piece)), (piece.serial,))
        if whole := self._growing.get(name):
            self._leads[name] = _extend(whole, piece, self._leads[name])
        else:
            self._growing[name], self._leads[name] = piece, piece.airtime * piece.named
        self._reached[name] = result["sample_start"] + result["sample_count"]

    def ended_before(self, start: int, samples: int) -> Iterator[Transmission]:
        """Hand over those that cannot go on in a report of these samples."""
        for name, reached in list(self._reached.items()):
            patience = 0 if isinstance(name, tuple) else samples * MAX_HIDDEN_REPORTS
            if reached + patience < start or len(self._growing) > MAX_OPEN:
                del self._reached[name], self._leads[name]
                yield self._growing.pop(name)


def _continues(whole: Transmission, piece: Transmission) -> bool:
    overlap = abs(whole.frequency - piece.frequency) <= (whole.bandwidth + piece.bandwidth) / 2
    return overlap and (whole.family == piece.family or not (whole.named and piece.named))


def _extend(whole: Transmission, piece: Transmission, lead: float) -> float:
    """Add a report to its transmission. The label is the majority's, by Boyer and Moore's vote; returns its lead."""
    whole.end = max(whole.end, piece.end)
    whole.airtime += piece.airtime
    share = piece.airtime / whole.airtime if whole.airtime else 0.0
    whole.frequency += (piece.frequency - whole.frequency) * share
    whole.bandwidth += (piece.bandwidth - whole.bandwidth) * share
    if whole.snr_db is not None and piece.snr_db is not None:
        whole.snr_db += (piece.snr_db - whole.snr_db) * share
    whole.symbol_rate = piece.symbol_rate or whole.symbol_rate
    if piece.label == whole.label:
        whole.confidence += (piece.confidence - whole.confidence) * share
        return lead + piece.airtime * piece.named
    if piece.named and (lead := lead - piece.airtime) < 0:
        whole.label, whole.family, whole.confidence = piece.label, piece.family, piece.confidence
    return abs(lead)
