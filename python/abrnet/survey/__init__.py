"""Who is on the air: transmissions grouped into emitters, with their occupancy."""

from collections.abc import Iterable
from typing import Any

from abrnet.labels import UNKNOWN, family_of
from abrnet.presentation import clipping_warning
from abrnet.survey.emitters import MAX_EMITTERS, Emitter, EmitterTable, scatter
from abrnet.survey.history import History
from abrnet.survey.occupancy import Hears, Listening, within_band
from abrnet.survey.runs import Follower
from abrnet.survey.transmission import Transmission, Tuning

__all__ = ["Row", "Survey", "row_of"]

ROW_VERSION = 1

Row = dict[str, Any]


class Survey:
    """Takes results and gives one row for each emitter, in memory that does not grow with time.

    Parameters
    ----------
    max_emitters
        Past this many, those least on the air are forgotten, and counted in `emitters.forgotten`.
    hears
        Which signals a tuning hears well enough to count, where that is not all that it reports.
    history
        Keeps what a report shows of the transmissions.
    """

    def __init__(
        self,
        max_emitters: int = MAX_EMITTERS,
        hears: Hears | None = None,
        history: History | None = None,
    ) -> None:
        self.emitters, self.listening = EmitterTable(max_emitters), Listening()
        self.follower = Follower(self.count, self.listening)
        self.malformed, self.clipped = 0, 0.0
        self._hears, self.history = hears, history

    @property
    def heard_anything(self) -> bool:
        """If only silence."""
        return bool(self.listening or self.follower.serials(0))

    def add(self, result: dict[str, Any], source: str = "") -> None:
        """Take a message of `signals` or `out`. One that is not a result is counted in `malformed`."""
        try:
            self.follower.add(result, source or str(result.get("receiver", "")))
            if "clipped" in result and 0 < result["clipped"] <= 1:
                self.clipped = max(self.clipped, result["clipped"])
        except (LookupError, TypeError, ValueError, OverflowError):
            self.malformed += 1

    def count(self, heard: Transmission) -> None:
        """Take a whole transmission."""
        if self._counts(heard):
            emitter = self.emitters.add(heard)
            if self.history:
                self.history.add(heard, emitter.serial)

    def absorb(self, other: "Survey") -> None:
        """Take over all that another survey found, as from another process. The other is spent."""
        other.flush()
        first, emitter_ids = self.follower.serials(other.follower.serials(0)), {}
        for emitter in other.emitters:
            theirs, emitter.serial = emitter.serial, emitter.serial + first
            emitter_ids[theirs] = self.emitters.absorb(emitter).serial
        for tuning, seconds in other.listening.tunings():
            self.listening.add(tuning, seconds)
        self.clipped = max(self.clipped, other.clipped)
        self.emitters.forgotten += other.emitters.forgotten
        self.follower.passed_over += other.follower.passed_over
        self.follower.unplaced += other.follower.unplaced
        if self.history and other.history:
            self.history.absorb(other.history, emitter_ids)

    def flush(self) -> None:
        """End the transmissions that are still on the air."""
        self.follower.flush()

    def on_air(self) -> list[Transmission]:
        return list(filter(self._counts, self.follower.on_air()))

    def rows(self) -> list[Row]:
        """The emitters so far, by frequency. Transmissions that have not ended count as far as they have come."""
        emitters = self.emitters.settled(self.on_air())
        listened = self.listening.seconds_for(emitters, self._hears or within_band)
        return list(map(_row, emitters, listened))

    def notes(self) -> list[str]:
        """What a reader of the rows should know."""
        forgotten, passed_over = self.emitters.forgotten, self.follower.passed_over
        notes = {
            f"at worst, {clipping_warning(self.clipped)}": self.clipped,
            f"{forgotten:,} of the emitters least on the air were left out, since there were too many": forgotten,
            f"{passed_over:,} weak transmissions were passed over, since too many were on at once": passed_over,
        }
        return [note for note, count in notes.items() if count]

    def _counts(self, heard: Transmission) -> bool:
        return not self._hears or self._hears(heard.tuning, heard.frequency - heard.tuning.centre, heard.bandwidth)


def row_of(result: dict[str, Any], rows: Iterable[Row]) -> Row | None:
    """The row in which a signal's result is counted: the nearest one of its family whose channel it is in."""
    if "offset" not in result or "bandwidth" not in result:
        return None
    tuning, family = Tuning.of(result, ""), result.get("family") or family_of(result["label"])
    frequency = tuning.centre + result["offset"]
    near = [
        row
        for row in rows
        if family in (row["family"], UNKNOWN)
        and row["frequency_unit"] == tuning.axis.unit
        and abs(row["frequency"] - frequency)
        <= max(row["bandwidth"] / 2, result["bandwidth"] / 2, scatter(tuning.axis, frequency))
    ]
    return min(near, key=lambda row: (row["family"] != family, abs(row["frequency"] - frequency)), default=None)


def _row(emitter: Emitter, listened: float) -> Row:
    rate = emitter.symbol_rate
    return {
        "frequency": emitter.frequency,
        "bandwidth": emitter.bandwidth,
        "label": emitter.label,
        "family": emitter.family,
        "confidence": emitter.confidence,
        **({"symbol_rate": rate} if rate else {}),
        "transmissions": emitter.transmissions,
        "occupancy": min(emitter.airtime / listened, 1.0) if listened > 0 else None,
        "airtime": emitter.airtime,
        "listened": listened,
        "snr_db": emitter.snr_db,
        "first_seen": emitter.first_seen,
        "last_seen": emitter.last_seen,
        "dated": emitter.dated,
        "on_air": emitter.on_air,
        "sources": list(emitter.sources),
        "frequency_unit": emitter.axis.unit,
        "emitter_id": emitter.serial,
        "format_version": ROW_VERSION,
    }
