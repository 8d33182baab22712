"""Run a dataset through a flowgraph, and hand its messages to the calling thread."""

import queue
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from gnuradio import abrnet, gr
from gnuradio.abrnet.message_block import IN, with_waiting

from abrnet.errors import AbrnetError

BATCH = 256
Batch = list[dict[str, Any]]


class _Collector(gr.basic_block):
    """Queues messages as dictionaries. A full queue holds up its handler, and so the classifier and the source."""

    def __init__(self) -> None:
        gr.basic_block.__init__(self, name="collector", in_sig=None, out_sig=None)
        self.batches: queue.Queue[Batch | None] = queue.Queue(2)
        self.abandoned = False
        self._batch: Batch = []
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self.collect)

    def collect(self, first: Any) -> None:
        for message in with_waiting(first, self):
            self._batch.append(abrnet.pdu_to_dict(message))
            if len(self._batch) == BATCH:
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


def play(source: Any, classifier: Any) -> Generator[Batch, None, None]:
    """Yield the classifier's messages, in batches. Closing the generator stops the flowgraph."""
    graph, collector = gr.top_block("replay"), _Collector()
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
