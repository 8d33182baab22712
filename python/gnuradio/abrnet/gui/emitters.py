"""The survey's emitters, each tied to its boxes on the waterfall."""

import time
from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass

from abrnet.io.messages import Result
from abrnet.survey import Row, Survey, row_of

from .history import MAX_BOXES, Box

MAX_EMITTERS = 500  # past these, those least on the air are forgotten
NEIGHBOURS = 8  # rows on each side among which a box's emitter is looked for


@dataclass(frozen=True)
class Listed:
    row: Row
    box: Box | None  # its latest transmission
    silent_for: float | None  # seconds


class Emitters:
    def __init__(self) -> None:
        self._survey = Survey(MAX_EMITTERS)
        self._heard: dict[Hashable, tuple[Box, float]] = {}  # since the last listing, and when
        self._latest: dict[int, tuple[Box, float]] = {}  # by emitter
        self._rows: list[Row] = []  # of the last listing

    def add(self, result: Result, box: Box | None) -> None:
        self._survey.add(result)
        if box and (box.key in self._heard or len(self._heard) < MAX_BOXES):
            self._heard[box.key] = box, time.monotonic()

    def listing(self) -> dict[int, Listed]:
        rows, now = self._survey.rows(), time.monotonic()
        self._rows = sorted(rows, key=_frequency)
        for box, when in sorted(self._heard.values(), key=lambda heard: heard[1]):
            if (emitter := self.owner_of(box)) is not None:
                self._latest[emitter] = box, when
        listed = {}
        for row in rows:
            latest = self._latest.get(row["emitter_id"])
            listed[row["emitter_id"]] = Listed(row, latest[0], now - latest[1]) if latest else Listed(row, None, None)
        self._heard, self._latest = {}, {key: self._latest[key] for key in self._latest.keys() & listed.keys()}
        return listed

    def owner_of(self, box: Box) -> int | None:
        index = bisect_left(self._rows, (box.low + box.high) / 2, key=_frequency)
        row = row_of(box.result, self._rows[max(index - NEIGHBOURS, 0) : index + NEIGHBOURS])
        return row["emitter_id"] if row else None


def _frequency(row: Row) -> float:
    return row["frequency"]
