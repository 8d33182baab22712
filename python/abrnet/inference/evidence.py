"""What all the looks at one transmission add up to, in memory that does not grow with their number."""

from collections import deque
from statistics import median_low
from typing import Any

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.inference.field_model import FieldModel
from abrnet.inference.look import Look
from abrnet.inference.report import Verdict

KEPT_LOOKS = 15  # whose estimates are compared
BARE_CARRIER_WEIGHT = 0.05  # a transmitter that is ever modulated is not CW, however long its pauses
SURE = 0.9
RULED_OUT = 0.02  # a look that leaves a class so little probability is of another signal


class Evidence:
    def __init__(self, model: FieldModel, first: Look) -> None:
        self._model, self._first_offset = model, first.offset
        self._looks: deque[Look] = deque(maxlen=KEPT_LOOKS)
        self._draws, self._sums, self._weight = np.zeros_like(first.draws), np.zeros(4), 0.0
        self.windows = self.samples = 0
        self.verdict: Verdict = first.verdict
        self.add(first)

    def add(self, look: Look) -> None:
        if look.draws.shape != self._draws.shape:  # the number of draws was changed
            self._draws = look.draws * np.float32(self._weight)
        weight = look.windows * (BARE_CARRIER_WEIGHT if look.verdict.label == "CW" else 1)
        if look.verdict.label == "CW" and self._looks and not self.verdict.family:
            weight = self._weight  # there is no modulation to keep to
        self._draws += look.draws * np.float32(weight)
        self._sums += weight * np.array(
            [wrap(look.offset - self._first_offset), look.bandwidth, look.power, look.noise]
        )
        self._weight += weight
        self.windows, self.samples = self.windows + look.windows, self.samples + look.stop - look.start
        self._looks.append(look)
        self.verdict = (
            self._model.decide(self._draws / np.float32(self._weight))
            if self.samples > look.stop - look.start
            else look.verdict
        )

    @property
    def latest(self) -> Look:
        return self._looks[-1]

    @property
    def is_sure(self) -> bool:
        return self._model.chance(self.verdict, self.verdict) >= SURE

    @property
    def bandwidth(self) -> float:
        return float(self._sums[1] / self._weight)

    def is_contradicted_by(self, look: Look) -> bool:
        """Whether the look is surely of something else. A pause in a voice, which leaves its carrier, is not."""
        ours, theirs = self.verdict, look.verdict
        if theirs.family == ours.family:  # a preamble can be of a simpler class, so both must be sure of theirs
            are_sure = min(ours.prediction.confidence[0], theirs.prediction.confidence[0]) >= SURE
        else:
            are_sure = self.is_sure and theirs.family_confidence >= SURE
        return (
            bool(are_sure) and "CW" not in (ours.label, theirs.label) and self._model.chance(theirs, ours) < RULED_OUT
        )

    def values(self, gain: float, is_whole: bool) -> dict[str, Any]:
        """The measurements of the whole transmission, or else of its latest look, by their keys."""
        latest = self.latest
        away, bandwidth, power, noise = (self._sums / self._weight).tolist()
        offset = wrap(self._first_offset + away)
        if not is_whole:
            offset, power, noise = latest.offset, latest.power, latest.noise
        values: dict[str, Any] = {
            "windows": self.windows,
            "offset": float(offset),
            "bandwidth": bandwidth,
            "snr_db": float(10 * np.log10(power / noise)),
            "power_db": float(10 * np.log10(power) - 20 * np.log10(gain)),
        }
        family = self.verdict.family
        estimates = [look.parameters for look in self._looks if look.verdict.family == family]
        for key in dict.fromkeys(key for estimate in estimates for key in estimate):
            found = [estimate[key] for estimate in estimates if key in estimate]
            values[key] = max(found) if (key, family) == ("deviation", "FM") else median_low(found)
        return values
