# SPDX-License-Identifier: GPL-3.0-or-later
"""The burst classifier as a block."""

import logging
import time
from collections import deque
from itertools import islice
from os import PathLike
from typing import Any

import pmt

from abrnet.errors import SettingError
from abrnet.inference.burst import BurstClassifier
from abrnet.inference.results import Results
from abrnet.io.messages import is_valid
from abrnet.schema import OUT

from .abrnet_python import count_samples, is_stopping, pdu_to_dict
from .lifetime import is_locked
from .message_block import IN, MessageBlock, samples_of, with_waiting
from .outputs import Outputs
from .overload import skips

MAX_WAITING = 128  # bursts; with more queued, the block is behind
SAMPLE_BYTES, METADATA_BYTES = 8, 1000
STOP_SECONDS = 1.0  # for which stop() works on the bursts that still wait
STREAM_SETTINGS = ("report_interval", "settling_time")
BURST_ID = pmt.intern("burst_id")

# The keys under which gr-fhss_utils, gr-pdu and UHD give a burst's rate and centre; a later one wins.
FACTS = {
    "rx_rate": "sample_rate",
    "sample_rate": "sample_rate",
    "rx_freq": "center_freq",
    "center_frequency": "center_freq",
}

logger = logging.getLogger(__name__)


class burst_classifier(MessageBlock):
    """Name the modulation of each complex PDU on `in`, and publish the result on `out` with the PDU's own keys.

    Where a result has another value for one of those keys, the incoming value moves to `input_<key>`.

    Args:
        model: "field", or the path of a field model
        sample_rate: Hz, for PDUs that do not give their own; 0 if unknown
        center_freq: Hz, likewise
        overload: "wait" queues bursts; "skip" passes over the oldest to keep up
        max_queue_mb: with more megabytes of bursts waiting, the oldest are passed over
        **settings: offset, bandwidth, max_signals, min_confidence, min_snr_db, ignore, mc_samples, seed, device
    """

    def __init__(
        self,
        model: str | PathLike[str] = "field",
        sample_rate: float = 0,
        center_freq: float = 0,
        overload: str = "wait",
        max_queue_mb: float = 256,
        **settings: Any,
    ) -> None:
        super().__init__("abrnet_burst_classifier")
        if not max_queue_mb > 0:
            raise SettingError(f"max_queue_mb must be above 0, not {max_queue_mb!r}")
        if idle := [name for name in STREAM_SETTINGS if settings.get(name)]:
            raise SettingError(f"{idle[0]} applies to a stream, and has no effect on bursts")
        self._skips, self._max_bytes = skips(overload), max_queue_mb * 1e6
        self._bursts = BurstClassifier(model, sample_rate=sample_rate, center_freq=center_freq, **settings)
        self._outputs = Outputs(self, [OUT], self._skips)
        self.dropped = 0  # messages that could not be classified
        self.passed_over = 0  # bursts for which there was no room or no time
        # GNU Radio's own queue has no limit, and cannot tell its size in bytes.
        self._waiting: deque[tuple[pmt.pmt_base, int]] = deque()
        self._waiting_samples = self._skipped = self._taken = 0
        self._deadline: float | None = None
        self._warned_of_overload = False

    def set_sample_rate(self, sample_rate: float) -> None:
        self._bursts.settings = self._bursts.settings.changed(sample_rate=sample_rate)

    def set_center_freq(self, center_freq: float) -> None:
        self._bursts.settings = self._bursts.settings.changed(center_freq=center_freq)

    def set_min_confidence(self, min_confidence: float) -> None:
        self._bursts.settings = self._bursts.settings.changed(min_confidence=min_confidence)

    def start(self) -> bool:
        self._outputs.open()
        self._deadline = None
        return super().start()

    def handle_messages(self, first: pmt.pmt_base) -> None:
        self._queue(first)
        while self._waiting:
            # A classifier upstream waits for as long as it can see its messages in GNU Radio's queue.
            if self._skips or not self.feeds:
                self._queue_arrivals()
            if self._is_out_of_time():
                return
            if self._deadline is not None or self._outputs.wait_for_room():
                self._handle(self._next())

    def finish(self) -> None:
        if self._waiting and not is_locked():
            logger.warning("%s: stopped with %d bursts not classified", self.alias(), len(self._waiting))
            while self._waiting:
                self._pass_over()
        for message, _ in self._waiting:
            self.to_basic_block()._post(IN, message)
        self._waiting.clear()
        self._waiting_samples = 0
        self._outputs.close()

    def _is_out_of_time(self) -> bool:
        if self._deadline is None and (self.interrupted or is_stopping()):
            has_reader = self._outputs.wind_down()
            self._deadline = time.monotonic() + (STOP_SECONDS if has_reader and not is_locked() else 0)
        return self._deadline is not None and time.monotonic() >= self._deadline

    def _queue_arrivals(self) -> None:
        block = self.to_basic_block()
        if count := block.nmsgs(IN):
            for message in islice(with_waiting(block.delete_head_nowait(IN), self), count):
                self._queue(message)

    def _queue(self, message: pmt.pmt_base) -> None:
        self._waiting.append((message, count_samples(message)))
        self._waiting_samples += self._waiting[-1][1]
        if len(self._waiting) > MAX_WAITING + 1:
            if self._skips:
                self._pass_over()
            elif not self._warned_of_overload:
                self._warned_of_overload = True
                logger.warning('%s: bursts are queuing up in memory; overload="skip" would keep up', self.alias())
        while len(self._waiting) > 1 and self._waiting_bytes() > self._max_bytes:
            self._pass_over()
            if _is_worth_logging(self.passed_over):
                logger.warning("%s: past max_queue_mb; passing over bursts (%d so far)", self.alias(), self.passed_over)

    def _waiting_bytes(self) -> int:
        return SAMPLE_BYTES * self._waiting_samples + METADATA_BYTES * len(self._waiting)

    def _next(self) -> pmt.pmt_base:
        message, length = self._waiting.popleft()
        self._waiting_samples -= length
        self._taken += 1
        return message

    def _pass_over(self) -> None:
        self._skipped += count_samples(self._next())
        self.passed_over += 1

    def _handle(self, message: pmt.pmt_base) -> None:
        try:
            self._classify(message)
        except Exception as error:  # an exception that left a handler would end the block's thread
            self.dropped += 1
            if _is_worth_logging(self.dropped):
                logger.warning("%s: dropping a message (%d so far): %s", self.alias(), self.dropped, error)

    def _classify(self, message: pmt.pmt_base) -> None:
        incoming, samples = pdu_to_dict(message), samples_of(message)
        if not len(samples):
            raise ValueError("the PDU has no samples")
        facts = {setting: incoming[key] for key, setting in FACTS.items() if key in incoming}
        for results in self._bursts.classify(samples, **facts):
            if self._skipped:
                results.shared["skipped"], self._skipped = self._skipped, 0
            kept = _kept(pmt.car(message), incoming, results)
            if not pmt.dict_has_key(kept, BURST_ID):
                kept = pmt.dict_add(kept, BURST_ID, pmt.from_uint64(self._taken - 1))
            self._outputs.publish(results, kept)


def _is_worth_logging(count: int) -> bool:
    """Ever more rarely."""
    return count.bit_count() == 1


def _kept(metadata: pmt.pmt_base, incoming: dict[str, Any], results: Results) -> pmt.pmt_base:
    """The incoming metadata, with the keys that the result also has, or gives another type, out of its way."""
    (result,) = results
    for name, value in sorted(incoming.items()):
        if name in result or not is_valid(name, value):
            key = pmt.intern(name)
            if name not in result or value != result[name]:
                moved = pmt.dict_ref(metadata, key, pmt.PMT_NIL)
                metadata = pmt.dict_add(metadata, pmt.intern(f"input_{name}"), moved)
            metadata = pmt.dict_delete(metadata, key)
    return metadata
