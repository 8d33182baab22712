"""`abrnet replay`, and through it how every command ends."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from abrnet_cli.accuracy_table import AccuracyTable
from abrnet_cli.main import main
from dataset_files import WRITERS, make_cells, write_hdf5
from streams import assert_tiled, clean_frames, column

ABRNET = [sys.executable, "-m", "abrnet_cli"]


def start(*arguments, stdout=subprocess.PIPE):
    return subprocess.Popen([*ABRNET, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_the_table_counts_known_classes_and_keeps_others_apart():
    table = AccuracyTable(["BPSK", "QPSK", "GFSK"])
    rows = [("BPSK", -2, "QPSK"), *[("BPSK", 4, "BPSK")] * 3, ("BPSK", 4, "unknown"), ("QPSK", 4, "QPSK")]
    rows += [("OOK", 4, "BPSK")] * 2
    table.add(rows)
    assert str(table).splitlines()[1:] == [
        "SNR dB BPSK QPSK  all",
        "    -2    0    -    0",
        "     4   75  100   80",
        "   all   60  100   67",
        "",
        "Accuracy 66.7% on 6 windows; 80.0% at 0 dB and up",
        "",
        "Classes that the model lacks, counted apart",
        "       OOK         2 windows, most often called BPSK",
    ]


def test_with_no_file_it_replays_regenerated_frames(capsys, caplog):
    assert main(["replay", "--min-snr", "10", "--classes", "BPSK,GFSK"]) == 0
    output = capsys.readouterr().out
    assert "1,000 frames of the regenerated set" in output
    assert float(output.split("Accuracy ")[1].split("%")[0]) > 95
    assert not caplog.messages


def test_it_says_when_a_file_is_not_the_models_kind(tmp_path, capsys, caplog):
    frames = clean_frames("BPSK", 16).reshape(2, 1024)
    assert main(["replay", str(write_hdf5(tmp_path / "gold.hdf5", frames, [3, 0], [10, 10]))]) == 0
    assert "gold.hdf5 looks like RadioML 2018.01A" in caplog.text
    output = capsys.readouterr().out
    assert "Accuracy 100.0% on 8 windows" in output
    assert "OOK         8 windows" in output


def test_json_is_one_object_a_message_and_nothing_else(tmp_path):
    path = tmp_path / "frames.pkl"
    path.write_bytes(WRITERS["python2"](make_cells(levels=[18])))
    output, errors = start("replay", "--json", str(path)).communicate()
    results = [json.loads(line) for line in output.splitlines()]
    assert column(results, "label") == column(results, "true_label") == ["QPSK"] * 3 + ["BPSK"] * 3 + ["GFSK"] * 3
    assert errors == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_slow_reader_loses_nothing_and_memory_stays_flat(tmp_path):
    def resident_megabytes():
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1000

    count, path = 60_000, tmp_path / "frames.npz"
    np.savez(path, iq=np.ones((count, 2, 128), np.int8), modulation=["CW"] * count, snr=[0] * count)
    with start("replay", "--json", str(path)) as process:
        lines = [process.stdout.readline()]
        before = resident_megabytes()
        time.sleep(2)
        grown = resident_megabytes() - before
        lines += process.stdout.readlines()
    assert grown < 40  # the messages would take 180 MB
    assert_tiled(map(json.loads, lines), 128 * count)


def test_a_bad_file_is_one_line_and_no_output(tmp_path):
    path = tmp_path / "cut.pkl"
    path.write_bytes(WRITERS["python2"](make_cells())[:5000])
    process = start("replay", "--json", str(path))
    output, errors = process.communicate()
    assert (process.returncode, output, errors.count("\n")) == (1, "", 1)
    assert errors.startswith(f"abrnet: {path}: the dataset is cut short")


@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C"])
def test_it_ends_quietly_when_cut_off(ending):
    with start("replay", "--json") as process:
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (130 if ending == "Ctrl-C" else 141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("options", [["--json"], []])
def test_a_full_disk_is_one_line(options):
    with open("/dev/full", "w") as full, start("replay", "--min-snr=18", *options, stdout=full) as process:
        assert (process.stderr.read(), process.wait()) == ("abrnet: No space left on device\n", 1)


def test_help_imports_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *ABRNET[1:], "--help"], capture_output=True, text=True)
    assert "replay" in done.stdout
    assert "numpy" not in done.stderr
