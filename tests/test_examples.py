import json
import os
import re
import shutil
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import sigmf
import yaml

from abrnet.labels import RADIOML_CLASSES, family_of
from abrnet.survey.steps import Sweep
from abrnet.synth.busy_band import CENTER_FREQ, EMITTERS, Emitter
from abrnet.synth.field import example_signal
from abrnet_cli.main import main
from keyed_signals import fsk
from scenes import at_snr, noise, remote_control, shifted

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted((ROOT / "examples").glob("*.grc"))
PAYLOAD = "c3a5196e5b47d28c9a31e6b2"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    grc = {"GRC_BLOCKS_PATH": str(ROOT / "grc"), "HOME": str(folder), "QT_QPA_PLATFORM": "offscreen"}
    subprocess.run(["grcc", "-o", folder, *EXAMPLES], env=os.environ | grc, check=True)
    return folder


def run(*command, **environment):
    environment |= {"GR_CONF_LOG_LOG_FILE": "stderr"}
    done = subprocess.run([sys.executable, *command], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def drive(compiled, name):
    printed = run(ROOT / "tests/drive_example.py", name, PYTHONPATH=str(compiled), XDG_CONFIG_HOME=str(compiled))
    return json.loads(printed.splitlines()[-1])


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_grcc_drops_nothing(compiled, path):
    flowgraph, program = yaml.safe_load(path.read_text()), (compiled / f"{path.stem}.py").read_text()
    assert {block["name"] for block in flowgraph["blocks"]} <= set(re.findall(r"self\.(\w+) = ", program))
    assert len(re.findall(r"self\.(?:msg_)?connect\(", program)) == len(flowgraph["connections"])


@pytest.mark.parametrize("path", sorted((ROOT / "grc").glob("*.yml")), ids=lambda path: path.name)
def test_every_block_has_its_category_and_help(path):
    block = yaml.safe_load(path.read_text())
    assert (f"{block['id']}.block.yml", block["category"]) == (path.name, "[ABRNet]")
    assert "Parameters:" in block["documentation"]


def assert_lists(rows, emitters):
    assert [row["family"] for row in rows] == [family_of(emitter.label) for emitter in emitters], str(rows)
    assert [row["frequency"] for row in rows] == pytest.approx([emitter.frequency for emitter in emitters], abs=3e3)


def test_the_simulator_lists_its_band_and_follows_its_controls(compiled):
    shown = drive(compiled, "simulator")
    yours = Emitter("QPSK", CENTER_FREQ + 45e3)
    assert_lists(shown.pop("band"), sorted([*EMITTERS, yours], key=lambda emitter: emitter.frequency))
    assert shown.pop("drowned") == 0
    assert [result["offset"] for result in shown.values()] == pytest.approx([20e3, 60e3] * 4, abs=2e3)


def test_the_live_example_follows_the_tuning_and_warns_of_too_much_gain(compiled, radio):
    radio([Emitter("GFSK", 100.1e6, 50e3), Emitter("QPSK", 434.02e6, 50e3, snr_db=28)], overflow_every=1)
    shown = drive(compiled, "live_sdr")
    assert [result["rx_freq"] for result in shown["results"]] == [100e6, 433.92e6]
    assert [result["frequency"] for result in shown["results"]] == pytest.approx([100.1e6, 434.02e6], abs=3e3)
    assert shown["pictured"]
    assert shown["warnings"][0] is None
    assert "Lower its gain" in shown["warnings"][1]


def test_the_scanner_lists_each_emitter_once_and_stays_on_a_chosen_one(compiled, radio):
    steps = Sweep(432e6, 436e6).centres(2.048e6)
    emitters = [
        Emitter("GFSK", 432.1e6, burst=0.05),
        Emitter("NBFM", steps[1], 10e3),  # on a DC spike
        Emitter("QPSK", steps[1] + 0.45 * 2.048e6, 100e3),  # cut by a passband's edge
        Emitter("OOK", 434.7e6, 10e3, burst=0.06),
        Emitter("QAM16", 435.8e6, 50e3),
    ]
    radio(emitters, overflow_every=1.7)
    shown = drive(compiled, "scanner")
    assert_lists(shown["rows"], emitters)
    assert 0.02e6 < abs(shown["held_at"] - 435.8e6) < 0.8e6


def test_the_replay_is_scored_on_the_display(compiled):
    shown = drive(compiled, "radioml_replay")
    assert shown["truths"] == sorted(RADIOML_CLASSES)
    assert shown["accuracy"] > 0.75


def test_a_recording_is_annotated(compiled, tmp_path):
    example_signal("QPSK", 100_000, offset=0.1).tofile(path := tmp_path / "a.cf32")
    for _ in range(2):
        run(compiled / "annotate_recording.py", "--recording", path, "--samp-rate", "1M", "--center-freq", "100M")
    sigmf.validate.main((str(tmp_path / "a.sigmf-meta"),))
    [annotation] = sigmf.fromfile(tmp_path / "a.sigmf-meta").get_annotations()
    assert (annotation["core:label"], annotation["core:sample_count"]) == ("QPSK", 100_000)
    assert annotation["core:freq_lower_edge"] < 100.1e6 < annotation["core:freq_upper_edge"]


def test_the_zeromq_example_is_heard_in_both_encodings(compiled, tmp_path, capsys):
    addresses = f"ipc://{tmp_path}/json", f"ipc://{tmp_path}/pdu"
    command = [
        sys.executable,
        compiled / "zeromq_out.py",
        "--json-address",
        addresses[0],
        "--pdu-address",
        addresses[1],
    ]
    with subprocess.Popen(command) as flowgraph:
        try:
            assert main(["listen", *addresses, "--json", "--count", "8", "--timeout", "60"]) == 0
        finally:
            flowgraph.send_signal(signal.SIGINT)
    results = map(json.loads, capsys.readouterr().out.splitlines())
    heard = {(result["receiver"], result["label"]) for result in results if result["event"] != "listened"}
    assert heard == {("simulator", "QPSK"), (addresses[1], "QPSK")}
    assert flowgraph.returncode == 0


def test_the_air_to_bits_example_prints_every_payload(compiled):
    with subprocess.Popen([sys.executable, compiled / "air_to_bits.py"], stdout=subprocess.PIPE, text=True) as program:
        try:
            payloads = list(islice((line for line in program.stdout if line.startswith("b")), 4))
        finally:
            program.terminate()
    sent = [re.fullmatch(r"b'Burst (\d), sent at [-+][\d.]+ kHz and \d+ Bd'\n", payload) for payload in payloads]
    assert [match and match[1] for match in sent] == ["1", "2", "3", "4"], payloads


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="needs rtl_433")
def test_rtl_433_reads_the_extracts_of_two_bursts_that_overlap(tmp_path):
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(f"aaaaaaaa2dd4{PAYLOAD}aa"), np.uint8)).astype(int)
    samples, pulses = noise(400_000), remote_control(400, -0.2, 25)
    samples[100_000:][: len(pulses)] += pulses
    samples[120_000:][: 100 * len(bits)] += shifted(at_snr(fsk(2 * bits - 1, 2, None, 100), 0.05, 25), 0.3)
    (0.01 * samples).tofile(path := tmp_path / "ook_fsk.cf32")
    assert main(["classify", str(path), "--sample-rate", "1M", "--extract", str(tmp_path / "out")]) == 0
    decoders = ["-X", "n=keyed,m=FSK_PCM,s=100,l=100,r=2000", "-X", "n=pulsed,m=OOK_PWM,s=400,l=1200,r=3000"]
    printed = run(ROOT / "examples/to_rtl_433.py", *tmp_path.glob("out/*-meta"), "--", "-R0", "-Fjson", *decoders)
    rows = [(found["model"], found["rows"][0]) for found in map(json.loads, printed.splitlines())]
    read = {(model, f"{int(row['data'], 16):0{4 * len(row['data'])}b}") for model, row in rows}
    assert any(model == "keyed" and f"{int(PAYLOAD, 16):b}" in row for model, row in read)
    assert ("pulsed", "".join("01"[int(slot == 0)] for slot in pulses[600::1600])) in read


def test_the_busy_band_is_saved_and_surveyed_as_it_was_sent(tmp_path, capsys):
    run(ROOT / "examples/busy_band.py", tmp_path / "band.sigmf-meta")
    assert main(["survey", str(tmp_path / "band.sigmf-meta"), "--json"]) == 0
    rows = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert_lists(rows, EMITTERS)
    assert [row["transmissions"] for row in rows] == [round(10 / e.period) if e.burst else 1 for e in EMITTERS]
    assert [row["occupancy"] for row in rows] == pytest.approx([e.burst / e.period or 1 for e in EMITTERS], rel=0.05)


def test_the_numpy_example():
    lines = [line.split() for line in run(ROOT / "examples/numpy_only.py").splitlines()]
    assert {line[0] for line in lines} == {"BPSK"}
    assert [float(line[3]) for line in lines] == pytest.approx([100e3] * len(lines), abs=5e3)
