# SPDX-License-Identifier: GPL-3.0-or-later
"""The message outputs of a block: what goes out, in which PMT types, and when to wait."""

import logging
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from abrnet.inference.results import Results
from abrnet.schema import KEYS, Kind

from .abrnet_python import Publisher
from .lifetime import is_locked
from .message_block import POLL_SECONDS, message_block_ids

# What a subscriber may have left to read: messages, of about 3 kB each, and bytes of samples.
MAX_BACKLOG = 2048, 64 << 20
# Past this, it loses the oldest. A classifier that waits never brings a subscriber that it shares this far.
MAX_UNREAD = 8192, 256 << 20
PATIENCE = 0.005  # seconds to wait for subscribers before the scheduler gets a chance to stop the block

# The Python and NumPy types from which the extension makes each PMT type.
_VALUE_TYPES: dict[Kind, Callable[[Any], Any]] = {
    Kind.SYMBOL: str,
    Kind.BOOL: bool,
    Kind.LONG: int,
    Kind.UINT64: np.uint64,
    Kind.DOUBLE: float,
    Kind.FLOATS: partial(np.array, dtype=np.float32),
    Kind.DOUBLES: lambda values: [float(value) for value in values],
    Kind.SYMBOLS: list,
    Kind.TIME: lambda value: (np.uint64(value[0]), float(value[1])),
}
_COLUMN_TYPES = {
    Kind.SYMBOL: object,
    Kind.BOOL: np.bool_,
    Kind.LONG: np.int64,
    Kind.UINT64: np.uint64,
    Kind.DOUBLE: np.float64,
    Kind.FLOATS: np.float32,
}
_VALUE_TYPE = {name: _VALUE_TYPES[key.kind] for name, key in KEYS.items()}
_COLUMN_TYPE = {name: _COLUMN_TYPES.get(key.kind) for name, key in KEYS.items()}
_NO_KEYS = pmt.make_dict()

logger = logging.getLogger(__name__)


class Outputs:
    """Registers a block's ports, and publishes on them between `open` and `close`.

    Where the block `skips`, it waits only while all its subscribers are behind, and one that is stuck loses messages.
    """

    def __init__(self, block: gr.basic_block, ports: Iterable[str], skips: bool = False) -> None:
        self.lost = 0  # messages taken from stuck subscribers
        self._block, self._ports, self._skips = block.to_basic_block(), tuple(ports), skips
        self._publishers: dict[str, Publisher] = {}
        self._watching = False
        for port in self._ports:
            block.message_port_register_out(pmt.intern(port))

    def open(self) -> tuple[str, ...]:
        """Look the subscribers up, in start(), and return the ports that have any."""
        publishers = {port: Publisher(self._block, pmt.intern(port)) for port in self._ports}
        self._publishers = {port: publisher for port, publisher in publishers.items() if publisher.routes()}
        self._watching = False
        return tuple(self._publishers)

    def wind_down(self) -> bool:
        """As the block stops: leave out the subscribers that end with it, and return whether any is left.

        They would read its last results only in their next run. After lock(), that is what is wanted.
        """
        if not is_locked():
            ids = message_block_ids()
            self._publishers = {port: each for port, each in self._publishers.items() if each.keep_only(ids)}
        return bool(self._publishers)

    def close(self) -> None:
        self._finish_sending()
        self._publishers = {}

    def publish(self, results: Results, extra: pmt.pmt_base = _NO_KEYS) -> None:
        """`extra` is a PMT dictionary of keys from elsewhere."""
        if publisher := self._publishers.get(results.port):
            columns = {name: np.asarray(column, _COLUMN_TYPE[name]) for name, column in results.columns.items()}
            shared = {name: _VALUE_TYPE[name](value) for name, value in results.shared.items()}
            publisher.publish(columns, shared, results.samples, extra)

    def forward(self, port: str, message: pmt.pmt_base) -> None:
        if publisher := self._publishers.get(port):
            publisher.forward(message)

    def wait_for_room(self) -> bool:
        """Return whether more may be published, after waiting a moment for that."""
        publishers = self._publishers.values()
        if not self._watching:
            self._watching = True
            for publisher in publishers:
                publisher.watch_threads()
        if lost := sum(publisher.shed(MAX_UNREAD, self._skips) for publisher in publishers):
            if not self.lost:
                logger.warning("%s: a block that reads its messages is stuck, and loses them", self._block.alias())
            self.lost += lost
        if self._skips and publishers:
            return _wait_while(lambda: all(publisher.are_all_behind(MAX_BACKLOG) for publisher in publishers))
        return _wait_while(lambda: any(publisher.is_any_behind(MAX_BACKLOG) for publisher in publishers))

    def wait_until_read(self) -> bool:
        """Return whether every message has been taken, after waiting a moment for that."""
        self._finish_sending()
        return _wait_while(lambda: any(publisher.is_any_behind((0, 0)) for publisher in self._publishers.values()))

    def _finish_sending(self) -> None:
        for publisher in self._publishers.values():
            publisher.finish_sending()


def _wait_while(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
