"""Follows the results that running flowgraphs publish over ZeroMQ."""

import logging
import math
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import zmq

from abrnet.errors import SettingError
from abrnet.io.messages import Result, from_frame
from abrnet.schema import LISTENED

# A result is about 1 kB. ZeroMQ drops a peer that sends more than this.
MAX_FRAME_BYTES = 1 << 16
MAX_RUNS = 256  # classifiers whose gaps are counted at one address
_NOT_TILES = {"last", "burst_id"}

logger = logging.getLogger(__name__)


@dataclass
class Feed:
    """One publisher, and what has come from it."""

    address: str
    received: int = 0
    malformed: int = 0
    missed: int = 0  # results, by the JSON sink's sequence numbers
    missed_samples: int = 0  # for PDUs, which have none: samples that no result describes
    _next: dict[str | None, int] = field(default_factory=dict)  # by run_id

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
        elif "sample_start" in result and _tiles_the_stream(result):
            start, count = result["sample_start"], result.get("sample_count", 0)
            if gap := self._gap(start - result.get("skipped", 0), start + count, result.get("run_id")):
                result["missed_samples"] = gap
                self.missed_samples += gap
        return result

    def _gap(self, position: int, following: int, run_id: str | None = None) -> int:
        # A step backwards is a publisher that has started again.
        expected = self._next.pop(run_id, None)
        self._next[run_id] = following
        if len(self._next) > MAX_RUNS:
            del self._next[next(iter(self._next))]
        return 0 if expected is None else max(position - expected, 0)


def _tiles_the_stream(result: Result) -> bool:
    """Rank 0 does on `out`, and `listened` on `signals`. A burst's samples are not the stream's."""
    return result.get("event", LISTENED) == LISTENED and not result.get("rank") and not result.keys() & _NOT_TILES


def full_address(text: str) -> str:
    """A ZeroMQ address, which may be given as HOST:PORT, or as a port on this computer."""
    if "://" in text:
        return text
    return f"tcp://127.0.0.1:{text}" if text.isdigit() else f"tcp://{text}"


def follow(
    feeds: Sequence[Feed], timeout: float | None = None, duration: float | None = None
) -> Generator[Result, None, None]:
    """Results from all feeds as they come, until none has sent anything for `timeout` seconds, or `duration` is over.

    A publisher need not be running yet, and may stop and come back.
    """
    end = math.inf if duration is None else time.monotonic() + duration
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
            while (wait := min(timeout or math.inf, end - time.monotonic())) > 0:
                if not (ready := poller.poll(None if wait == math.inf else round(wait * 1000))):
                    break
                for socket, _ in ready:
                    if result := sockets[socket].accept(socket.recv()):
                        yield result
        finally:
            for socket in sockets:
                socket.close()
