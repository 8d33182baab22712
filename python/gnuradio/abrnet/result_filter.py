"""The block that sorts results by label and confidence."""

from collections.abc import Iterable

import pmt

from abrnet.errors import SettingError
from abrnet.io.messages import Result
from abrnet.labels import NOISE, UNKNOWN

from .result_consumer import ResultConsumer

_PASS, _FAIL, _ENABLE = pmt.intern("pass"), pmt.intern("fail"), pmt.intern("enable")


class result_filter(ResultConsumer):
    """Sends each result, unchanged, to `pass` or to `fail`.

    `enable` sends true when a matching signal appears and false when it goes, for the `en` port of a Copy or Selector.

    Parameters
    ----------
    labels
        The labels that match, as a list or separated by commas, in any letter case. With none, all but `noise` do.
    min_confidence
        Less confident results do not match. `noise`, which has no confidence, is exempt.
    changes_only
        Pass a result only when its label differs from the last one of the same rank that was confident enough.
    """

    def __init__(
        self, labels: str | Iterable[str] = (), min_confidence: float = 0.0, changes_only: bool = False
    ) -> None:
        super().__init__("result_filter")
        self.set_labels(labels)
        self.set_min_confidence(min_confidence)
        self.set_changes_only(changes_only)
        self._last_labels: dict[int, str] = {}
        self._last_rank = 0
        self._weaker_signal_matched = False
        self._enabled: bool | None = None
        for port in (_PASS, _FAIL, _ENABLE):
            self.message_port_register_out(port)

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

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        label, rank = result["label"], result.get("rank", 0)
        self._warn_of_misspelt_labels(result)
        confident = label == NOISE or result["confidence"] >= self._min_confidence
        matches = confident and (label.casefold() in self._labels if self._labels else label != NOISE)
        changed = self._is_change(label, rank, confident)
        self.message_port_pub(_PASS if matches and (changed or not self._changes_only) else _FAIL, message)
        self._update_enable(matches, rank)

    def _is_change(self, label: str, rank: int, confident: bool) -> bool:
        if rank == 0:
            # A rank that the last report lacked has gone, so its return is a change.
            self._last_labels = {r: last for r, last in self._last_labels.items() if r <= self._last_rank}
        self._last_rank = rank
        changed = self._last_labels.get(rank) != label
        if confident:
            self._last_labels[rank] = label
        return changed

    def _update_enable(self, matches: bool, rank: int) -> None:
        if rank == 0:
            # The weaker signals of this report are still to come, so they get the benefit of the doubt.
            enabled, self._weaker_signal_matched = matches or self._weaker_signal_matched, False
        else:
            enabled = matches or bool(self._enabled)
            self._weaker_signal_matched |= matches
        if enabled != self._enabled:
            self._enabled = enabled
            self.message_port_pub(_ENABLE, pmt.from_bool(enabled))

    def _warn_of_misspelt_labels(self, result: Result) -> None:
        if not self._labels_checked and "classes" in result:
            self._labels_checked = True
            known = (*result["classes"], NOISE, UNKNOWN)
            if strays := self._labels - {name.casefold() for name in known}:
                self.log.warn(f"No result will match {', '.join(sorted(strays))}; the labels are {', '.join(known)}")
