"""Results with known values, and a real flowgraph to send them through."""

import pmt
from gnuradio import blocks, gr
from gnuradio.pdu import tagged_stream_to_pdu


def result(label="BPSK", start=0, confidence=0.75, **extra):
    band = {} if label == "noise" else {"offset": 1e5, "bandwidth": 5e4, "snr_db": 20.0}
    return {
        "label": label,
        "confidence": 0.0 if label == "noise" else confidence,
        "entropy": 0.5,
        "model": "field",
        "classes": ["BPSK", "QPSK"],
        "probabilities": [0.75, 0.25],
        "sample_start": start,
        "sample_count": 100,
        "sample_rate": 1e6,
        "rank": 0,
        **band,
        **extra,
    }


def event(kind, signal_id, label="BPSK", start=0, **extra):
    """A message of the `signals` port."""
    values = result(label, start, **{"event": kind, "signal_id": signal_id, "run_id": "a", **extra})
    return {key: value for key, value in values.items() if key != "rank" and value is not None}


def piece(signal_id, label, start, last=False, seconds=1, **extra):
    """A PDU of the `baseband` port."""
    keys = {"last": last, "sample_count": round(seconds * 1e6), "input_sample_rate": 1e6, "sample_rate": 10.0}
    metadata = pmt.car(pdu(event("update", signal_id, label, start, **keys | extra)))
    return pmt.cons(metadata, pmt.make_c32vector(round(10 * seconds), 1j))


def pdu(values):
    metadata = pmt.make_dict()
    for key, value in values.items():
        if key != "probabilities":
            item = pmt.from_uint64(value) if key in ("sample_start", "sample_count") else pmt.to_pmt(value)
            metadata = pmt.dict_add(metadata, pmt.intern(key), item)
    return pmt.cons(metadata, pmt.init_f32vector(len(values["probabilities"]), values["probabilities"]))


def malformed_messages():
    return [
        pmt.PMT_NIL,
        pmt.intern("BPSK"),
        pmt.to_pmt({"label": "BPSK", "confidence": 1.0}),
        pmt.cons(pmt.make_dict(), pmt.make_u8vector(3, 0)),
        pmt.cons(pmt.from_long(1), pmt.from_long(2)),
        pdu(result(label=7)),
        pdu(result(confidence="high")),
        pdu(result(confidence=float("nan"))),
        pdu(result(rank=-1)),
        pdu(result(classes=3)),
        pdu(result(probabilities=[float("inf"), 0.0])),
    ]


class Bench:
    """A flowgraph of one message block, with a store on each of the named outputs."""

    def __init__(self, block, *ports):
        self.block, self.graph = block, gr.top_block()
        # An empty stream stands in for a classifier, and ends the run once the posted messages are handled.
        self.source, self.publisher = blocks.vector_source_b([]), tagged_stream_to_pdu(gr.types.byte_t, "length")
        self.graph.connect(self.source, self.publisher)
        self.graph.msg_connect(self.publisher, "pdus", block, "in")
        self.stores = {port: blocks.message_debug() for port in ports}
        for port, store in self.stores.items():
            self.graph.msg_connect(block, port, store, "store")

    def run(self, messages):
        """Deliver results or PMTs, and return what each output sent."""
        for message in messages:
            self.block.to_basic_block()._post(pmt.intern("in"), pdu(message) if isinstance(message, dict) else message)
        self.graph.run()
        return {
            port: [store.get_message(i) for i in range(store.num_messages())] for port, store in self.stores.items()
        }
