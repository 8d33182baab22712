"""Follows the results that running flowgraphs publish over ZeroMQ."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import zmq

from abrnet.errors import SettingError
from abrnet.io.messages import Result, from_frame

# A result is about 1 kB. ZeroMQ drops a peer that sends more than this.
MAX_FRAME_BYTES = 1 << 16

logger = logging.getLogger(__name__)


@dataclass
class Feed:
    """One publisher, and what has come from it."""

    address: str
    received: int = 0
    malformed: int = 0
    missed: int = 0  # results, by the JSON sink's sequence numbers
    missed_samples: int = 0  # for PDUs, which have none: samples that no result describes
    _next: int | None = None

    def accept(self, frame: bytes) -> Result | None:
        """The result in a frame, with `missed` or `missed_samples` if there is a gap before it."""
        try:
            result = from_frame(frame)
        except ValueError as error:
            self.malformed += 1
            if self.malformed == 1:
                logger.warning("%s: ignoring messages that are not results; the first: %s", self.address, error)
            return None
        self.received += 1
        result.setdefault("receiver", self.address)
        if "sequence" in result:
            if gap := self._gap(result["sequence"], result["sequence"] + 1):
                result["missed"] = gap
                self.missed += gap
        elif "sample_start" in result and not result.get("rank"):
            start = result["sample_start"]
            if gap := self._gap(start - result.get("skipped", 0), start + result.get("sample_count", 0)):
                result["missed_samples"] = gap
                self.missed_samples += gap
        return result

    def _gap(self, position: int, following: int) -> int:
        # A step backwards is a publisher that has started again.
        expected, self._next = self._next, following
        return 0 if expected is None else max(position - expected, 0)


def follow(feeds: Sequence[Feed], timeout: float | None = None) -> Generator[Result, None, None]:
    """Results from all feeds as they come, until none has sent anything for `timeout` seconds.

    A publisher need not be running yet, and may stop and come back.
    """
    with zmq.Context() as context:
        context.linger = 0
        context.maxmsgsize = MAX_FRAME_BYTES
        # Without these, a receiver that loses power leaves a dead connection that is never remade.
        context.tcp_keepalive, context.tcp_keepalive_idle, context.tcp_keepalive_intvl = 1, 30, 10
        poller, sockets = zmq.Poller(), {}
        try:
            for feed in feeds:
                socket = context.socket(zmq.SUB)
                sockets[socket] = feed
                socket.subscribe(b"")
                try:
                    socket.connect(feed.address)
                except zmq.ZMQError as error:
                    raise SettingError(f"{feed.address}: not a ZeroMQ address such as tcp://127.0.0.1:5555") from error
                poller.register(socket, zmq.POLLIN)
            while ready := poller.poll(None if timeout is None else round(timeout * 1000)):
                for socket, _ in ready:
                    if result := sockets[socket].accept(socket.recv()):
                        yield result
        finally:
            for socket in sockets:
                socket.close()
