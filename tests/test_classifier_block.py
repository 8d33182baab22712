"""The classifier block in the every-window setting, in real flowgraphs."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pmt
import pytest
from gnuradio import abrnet, blocks, gr

from abrnet import classify
from abrnet.errors import AbrnetError
from flowgraphs import Chain, endless, tag, vector_source, wait_until
from streams import assert_same, assert_tiled, clean_frames, column

SAMPLES = np.concatenate([clean_frames("BPSK", 300), clean_frames("GFSK", 300)])


@pytest.fixture
def block():
    return abrnet.classifier("radioml")


def test_the_message_has_the_documented_types():
    tags = [
        tag(0, "rx_rate", 128.0),
        tag(0, "rx_freq", 1e8),
        tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(1_700_000_000), pmt.from_double(0.25))),
        tag(0, "true_label", "BPSK"),
        tag(0, "true_snr", -4),
        tag(5, "radioml_frame", 0),
    ]
    graph, source, sink = gr.top_block(), vector_source(SAMPLES[123:261], tags), blocks.message_debug()
    classifier = abrnet.classifier("radioml")
    graph.connect(source, classifier)
    graph.msg_connect(classifier, "out", sink, "store")
    graph.run()
    assert isinstance(classifier, gr.sync_block)
    assert sink.num_messages() == 1
    message = sink.get_message(0)
    assert pmt.is_pdu(message)
    assert sum(pmt.f32vector_elements(pmt.cdr(message))) == pytest.approx(1)
    types = {
        pmt.is_symbol: ["label", "model", "true_label"],
        pmt.is_real: ["confidence", "entropy", "mutual_information", "variance", "sample_rate", "rx_freq"],
        pmt.is_uint64: ["sample_start", "sample_count", "skipped"],
        pmt.is_integer: ["windows", "true_snr"],
        pmt.is_f32vector: ["class_variance"],
        pmt.is_vector: ["classes"],
        pmt.is_tuple: ["rx_time"],
    }
    for has_type, keys in types.items():
        for key in keys:
            assert has_type(pmt.dict_ref(pmt.car(message), pmt.intern(key), pmt.PMT_NIL)), key
    metadata = pmt.to_python(pmt.car(message))
    assert len(metadata) == pmt.length(pmt.car(message)) == sum(map(len, types.values()))
    assert (metadata["label"], metadata["true_snr"], metadata["skipped"]) == ("BPSK", -4, 5)
    assert metadata["rx_time"] == (1_700_000_000, 0.25 + 5 / 128)


@pytest.mark.parametrize("most_items", [100, 1000, 10**7])
def test_the_block_agrees_with_the_library_however_it_is_scheduled(block, most_items):
    assert_same(Chain(vector_source(SAMPLES), block).finish(most_items), classify(SAMPLES, "radioml"))


@pytest.mark.parametrize("length", [0, 1, 127, 128, 129, 2**17, 2**17 + 129])
def test_every_whole_window_gets_its_message(block, length):
    results = Chain(vector_source(np.resize(SAMPLES, length)), block).finish()
    assert_tiled(results, length // 128 * 128)


def test_it_works_inside_a_hier_block(block):
    wrapper = gr.hier_block2("wrapper", gr.io_signature(1, 1, 8), gr.io_signature(0, 0, 0))
    wrapper.message_port_register_hier_out("out")
    wrapper.connect(wrapper, block)
    wrapper.msg_connect(block, "out", wrapper, "out")
    assert_tiled(Chain(vector_source(SAMPLES), wrapper).finish(), len(SAMPLES))


def test_one_sample_at_a_time(block):
    assert column(Chain(vector_source(SAMPLES[:256]), block).finish(1), "label") == ["BPSK"] * 2


@pytest.mark.parametrize("settings", [{"model": "absent"}, {"overload": "drop"}, {"mc_samples": 0}, {"gain": 3}])
def test_bad_settings_raise_in_the_constructor(settings):
    with pytest.raises(AbrnetError, match=r"absent|overload|mc_samples|gain"):
        abrnet.classifier(**{"model": "radioml"} | settings)


def test_setters_act_while_it_runs():
    with endless(SAMPLES, abrnet.classifier("radioml")) as graph:
        graph.wait_for_more()
        graph.classifier.set_mc_samples(1)
        graph.classifier.set_sample_rate(1e6)
        graph.classifier.set_center_freq(1e8)
        wait_until(lambda: "rx_freq" in graph.results[-1])
        with pytest.raises(AbrnetError, match="min_confidence"):
            graph.classifier.set_min_confidence(2)
        graph.classifier.set_min_confidence(1)
        wait_until(lambda: "unknown" in column(graph.results[-50:], "label"))
    first, last = graph.results[0], graph.results[-1]
    assert (first["label"], first["variance"] > 0, "sample_rate" in first) == ("BPSK", True, False)
    assert (last["variance"], last["sample_rate"], last["rx_freq"]) == (0, 1e6, 1e8)
    assert_tiled(graph.results, 128 * len(graph.results))


def test_commands_change_settings_and_bad_ones_change_nothing(caplog):
    bad = [
        pmt.PMT_NIL,
        pmt.from_long(3),
        pmt.to_pmt({"gian": 10}),
        pmt.to_pmt({"center_freq": 5.0, "mc_samples": "many"}),
        pmt.to_pmt({"threads": 2}),
        pmt.to_pmt({"changed": 2}),
        pmt.cons(pmt.make_dict(), pmt.make_u8vector(3, 0)),
    ]
    with endless(SAMPLES, abrnet.classifier("radioml")) as graph:
        for message in [*bad, pmt.cons(pmt.intern("sample_rate"), pmt.from_double(1e6))]:
            graph.command(message)
        wait_until(lambda: graph.results and "sample_rate" in graph.results[-1])
        assert "rx_freq" not in graph.results[-1]
        graph.command(pmt.to_pmt({"freq": 433.92e6, "gain": 20}))
        wait_until(lambda: graph.results[-1].get("rx_freq") == 433.92e6)
    assert caplog.text.count("ignoring a command") == len(bad)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, to see native code's sockets too")
def test_a_flowgraph_imports_no_torch_opens_no_connection_and_leaves_no_identifier(tmp_path):
    program = """
import sys
from gnuradio import abrnet, blocks, gr
for source in abrnet.radioml_source(min_snr=18), blocks.vector_source_c([1j, 1] * 5000):
    graph, classifier = gr.top_block(), abrnet.classifier()
    graph.connect(source, classifier)
    graph.run()
    print(classifier.model.name, classifier.error, {"torch", "onnx", "onnxruntime"} & set(sys.modules))
"""
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    # OpenVINO keeps quiet where it sees a CI variable.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "GR_CONF_LOG_LOG_FILE": "stderr"}
    command = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "trace=socket", sys.executable, "-c", program]
    assert subprocess.check_output(command, env=environment, text=True) == "radioml None set()\nfield None set()\n"
    assert "AF_INET" not in trace.read_text()
    assert [path for path in home.rglob("*") if path.is_file() and "gnuradio" not in str(path.relative_to(home))] == []
