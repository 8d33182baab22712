"""`abrnet survey`, on each kind of source."""

import base64
import csv
import gzip
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from gnuradio import abrnet, blocks, gr
from pytest import approx

from abrnet.io.outlets import Publisher
from abrnet.synth.busy_band import CENTER_FREQ, Emitter, busy_band
from abrnet_cli.main import main
from recording_files import put, sigmf_pair, stored
from scenes import noise
from survey_messages import CENTRE, Sent, logged, reports, signals

COMMAND = [sys.executable, "-m", "abrnet_cli", "survey"]
RATE = COUNT = 500_000
CARRIER = Sent("QPSK", -300e3, 60e3, 0, 4, {"symbol_rate": 50e3})
REMOTE = [Sent("GFSK", 100e3, 28e3, 0.1 + 0.4 * n, 0.1) for n in range(10)]


@cache
def band():
    """A second of steady QPSK at -50 kHz, with four bursts of GFSK of 50 ms at +60 kHz."""
    remote = Emitter("GFSK", CENTER_FREQ + 60e3, burst=0.05, period=0.24, start=0.08)
    return busy_band(1, emitters=[Emitter("QPSK", CENTER_FREQ - 50e3), remote])


def lines(results):
    return b"".join(json.dumps(result).encode() + b"\n" for result in results)


def brief(rows):
    return [(row["family"], row["transmissions"], approx(row["occupancy"], rel=0.08)) for row in rows]


def page_data(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def survey(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(["survey", *map(str, arguments)]) == status
        printed = capsys.readouterr().out
        return [json.loads(line) for line in printed.splitlines()] if "--json" in arguments else printed

    return run


@pytest.fixture
def recording(tmp_path):
    return sigmf_pair(tmp_path / "band", band(), sample_rate=RATE)


def test_a_recording_has_a_row_for_each_emitter(survey, recording):
    rows = survey(recording, "--json")
    assert brief(rows) == [("PSK", 1, 1), ("FSK", 4, 0.2)]
    assert [row["frequency"] - 433e6 for row in rows] == approx([-50e3, 60e3], abs=1e3)
    assert (rows[1]["first_seen"], rows[1]["last_seen"]) == approx((0.08, 0.85), abs=0.005)


def test_a_part_of_a_recording(survey, recording):
    rows = survey(recording, "--json", "--start", 0.5, "--duration", 0.25)
    assert brief(rows) == [("PSK", 1, 1), ("FSK", 1, 0.2)] and rows[1]["first_seen"] == approx(0.56, abs=0.005)


def test_a_folder_counts_each_recording_once_and_survives_a_bad_one(survey, recording, tmp_path, caplog):
    (tmp_path / "more").mkdir()
    put(tmp_path / "more/g001_433M_500k.cs16", stored(0.01 * noise(COUNT, 0), "ci16"))
    put(tmp_path / "notes.txt", b"not a recording")
    rows = survey(tmp_path, *tmp_path.glob("band.*"), "--json", "--jobs", 1)
    assert brief(rows) == [("PSK", 1, 0.5), ("FSK", 4, 0.1)] and rows[0]["sources"] == [str(recording)]
    assert survey("missing.cu8", tmp_path, "--json", "--jobs", 1, status=1) == rows
    assert "missing.cu8" in caplog.text


def test_the_reports_picture_is_bright_under_every_box(survey, tmp_path):
    captures = [
        {"core:sample_start": 0, "core:frequency": 100e6, "core:datetime": "2020-01-01T00:00:00.25Z"},
        {"core:sample_start": COUNT // 2, "core:frequency": 100.3e6, "core:datetime": "2020-01-01T00:00:01Z"},
    ]
    survey(
        sigmf_pair(tmp_path / "hop", band(), captures=captures, sample_rate=RATE), "--report", "r.html", "--start", 0.2
    )
    (scene,) = page_data(tmp_path / "r.html")["scenes"]
    picture = scene["picture"]
    shades = np.frombuffer(base64.b64decode(picture["shades"]), np.uint8).reshape(-1, picture["width"])
    assert picture["start"] == approx(1577836800.45, abs=1e-3) and len(scene["boxes"]) == 5
    for start, end, frequency, *_ in scene["boxes"]:
        row = round(np.interp(frequency, [picture["low"], picture["high"]], [len(shades), 0]))
        first, last = np.interp([start, end], [picture["start"], picture["end"]], [0, picture["width"]]).astype(int)
        assert shades[row - 5 : row + 5, first:last].mean() > 2 * np.median(shades[shades > 0])


@pytest.mark.parametrize("ports", [["signals"], ["out"], ["out", "signals"]])
def test_a_flowgraphs_log_gives_what_its_samples_do(survey, ports):
    graph, source = gr.top_block(), blocks.vector_source_c(band())
    classifier, sink = abrnet.classifier("field", RATE, 433e6, max_signals=4), abrnet.json_sink("log", "roof")
    graph.connect(source, classifier)
    for port in ports:
        graph.msg_connect(classifier, port, sink, "in")
    graph.run()
    rows = survey("log", "--json")
    assert brief(rows) == [("PSK", 1, 1), ("FSK", 4, 0.2)]
    assert rows[0]["sources"] == ["roof"] and rows[0]["last_seen"] == approx(time.time(), abs=120)


def test_the_stored_log_as_a_table(survey):
    table = survey(Path(__file__).parent / "stored/log-1.jsonl").splitlines()
    assert table[0].split()[:3] == ["frequency", "bandwidth", "label"]
    assert [(line.split()[4], line.split()[-3]) for line in table[1:]] == [("GFSK", "41%"), ("QPSK", "41%")]


def test_rows_keep_all_that_format_1_has(survey, tmp_path):
    folder = Path(__file__).parent / "stored"
    shutil.copy(folder / "survey-1.csv", "rows.csv")
    rows = survey(folder / "log-1.jsonl", "--json", "--csv", "rows.csv")
    for row, old in zip(rows, map(json.loads, (folder / "survey-1.jsonl").read_text().splitlines()), strict=True):
        assert row["sources"] == old.pop("sources") and {key: row[key] for key in old} == approx(old)
    new, old = (path.read_text("utf-8-sig").splitlines() for path in (tmp_path / "rows.csv", folder / "survey-1.csv"))
    assert all(ours.startswith(theirs) for ours, theirs in zip(new, old, strict=True))


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: b'0.1,0.2],"model":"field"}\n' + text + text[:100],
        lambda text: text.replace(b"\n", b"\n" + bytes(4096), 1).rstrip(),
    ],
)
def test_a_log_as_it_is_really_kept(survey, tmp_path, saved):
    text = lines(logged(signals([CARRIER, *REMOTE], 4)))
    rows = survey(put(tmp_path / "clean.jsonl", text), "--json")
    assert survey(put(tmp_path / "abrnet.log.2", saved(text)), "--json") == rows and len(rows) == 2


def test_receivers_with_no_name_go_by_their_logs(survey, tmp_path):
    for name in "ab":
        put(tmp_path / name, lines(logged(reports(REMOTE, 4), "rx")))
    assert [row["sources"] for row in survey("a", "b", "--json")] == [["a", "b"]]
    assert survey(tmp_path / "a", tmp_path / "b").endswith("  a, b\n")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"hello\n", [], "holds no results"),
        (b"", [], "is empty"),
        (lines([{"label": "QPSK", "confidence": 1, "sample_start": 0, "sample_count": 128}]), [], "single windows"),
        (lines([{"format_version": 99}]), [], "needs a newer"),
        (gzip.compress(lines(signals(REMOTE, 4)))[:60], [], "cut short"),
        (lines(signals(REMOTE, 4)), ["--start", 1], "--start is for samples"),
        (lines(signals(REMOTE, 4)), ["--csv", "log.jsonl"], "choose another output"),
        (lines(signals(REMOTE, 4)), ["--report", "nowhere/r.html"], "cannot be written"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(capsys, caplog, tmp_path, monkeypatch, content, options, cause):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "log.jsonl", content)
    assert main(["survey", "log.jsonl", *map(str, options)]) == 1
    printed = capsys.readouterr()
    assert cause in printed.err + caplog.text and not printed.out
    assert (tmp_path / "log.jsonl").read_bytes() == content


def test_outputs_replace_only_their_own_kind(survey, tmp_path):
    log = put(tmp_path / "log", lines(signals(REMOTE, 4)))
    for _ in range(2):
        survey(log, "--csv", "rows.csv", "--report", "page.html")
    accounts = put(tmp_path / "accounts.csv", b"date,amount\n")
    survey(log, "--csv", accounts, status=1)
    assert accounts.read_bytes() == b"date,amount\n"


@pytest.mark.parametrize("name", ["=1+1", "@x", "-2+3", "a;=1+1", "\x1b[2Jx", "\udcff", '"=1'])
def test_names_stay_text(survey, tmp_path, name):
    put(tmp_path / name, lines(signals([CARRIER._replace(label="+cmd", offset=-1e5)], 4, centre=0)))
    put(tmp_path / "other", lines(signals(REMOTE, 4, run="b")))
    table = survey("--csv", "rows.csv", "--report", "page.html", "--", name, "other")
    assert "\x1b" not in table and len(table.splitlines()) == 3
    for delimiter in ",;":
        with open("rows.csv", newline="", encoding="utf-8-sig") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert [cell[:9] for cell in cells if cell.startswith(("=", "+", "-", "@"))] == ["-100000.0"]
    assert [name] in [row["sources"] for row in survey("--json", "--", name, "other")]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_radios_pipe_is_shown_as_it_grows_and_kept_when_it_is_stopped(tmp_path, stop):
    options = ["-", "--format", "cu8", "--sample-rate", "500k", "--center-freq", "433M", "--csv", tmp_path / "rows.csv"]
    terminal, screen = pty.openpty()
    os.set_blocking(terminal, False)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with (
        subprocess.Popen(
            [*COMMAND, *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=screen, env=environment
        ) as process,
        open(terminal, "rb") as shown,
    ):
        seen = bytearray()

        def both_are_kept():
            process.stdin.write(stored(band(), "cu8"))
            process.stdin.flush()
            seen.extend(shown.read() or b"")
            saved = (tmp_path / "rows.csv").read_bytes() if (tmp_path / "rows.csv").exists() else b""
            return b"2 found" in seen and (stop == signal.SIGINT or (b"FSK" in saved and b"PSK" in saved))

        wait_for(both_are_kept)
        process.send_signal(stop)
        table = process.stdout.read().decode()
    os.close(screen)
    assert re.search(rb"432\.9\d+ MHz .* QPSK", seen)
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()))
    assert [row["family"] for row in rows] == ["PSK", "FSK"] and float(rows[0]["occupancy"]) > 0.9
    assert rows[0]["first_seen"].endswith("+00:00")
    assert stop == signal.SIGKILL or (process.returncode, len(table.splitlines())) == (130, 3)


def test_a_pipe_may_carry_a_log_but_samples_need_a_format():
    done = subprocess.run([*COMMAND, "-", "--json"], input=lines(signals(REMOTE, 4)), capture_output=True)
    assert brief(map(json.loads, done.stdout.splitlines())) == [("FSK", 10, 0.25)]
    done = subprocess.run([*COMMAND, "-"], input=stored(band(), "cu8"), capture_output=True)
    assert done.returncode == 1 and b"give --format" in done.stderr


def test_several_receivers(tmp_path):
    heard = {"roof": [CARRIER._replace(seconds=0.1), REMOTE[0]], "rx": REMOTE[:1]}
    with ExitStack() as stack, (tmp_path / "said").open("wb") as said:
        publishers = [stack.enter_context(closing(Publisher("tcp://127.0.0.1:*"))) for _ in heard]
        addresses = [publisher.destination for publisher in publishers]
        arguments = [*COMMAND, addresses[0], addresses[1].removeprefix("tcp://"), "--json", "--csv", tmp_path / "rows"]
        process = stack.enter_context(subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=said))
        stack.callback(process.kill)

        def all_are_found():
            for publisher, (name, sent) in zip(publishers, heard.items(), strict=True):
                for result in logged(signals(sent, 0.4, run=f"{name}{time.time()}"), name):
                    publisher.send(json.dumps(result).encode())
            return (tmp_path / "rows").exists() and b"|" in (tmp_path / "rows").read_bytes()

        wait_for(all_are_found)
        process.terminate()
        rows = list(map(json.loads, process.stdout.read().splitlines()))
        assert process.wait() == 128 + signal.SIGTERM
    assert [row["frequency"] - CENTRE for row in rows] == [-300e3, 100e3]
    assert [sorted(row["sources"]) for row in rows] == [["roof"], ["roof", addresses[1]]]
    assert b"found QPSK at 433.6200 MHz" in (tmp_path / "said").read_bytes()


def test_receivers_that_never_speak(survey, caplog):
    with closing(Publisher("tcp://127.0.0.1:*")) as silent:
        survey(silent.destination, "--duration", 0.1, status=1)
    assert "nothing came" in caplog.text


def test_jobs_and_a_cluster_give_what_one_process_does(survey, tmp_path):
    from distributed import LocalCluster

    names = [sigmf_pair(tmp_path / f"r{n}", band()[n * 80_000 :][:200_000], sample_rate=RATE).name for n in range(3)]
    rows = survey(*names, "--json", "--jobs", 1, "--report", "one.html")
    assert [(row["family"], row["sources"]) for row in rows] == [("PSK", names), ("FSK", names)]
    assert survey(*names, "--json", "--jobs", 2, "--report", "two.html") == rows
    assert page_data(tmp_path / "one.html") == page_data(tmp_path / "two.html")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=2, worker_dashboard_address="127.0.0.1:0", **local) as cluster:
        assert survey(*names, "missing.cu8", "--json", "--cluster", cluster.scheduler_address, status=1) == rows
