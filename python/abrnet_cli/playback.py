"""Run a dataset through a flowgraph, and hand its messages to the calling thread."""

import queue
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

from gnuradio import abrnet, gr
from gnuradio.abrnet.abrnet_python import JsonEncoder, take_values
from gnuradio.abrnet.message_block import IN, with_waiting

from abrnet.errors import AbrnetError
from abrnet.io.messages import BOUNDS, to_json

BATCH = 1024
# Takes a block and its first message, and gives something of that and of each of some messages behind it.
Reader = Callable[[Any, Any], list[Any]]
Batch = list[Any]


def json_reader() -> Reader:
    """Gives each result as bytes of JSON."""
    encoder = JsonEncoder(BOUNDS)

    def written(message: Any) -> bytes:
        encoder.trust(message)
        return to_json(abrnet.pdu_to_dict(message))

    return lambda block, first: [each if type(each) is bytes else written(each) for each in encoder.take(block, first)]


def value_reader(*keys: str) -> Reader:
    """Gives a tuple of these values of each result."""
    return lambda block, first: take_values(block, first, keys)


class _Collector(gr.basic_block):
    """Queues what it reads of messages. A full queue holds up its handler, and so the classifier and the source."""

    def __init__(self, read: Reader) -> None:
        gr.basic_block.__init__(self, name="collector", in_sig=None, out_sig=None)
        self.batches: queue.Queue[Batch | None] = queue.Queue(2)
        self.abandoned = False
        self._read = read
        self._batch: Batch = []
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self.collect)

    def collect(self, first: Any) -> None:
        for message in with_waiting(first, self):
            self._batch += self._read(self.to_basic_block(), message)
            if len(self._batch) >= BATCH:
                self._hand_over(self._batch)
                self._batch = []

    def stop(self) -> bool:
        self._hand_over(self._batch)
        self._hand_over(None)
        return True

    def _hand_over(self, batch: Batch | None) -> None:
        while not self.abandoned:
            with suppress(queue.Full):
                return self.batches.put(batch, timeout=0.1)


def play(source: Any, classifier: Any, read: Reader) -> Generator[Batch, None, None]:
    """Yield what `read` makes of the classifier's messages, in batches. Closing the generator stops the flowgraph."""
    graph, collector = gr.top_block("replay"), _Collector(read)
    graph.connect(source, classifier)
    graph.msg_connect(classifier, "out", collector, "in")
    try:
        graph.start()
        yield from iter(collector.batches.get, None)
    finally:
        collector.abandoned = True
        graph.stop()
        graph.wait()
    if source.error or classifier.error:
        raise AbrnetError("the replay ended early")
