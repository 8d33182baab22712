"""The block that sorts results by label, confidence and frequency."""

import math
from collections.abc import Iterable

import pmt

from abrnet.errors import SettingError
from abrnet.io.messages import Result
from abrnet.labels import NOISE, UNKNOWN, family_of
from abrnet.schema import LISTENED

from .filter_state import Pieces, Reports, Transmissions
from .outputs import Outputs
from .result_consumer import ResultConsumer

_ENABLE = pmt.intern("enable")


class result_filter(ResultConsumer):
    """Sends each result, unchanged, to `pass` or to `fail`. A transmission's `baseband` pieces go the same way.

    `enable` sends true when a matching signal appears and false when it goes, for the `en` port of a Copy or Selector.

    Parameters
    ----------
    labels
        The labels and families that match, as a list or separated by commas, in any letter case. With none, all but
        `noise` do.
    min_confidence
        Less confident results do not match. `noise`, which has no confidence, is exempt.
    changes_only
        Pass a result only when its label differs from the same signal's last one that was confident enough.
    min_frequency, max_frequency
        Hz, or None for no limit: the range of a signal's `frequency` or, where it has none, of its `offset`.
    """

    def __init__(
        self,
        labels: str | Iterable[str] = (),
        min_confidence: float = 0.0,
        changes_only: bool = False,
        min_frequency: float | None = None,
        max_frequency: float | None = None,
    ) -> None:
        super().__init__("result_filter")
        self.set_labels(labels)
        self.set_min_confidence(min_confidence)
        self.set_changes_only(changes_only)
        self.set_frequencies(min_frequency, max_frequency)
        self._reports, self._transmissions, self._pieces = Reports(), Transmissions(), Pieces()
        self._enabled: bool | None = None
        self._outputs = Outputs(self, ["pass", "fail"])
        self.message_port_register_out(_ENABLE)

    def set_labels(self, labels: str | Iterable[str]) -> None:
        names = labels.split(",") if isinstance(labels, str) else labels
        self._labels = {name.strip().casefold() for name in names} - {""}
        self._labels_checked = False

    def set_min_confidence(self, min_confidence: float) -> None:
        if not 0 <= min_confidence <= 1:
            raise SettingError(f"min_confidence must be from 0 to 1, not {min_confidence}")
        self._min_confidence = min_confidence

    def set_changes_only(self, changes_only: bool) -> None:
        self._changes_only = changes_only

    def set_frequencies(self, min_frequency: float | None, max_frequency: float | None) -> None:
        low = -math.inf if min_frequency is None else min_frequency
        high = math.inf if max_frequency is None else max_frequency
        if not low < high:
            raise SettingError(f"min_frequency must be below max_frequency, not {min_frequency} and {max_frequency}")
        self._low, self._high, self._range_checked = low, high, False

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        self._warn_of_misspelt_labels(result)
        self._warn_of_a_range_out_of_reach(result)
        label = result["label"]
        confident = label == NOISE or result["confidence"] >= self._min_confidence
        wanted = confident and (label.casefold() in self._labels if self._labels else label != NOISE)
        of_family = self._is_of_a_wanted_family(result)
        matches = (wanted or of_family) and self._is_in_range(result)
        if result.get("event") == LISTENED:
            self._send([message], matches)
        elif "signal_id" in result and "last" in result:
            for messages, passes in self._pieces.add(result, message, matches):
                self._send(messages, passes)
        else:
            history = self._transmissions if "signal_id" in result and "event" in result else self._reports
            passes, changed = history.add(result, label if confident or of_family else None, matches)
            self._send([message], passes and (changed or not self._changes_only))
        self._set_enabled(self._reports.matching or self._transmissions.matching or self._pieces.matching)

    def start(self) -> bool:
        self._outputs.open()
        return super().start()

    def wind_down(self) -> None:
        self._outputs.wind_down()

    def finish(self) -> None:
        self._send(self._pieces.held(), False)
        # Ids start again with each run.
        self._reports, self._transmissions, self._pieces = Reports(), Transmissions(), Pieces()

    def _is_of_a_wanted_family(self, result: Result) -> bool:
        family = result.get("family", family_of(result["label"]))
        confidence = result.get("family_confidence") or result["confidence"]
        return bool(family.casefold() in self._labels and confidence >= self._min_confidence)

    def _is_in_range(self, result: Result) -> bool:
        frequency = next((result[key] for key in ("frequency", "offset", "rx_freq") if key in result), 0)
        return bool(result["label"] == NOISE or self._low <= frequency <= self._high)

    def _send(self, messages: list[pmt.pmt_base], passes: bool) -> None:
        for message in messages:
            self._outputs.forward("pass" if passes else "fail", message)

    def _set_enabled(self, enabled: bool) -> None:
        if enabled != self._enabled:
            self._enabled = enabled
            self.message_port_pub(_ENABLE, pmt.from_bool(enabled))

    def _warn_of_misspelt_labels(self, result: Result) -> None:
        if not self._labels_checked and "classes" in result:
            self._labels_checked = True
            known = dict.fromkeys((*result["classes"], *map(family_of, result["classes"]), NOISE, UNKNOWN))
            if strays := self._labels - {name.casefold() for name in known}:
                self.log.warn(f"No result will match {', '.join(sorted(strays))}; the labels are {', '.join(known)}")

    def _warn_of_a_range_out_of_reach(self, result: Result) -> None:
        """Offsets were given where frequencies are known, or the other way round."""
        if not self._range_checked and "offset" in result:
            self._range_checked = True
            centre = result.get("frequency", result["offset"]) - result["offset"]
            half = (result.get("input_sample_rate") or result.get("sample_rate") or 1) / 2
            if self._high < centre - half or self._low > centre + half:
                self.log.warn(f"The frequency range is outside the stream's {centre - half:g} to {centre + half:g}")
