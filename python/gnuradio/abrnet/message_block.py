# SPDX-License-Identifier: GPL-3.0-or-later
"""Message-only blocks that outlast the blocks that feed them.

Left to GNU Radio, such a block ends with the first of its publishers, and stop() and lock() end all blocks at once.
"""

import logging
import threading
import time
import weakref
from collections.abc import Iterator

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from .abrnet_python import Publisher, end_block, pdu_samples
from .lifetime import count_publishers

IN, SYSTEM = pmt.intern("in"), pmt.intern("system")
POLL_SECONDS = 0.001  # a message queue gives no signal to anything but its scheduler

logger = logging.getLogger(__name__)

_blocks_by_id: weakref.WeakValueDictionary[int, "MessageBlock"] = weakref.WeakValueDictionary()
_streaming: weakref.WeakSet["Feed"] = weakref.WeakSet()
_feeds_lock = threading.Lock()


def with_waiting(message: pmt.pmt_base, block: gr.basic_block) -> Iterator[pmt.pmt_base]:
    """A message and those queued behind it on `in`, which cost far less to take than to be handed one by one."""
    take_next = block.to_basic_block().delete_head_nowait
    while message is not None:
        yield message
        message = take_next(IN)


def samples_of(message: pmt.pmt_base) -> NDArray[np.complex64]:
    """The samples of a complex PDU, read-only. Raises ValueError for any other message."""
    return np.frombuffer(pdu_samples(message), np.complex64)


def message_block_ids() -> list[int]:
    return list(_blocks_by_id)


class Feed:
    """One run of a block that publishes. Making it, in start(), tells every `MessageBlock` that its messages reach."""

    def __init__(self, block: gr.basic_block, streaming: bool = False) -> None:
        basic = block.to_basic_block()
        ports = pmt.to_python(basic.message_ports_out())
        self.block_id: int = basic.unique_id()
        self.routes = {route for port in ports for route in Publisher(basic, pmt.intern(port)).routes()}
        self.reached = {target for _, _, target, _ in self.routes}
        self.ended = False  # set once its last message is out
        with _feeds_lock:
            for target in filter(None, map(_blocks_by_id.get, self.reached)):
                target.feeds.append(self)
            if streaming:
                _streaming.add(self)

    def may_end(self) -> bool:
        """At the end of a stream: whether no other stream still feeds a foreign block that this one would end."""
        with _feeds_lock:
            _streaming.discard(self)
            others = [feed for feed in _streaming if not feed.ended]
        return all(block_id in _blocks_by_id for feed in others for block_id in feed.reached & self.reached)


class MessageBlock(gr.basic_block):
    """A block with the message input `in` and no stream. It gets the last message of each of our blocks upstream."""

    def __init__(self, name: str) -> None:
        gr.basic_block.__init__(self, name=name, in_sig=None, out_sig=None)
        self.error: Exception | None = None  # the first unexpected one
        self.feeds: list[Feed] = []
        self.interrupted = False  # by stop() or lock(), rather than ended by its publishers
        self._feed: Feed | None = None
        self._publishers = self._publishers_done = 0
        _blocks_by_id[self.unique_id()] = self
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self.handle_messages)
        self.set_msg_handler(SYSTEM, self.handle_done)

    def handle_messages(self, first: pmt.pmt_base) -> None:
        """Handle a message, and any number of those that wait behind it. An exception would end the block."""
        raise NotImplementedError

    def wind_down(self) -> None:
        """Called once the scheduler has let go of the block, before the last messages."""

    def finish(self) -> None:
        """Called after the last message of a run, and at lock(). The block may be started again."""

    def handle_done(self, done: pmt.pmt_base) -> None:
        self._publishers_done += 1
        if self._all_publishers_done():
            end_block(self.to_basic_block(), done)

    def start(self) -> bool:
        # No block runs until all have started, so a feed that has ended belongs to an earlier run.
        with _feeds_lock:
            self.feeds = [feed for feed in self.feeds if not feed.ended]
        self._publishers_done, self.interrupted, self._feed = 0, False, Feed(self)
        self._publishers = count_publishers(self, "in")
        return True

    def stop(self) -> bool:
        self.interrupted = not self._all_publishers_done()
        try:
            self.wind_down()
            self._take_last_messages()
            self.finish()
        except Exception as error:  # one that left stop() would abort the program
            self.keep_error(error)
        if self._feed:
            self._feed.ended = True
        return True

    def keep_error(self, error: Exception) -> None:
        if self.error is None:
            self.error = error
            logger.error("%s: %s", self.alias(), error, exc_info=error)

    def _is_downstream(self, block_id: int) -> bool:
        """In a loop, each block would wait for the other."""
        return self._feed is not None and (block_id in self._feed.reached or block_id == self._feed.block_id)

    def _all_publishers_done(self) -> bool:
        """GNU Radio sends one `done` along each connection."""
        own_id = self.unique_id()
        routes = {route for feed in self.feeds for route in feed.routes if route[2] == own_id}
        loops = sum(self._is_downstream(source) for source, *_ in routes)
        return self._publishers_done >= max(max(self._publishers, len(routes)) - loops, 1)

    def _take_last_messages(self) -> None:
        take = self.to_basic_block().delete_head_nowait
        while True:
            ended = all(feed.ended or self._is_downstream(feed.block_id) for feed in self.feeds)
            while (first := take(IN)) is not None:
                self.handle_messages(first)
            if ended:
                break
            time.sleep(POLL_SECONDS)
        while take(SYSTEM) is not None:  # or it would end the next run
            pass
