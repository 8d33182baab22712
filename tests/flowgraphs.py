"""Real flowgraphs around a classifier."""

import time

import numpy as np
import pmt
from gnuradio import abrnet, blocks, gr
from gnuradio.abrnet.result_consumer import ResultConsumer


def tag(offset, key, value):
    made = gr.tag_t()
    made.offset, made.key = offset, pmt.intern(key)
    made.value = value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)
    return made


def vector_source(samples, tags=(), repeat=False):
    return blocks.vector_source_c(np.asarray(samples, np.complex64), repeat, 1, list(tags))


def published(samples, ports, tags=(), **settings):
    """The messages of each port, once a classifier has had all the samples."""
    graph, classifier = gr.top_block(), abrnet.classifier(**settings)
    graph.connect(vector_source(samples, tags), classifier)
    stores = {port: blocks.message_debug() for port in ports}
    for port, store in stores.items():
        graph.msg_connect(classifier, port, store, "store")
    graph.run()
    assert classifier.error is None
    return {port: [store.get_message(n) for n in range(store.num_messages())] for port, store in stores.items()}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)


class Subscriber(gr.basic_block):
    """Keeps each message as a dictionary, after calling `on_message` with how many came before."""

    def __init__(self, on_message=lambda count: None):
        gr.basic_block.__init__(self, name="subscriber", in_sig=None, out_sig=None)
        self.results, self.on_message = [], on_message
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, message):
        self.on_message(len(self.results))
        self.results.append(abrnet.pdu_to_dict(message))


class Collector(ResultConsumer):
    """The same, as one of our own sinks. `finished_with` has how many results there were at the end of each run."""

    def __init__(self, on_message=lambda count: None):
        super().__init__("collector")
        self.results, self.finished_with, self.on_message = [], [], on_message

    def consume_result(self, result, message):
        self.on_message(len(self.results))
        self.results.append(result)

    def finish(self):
        self.finished_with.append(len(self.results))


class Chain(gr.top_block):
    """Stream blocks in a row, the last a classifier, and a subscriber to it."""

    def __init__(self, *stream, subscriber=None):
        gr.top_block.__init__(self)
        self.stream, self.classifier, self.subscriber = stream, stream[-1], subscriber or Subscriber()
        self.results = self.subscriber.results
        self.connect(*stream)
        self.msg_connect(self.classifier, "out", self.subscriber, "in")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self.wait()

    def finish(self, *arguments):
        self.run(*arguments)
        return self.results

    def wait_for_more(self, count=1):
        wanted = len(self.results) + count
        wait_until(lambda: len(self.results) >= wanted)

    def command(self, message):
        self.classifier.to_basic_block()._post(pmt.intern("command"), message)


def endless(samples, classifier, rate=5e5, **options):
    return Chain(vector_source(samples, repeat=True), blocks.throttle(8, rate), classifier, **options)
