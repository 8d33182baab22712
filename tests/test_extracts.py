import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import abrnet, gr

from abrnet.errors import FileError, SettingError
from abrnet.io.extracts import ExtractWriter, FolderFullError
from abrnet.io.recordings import open_recording
from flowgraphs import wait_until

SAMPLES = np.exp(0.3j * np.arange(1000)).astype(np.complex64)


def piece(number=0, last=True, **keys):
    """The keys of a piece of 1,000 samples at a tenth of the input's rate."""
    place = {"sample_start": 5000 + 10_000 * number, "sample_count": 10_000, "center_frequency": 433.9e6}
    rates = {"sample_rate": 1e5, "input_sample_rate": 1e6, "bandwidth": 2e4, "symbol_rate": 9600.0}
    return {"label": "GFSK", "confidence": 0.9, "run_id": "a", "signal_id": 1, "last": last} | place | rates | keys


def saved(folder):
    """Each pair's metadata and samples, once the sigmf package has passed it."""
    pairs = []
    for path in sorted(Path(folder).glob("*.sigmf-meta"), key=lambda path: path.stem):
        recording = sigmf.fromfile(path)
        recording.validate()
        pairs.append((json.loads(path.read_text()), recording.read_samples()))
    return pairs


def test_a_burst_is_one_valid_pair(tmp_path):
    path = ExtractWriter(tmp_path / "new").add(piece(rx_time=(1_700_000_000, 0.25)), SAMPLES)
    assert path.name == "20231114T221320_250_433900000Hz.sigmf-meta"
    [(metadata, samples)] = saved(path.parent)
    [capture], [annotation] = metadata["captures"], metadata["annotations"]
    assert np.array_equal(samples, SAMPLES)
    assert (metadata["global"]["core:sample_rate"], capture["core:frequency"]) == (1e5, 433.9e6)
    assert capture["core:datetime"] == "2023-11-14T22:13:20.250000Z"
    assert (annotation["core:label"], annotation["abrnet:symbol_rate"]) == ("GFSK", 9600)
    assert (annotation["core:freq_lower_edge"], annotation["core:sample_count"]) == (433.89e6, 1000)
    assert len(list(path.parent.iterdir())) == 2


def test_pieces_join_with_a_capture_for_each_centre_and_the_last_verdict(tmp_path):
    writer = ExtractWriter(tmp_path)
    writer.add(piece(0, False, label="unknown", rx_time=(12, 0.5)), SAMPLES)
    writer.add(piece(1, False), SAMPLES)
    [(metadata, _)] = saved(tmp_path)
    assert not metadata["global"]["abrnet:complete"]
    writer.add(piece(2, center_frequency=433.901e6), SAMPLES)
    [(metadata, samples)] = saved(tmp_path)
    assert np.array_equal(samples, np.tile(SAMPLES, 3))
    centres = [(capture["core:sample_start"], capture["core:frequency"]) for capture in metadata["captures"]]
    assert centres == [(0, 433.9e6), (2000, 433.901e6)]
    assert "core:datetime" not in metadata["captures"][0]
    assert (metadata["annotations"][0]["core:label"], metadata["global"]["abrnet:complete"]) == ("GFSK", True)


def test_receivers_are_kept_apart_and_a_lost_piece_is_not_papered_over(tmp_path):
    writer = ExtractWriter(tmp_path)
    for keys in piece(0, False), piece(0, False, run_id="b"), piece(1, run_id="b"), piece(2):
        writer.add(keys, SAMPLES)
    assert [(m["global"]["abrnet:run_id"], len(s)) for m, s in saved(tmp_path)] == [
        ("a", 1000),
        ("b", 2000),
        ("a", 1000),
    ]


def test_without_a_sample_rate_no_hertz_are_claimed(tmp_path):
    keys = piece(sample_rate=0.1, center_frequency=-0.2, bandwidth=0.02, symbol_rate=0.01)
    del keys["input_sample_rate"]
    ExtractWriter(tmp_path).add(keys, SAMPLES)
    [(metadata, _)] = saved(tmp_path)
    assert "core:sample_rate" not in metadata["global"] and "core:frequency" not in metadata["captures"][0]
    assert metadata["annotations"][0]["abrnet:symbol_rate"] == pytest.approx(0.1)


@pytest.mark.parametrize("suffix", [".sigmf-data", ".sigmf-meta"])
def test_nothing_is_replaced(tmp_path, suffix):
    (theirs := tmp_path / f"000000005000_433900000Hz{suffix}").write_text("mine")
    names = [ExtractWriter(tmp_path).add(piece(), SAMPLES).stem for _ in range(2)]
    assert names == ["000000005000_433900000Hz-2", "000000005000_433900000Hz-3"]
    assert theirs.read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 5


def test_the_limit_counts_earlier_runs_and_is_final(tmp_path):
    ExtractWriter(tmp_path).add(piece(), SAMPLES)
    writer = ExtractWriter(tmp_path, 25_000)
    writer.add(piece(1), SAMPLES)
    for samples in SAMPLES, SAMPLES[:10]:
        with pytest.raises(FolderFullError):
            writer.add(piece(2), samples)
    assert len(saved(tmp_path)) == 2


def test_a_full_disk_leaves_what_was_written_valid(tmp_path):
    writer, limits = ExtractWriter(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    writer.add(piece(0, False), SAMPLES)
    resource.setrlimit(resource.RLIMIT_FSIZE, (12_003, limits[1]))
    try:
        for keys in piece(1, False), piece(signal_id=2):
            with pytest.raises(FileError, match="cannot be written"):
                writer.add(keys, np.tile(SAMPLES, 2))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    [(_, samples)] = saved(tmp_path)
    assert np.array_equal(samples, SAMPLES)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_killed_writer_leaves_valid_pairs(tmp_path):
    program = f"""
import itertools, numpy
from abrnet.io.extracts import ExtractWriter
writer = ExtractWriter({str(tmp_path)!r})
for n in itertools.count():
    writer.add({piece()} | dict(sample_start=n * 10_000, last=n % 50 == 49), numpy.ones(1000, "c8"))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as writer:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.sigmf-meta"))) >= 3)
        finally:
            writer.send_signal(signal.SIGKILL)
    assert all(0 < m["annotations"][0]["core:sample_count"] <= len(samples) for m, samples in saved(tmp_path))


def test_the_stored_extract_opens():
    recording = open_recording(Path(__file__).parent / "stored/extract-1.sigmf-meta")
    assert (recording.sample_rate, [c.center_freq for c in recording.captures[-2:]]) == (1e5, [433.9e6, 433.901e6])
    assert np.allclose(recording.read(), SAMPLES[:200])
    assert recording.metadata["annotations"][0]["abrnet:symbol_rate"] == 9600


def record(recorder, messages, done):
    graph, sender = gr.top_block(), abrnet.result_filter()
    graph.msg_connect(sender, "pass", recorder, "in")
    graph.start()
    for keys in messages:
        pdu = pmt.cons(pmt.to_pmt(keys), pmt.init_c32vector(len(SAMPLES), SAMPLES))
        recorder.to_basic_block()._post(pmt.intern("in"), pdu)
    wait_until(done)
    graph.stop()
    graph.wait()


def test_the_block_counts_what_it_writes_drops_and_cannot_use(tmp_path):
    recorder = abrnet.recorder(tmp_path, max_megabytes=0.02)
    messages = [{"label": "QPSK", "confidence": 0.9}, *(piece(number, signal_id=number) for number in range(4))]
    record(recorder, messages, lambda: recorder.dropped == 2)
    assert (recorder.malformed, recorder.written, len(saved(tmp_path)), recorder.error) == (1, 2, 2, None)


def test_the_block_refuses_what_cannot_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match="cannot be a folder"):
        abrnet.recorder(tmp_path / "file")
    with pytest.raises(SettingError):
        abrnet.recorder(tmp_path, 0)
