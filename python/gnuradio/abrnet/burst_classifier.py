# SPDX-License-Identifier: GPL-3.0-or-later
"""The burst classifier as a block."""

import logging
from os import PathLike
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from abrnet.inference.burst import BurstClassifier
from abrnet.inference.results import Results

from .abrnet_python import Publisher, pdu_samples, pdu_to_dict
from .overload import skips

IN, OUT = pmt.intern("in"), pmt.intern("out")
MAX_WAITING = 128  # bursts; with more queued, the block is behind

# The keys under which gr-fhss_utils, gr-pdu and UHD give a burst's rate and centre; a later one wins.
FACTS = {
    "rx_rate": "sample_rate",
    "sample_rate": "sample_rate",
    "rx_freq": "center_freq",
    "center_frequency": "center_freq",
}

logger = logging.getLogger(__name__)


class burst_classifier(gr.basic_block):
    """Name the modulation of each complex PDU on `in`, and publish the result on `out` with the PDU's own keys.

    Where a result has another value for one of those keys, the incoming value moves to `input_<key>`.

    Args:
        model: "field", or the path of a field model
        sample_rate: Hz, for PDUs that do not give their own; 0 if unknown
        center_freq: Hz, likewise
        overload: "wait" queues every burst, however many; "skip" passes over the oldest to keep up
        **settings: offset, bandwidth, max_signals, min_confidence, min_snr_db, ignore, mc_samples, seed, device
    """

    def __init__(
        self,
        model: str | PathLike[str] = "field",
        sample_rate: float = 0,
        center_freq: float = 0,
        overload: str = "wait",
        **settings: Any,
    ) -> None:
        gr.basic_block.__init__(self, name="abrnet_burst_classifier", in_sig=None, out_sig=None)
        self._skips = skips(overload)
        self._skipped = 0
        self._warned_of_overload = False
        self._bursts = BurstClassifier(model, sample_rate=sample_rate, center_freq=center_freq, **settings)
        self._publisher: Publisher | None = None
        self.dropped = 0  # messages that could not be classified
        self.message_port_register_in(IN)
        self.message_port_register_out(OUT)
        self.set_msg_handler(IN, self.handle_burst)

    def set_sample_rate(self, sample_rate: float) -> None:
        self._bursts.settings = self._bursts.settings.changed(sample_rate=sample_rate)

    def set_center_freq(self, center_freq: float) -> None:
        self._bursts.settings = self._bursts.settings.changed(center_freq=center_freq)

    def set_min_confidence(self, min_confidence: float) -> None:
        self._bursts.settings = self._bursts.settings.changed(min_confidence=min_confidence)

    def stop(self) -> bool:
        self._publisher = None  # the next run may have other subscribers
        return True

    def handle_burst(self, message: Any) -> None:
        try:
            self._classify(message)
        except Exception as error:  # an exception that left a handler would end the block's thread
            self.dropped += 1
            if self.dropped.bit_count() == 1:  # ever more rarely
                logger.warning("%s: dropping a message (%d so far): %s", self.alias(), self.dropped, error)

    def _classify(self, message: Any) -> None:
        incoming, samples = pdu_to_dict(message), np.frombuffer(pdu_samples(message), np.complex64)
        if not len(samples):
            raise ValueError("the PDU has no samples")
        if self._passes_over():
            self._skipped += len(samples)
            return
        facts = {setting: incoming[key] for key, setting in FACTS.items() if key in incoming}
        self._publisher = self._publisher or Publisher(self.to_basic_block(), OUT)
        for results in self._bursts.classify(samples, **facts):
            if self._skipped:
                results.shared["skipped"], self._skipped = self._skipped, 0
            self._publisher.publish(results.columns, results.shared, _kept(pmt.car(message), incoming, results))

    def _passes_over(self) -> bool:
        behind = self.to_basic_block().nmsgs(IN) > MAX_WAITING
        if behind and not self._skips and not self._warned_of_overload:
            self._warned_of_overload = True
            logger.warning('%s: bursts are queuing up in memory; overload="skip" would keep up', self.alias())
        return behind and self._skips


def _kept(metadata: Any, incoming: dict[str, Any], results: Results) -> Any:
    """The incoming metadata, with the keys that the result also has out of its way."""
    (result,) = results
    for name in sorted(incoming.keys() & result.keys()):
        key = pmt.intern(name)
        if incoming[name] != result[name]:
            metadata = pmt.dict_add(metadata, pmt.intern(f"input_{name}"), pmt.dict_ref(metadata, key, pmt.PMT_NIL))
        metadata = pmt.dict_delete(metadata, key)
    return metadata
