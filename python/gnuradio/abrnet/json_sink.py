"""The block that hands results to other programs as JSON."""

import time
from os import PathLike

import pmt

from abrnet.errors import AbrnetError
from abrnet.io.messages import BOUNDS, JSON_VERSION, Result, json_name, to_json
from abrnet.io.outlets import DEFAULT_ADDRESS, Log, Publisher, open_outlet
from abrnet.schema import LOG

from .abrnet_python import JsonEncoder
from .lifetime import is_locked
from .message_block import with_waiting
from .result_consumer import ResultConsumer

STAMP_KEYS = frozenset(key.name for key in LOG)
STAMPED = b'%b,"receiver":%b,"host_time":%.6f,"sequence":%d,"format_version":%d}'


class json_sink(ResultConsumer):
    """Publishes each result as JSON over ZeroMQ, or appends it to a JSON Lines log.

    Each gains `receiver`, `host_time`, `format_version` and a `sequence` number, whose gaps show what a reader missed.
    `dropped` counts the results that a log had no room for.

    Parameters
    ----------
    destination
        A ZeroMQ address to bind, or the path of a log.
    receiver
        A name that tells this receiver from others.
    """

    def __init__(self, destination: str | PathLike[str] = DEFAULT_ADDRESS, receiver: str = "rx") -> None:
        super().__init__("json_sink")
        self._receiver = to_json(json_name(receiver))
        self._encoder = JsonEncoder(BOUNDS)
        self.dropped = 0
        self._sequence = 0
        self._failing = False
        outlet = open_outlet(str(destination))
        self.destination = outlet.destination
        self._outlet: Publisher | Log | None = outlet

    def start(self) -> bool:
        try:
            self._outlet = self._outlet or open_outlet(self.destination)
        except AbrnetError as error:
            self.log.error(str(error))
        return super().start()

    def finish(self) -> None:
        # Readers would miss what is published while they reconnect.
        if self._outlet and not is_locked():
            self._outlet.close()
            self._outlet = None

    def handle_messages(self, first: pmt.pmt_base) -> None:
        for message in with_waiting(first, self):
            for taken in self._encoder.take(self.to_basic_block(), message):
                if type(taken) is bytes:
                    self._send(taken)
                else:
                    self.handle_message(taken)

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        if result.keys().isdisjoint(STAMP_KEYS):
            self._encoder.trust(message)
        self._send(to_json({key: value for key, value in result.items() if key not in STAMP_KEYS}))

    def _send(self, result: bytes) -> None:
        line = STAMPED % (result[:-1], self._receiver, time.time(), self._sequence, JSON_VERSION)
        self._sequence += 1
        if self._outlet is None:
            self.dropped += 1
            return
        try:
            self._outlet.send(line)
            self._failing = False
        except OSError as error:
            self.dropped += 1
            if not self._failing:
                self.log.error(f"{self.destination}: dropping results until there is room: {error.strerror or error}")
            self._failing = True
        except Exception as error:  # one that left a handler would end the block's thread
            self.keep_error(error)
