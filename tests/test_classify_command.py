import json
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
import sigmf
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from abrnet.presentation import label_colour
from abrnet.synth.busy_band import EMITTERS, SAMPLE_RATE, busy_band
from abrnet.synth.field import example_signal
from abrnet_cli.main import main
from annotating import spans, valid
from recording_files import SIGMF_TYPES, kiwi, put, rf64, sigmf_pair, stored, wav
from scenes import noise, qpsk

COMMAND = [sys.executable, "-m", "abrnet_cli", "classify"]
RATE, COUNT = 250_000, 1 << 16


def transmission(label, offset=0.1, count=COUNT):
    samples = example_signal(label, count, offset=offset)
    return 0.9 * samples / np.abs(samples).max()


@pytest.fixture
def classify(capsys):
    def run(*arguments, status=0):
        assert main(["classify", *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return [json.loads(line) for line in printed.out.splitlines()] if "--json" in arguments else printed

    return run


def test_one_signal_in_every_format_gives_one_answer(tmp_path, classify):
    samples = transmission("QPSK")
    paths = [sigmf_pair(tmp_path / datatype, samples, datatype, sample_rate=RATE) for datatype in SIGMF_TYPES]
    paths.append(tmp_path / "packed.sigmf")
    sigmf.fromfile(paths[0]).archive(paths[-1])
    for datatype in ("cu8", "ci16", "ci24", "cf32"):
        paths.append(put(tmp_path / f"{datatype}.wav", wav(samples, datatype, RATE)))
    paths += [put(tmp_path / "rf64.wav", rf64(samples, RATE)), put(tmp_path / "kiwi.wav", kiwi(samples, RATE))]
    for suffix in ("cf32", "cs16", "cs8", "cu8"):
        paths.append(put(tmp_path / f"g001_433M_250k.{suffix}", stored(samples, suffix.replace("s", "i"))))

    results = classify("--json", "--jobs", 1, *paths)
    for path in paths:
        own = [result for result in results if result["recording"] == str(path)]
        assert sum(result["sample_count"] for result in own) == COUNT, path
        assert {result["label"] for result in own} == {"QPSK"}, path
        assert [result["offset"] for result in own] == pytest.approx([0.1 * RATE] * len(own), abs=0.005 * RATE), path


def test_captures_bring_their_frequency_and_time(tmp_path, classify):
    captures = [
        {"core:sample_start": 0, "core:frequency": 100e6, "core:datetime": "2020-01-01T00:00:00.25Z"},
        {"core:sample_start": 40_000, "core:frequency": 200e6},
    ]
    results = classify("--json", sigmf_pair(tmp_path / "a", transmission("BPSK"), captures=captures, sample_rate=RATE))
    by_start = {result["sample_start"]: result for result in results}
    assert by_start[0]["rx_time"] == [1_577_836_800, 0.25]
    assert by_start[0]["frequency"] == pytest.approx(100.025e6, abs=2e3)
    assert by_start[40_000]["frequency"] == pytest.approx(200.025e6, abs=2e3)
    assert sum(result["sample_count"] for result in results) == COUNT


def test_table_annotations_and_picture_agree(tmp_path, classify):
    samples = np.concatenate([transmission("BPSK", -0.2, 2 * COUNT), transmission("GFSK", 0.2, 2 * COUNT)])
    path = sigmf_pair(tmp_path / "cost $1 or $2", samples, sample_rate=RATE)
    for _ in range(2):
        heading, _, *rows = classify(path, "--annotate", "--plot", tmp_path / "a.png").out.splitlines()
    assert heading.endswith("cf32_le, 262,144 samples, 250 kS/s, centred on 433 MHz")
    first, last = rows[0].split(), rows[-1].split()
    assert (first[0], first[2], last[1], last[2]) == ("0.0000", "BPSK", "1.0486", "GFSK")
    assert len(rows) <= 3  # one report may straddle the change

    sigmf.validate.main((str(path),))
    annotations = json.loads(path.read_text())["annotations"]
    assert [annotation["core:label"] for annotation in annotations] == [row.split()[2] for row in rows]
    assert annotations[0]["core:freq_lower_edge"] < 432.95e6 < annotations[0]["core:freq_upper_edge"] < 433e6

    picture = imread(tmp_path / "a.png")[..., :3]
    bpsk, gfsk = (np.argwhere(np.abs(picture - to_rgb(label_colour(x))).max(2) < 0.01) for x in ("BPSK", "GFSK"))
    below, right = np.median(bpsk, 0) - np.median(gfsk, 0)
    assert below > 100
    assert right < -100


def test_every_transmission_of_a_busy_band_has_one_row_and_one_annotation(tmp_path, classify):
    path = sigmf_pair(tmp_path / "a", busy_band(1), sample_rate=SAMPLE_RATE)
    rows = [row.split() for row in classify(path, "--annotate").out.splitlines()[2:]]
    sent = sorted((emitter.start, emitter.label) for emitter in EMITTERS if emitter.start < 1)
    assert sorted((round(float(row[0]), 2), row[2]) for row in rows) == sent
    assert sorted((round(start / SAMPLE_RATE, 2), label) for label, start, _ in spans(valid(path))) == sent


def test_the_plot_shows_the_detectors_floor_threshold_and_boxes(tmp_path, classify, monkeypatch):
    figures = []
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, *_, **__: figures.append(figure))
    samples = 0.01 * (noise(2 * COUNT) + qpsk(2 * COUNT, 20, 0.2, 20))
    classify(sigmf_pair(tmp_path / "a", samples, sample_rate=RATE), "--plot", tmp_path / "a.png", "--show-detector")
    spectrogram, side = figures[0].axes
    lines = {line.get_label(): line.get_data() for line in side.lines}
    assert np.median(lines["noise floor"][0]) == pytest.approx(-40, abs=0.5)
    assert np.all(lines["threshold"][0] > lines["noise floor"][0])
    levels, frequencies = lines["mean level"]
    assert frequencies[levels > lines["threshold"][0]].mean() == pytest.approx(0.2 * RATE, abs=1e3)
    [followed] = spectrogram.collections[0].get_paths()
    assert followed.get_extents().contains(COUNT / RATE, 0.2 * RATE)


def test_clipping_gets_one_warning_with_the_cure(tmp_path, classify, caplog):
    samples = transmission("GFSK", count=4 * COUNT)
    classify(put(tmp_path / "fine.cu8", stored(samples, "cu8")))
    assert not caplog.messages
    overdriven = np.clip(4 * samples.view(np.float32), -0.99, 0.99).view(np.complex64)
    classify(put(tmp_path / "loud.cf32", overdriven.tobytes()), "--json")
    [warning] = caplog.messages
    assert warning.endswith("of the samples clip. Lower its gain")


def test_offset_picks_the_weaker_signal(tmp_path, classify):
    path = put(tmp_path / "two.bin", stored(transmission("QPSK", 0.25) + transmission("GFSK", -0.25) / 3, "cf32"))
    options = path, "--json", "--format", "cf32", "--sample-rate", "250k"
    assert {result["label"] for result in classify(*options, "--max-signals", 1)} == {"QPSK"}
    assert {result["label"] for result in classify(*options, "--offset", "-62.5k")} == {"GFSK"}
    assert {(r["rank"], r["label"]) for r in classify(*options)} == {(0, "QPSK"), (1, "GFSK")}


def test_standard_input_gives_what_a_file_gives(tmp_path, classify):
    data = stored(transmission("BPSK"), "cu8")
    done = subprocess.run([*COMMAND, "-", "--format", "cu8", "--json"], input=data, capture_output=True, check=True)
    assert list(map(json.loads, done.stdout.splitlines())) == classify(put(tmp_path / "a.cu8", data), "--json")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
def test_any_ending_keeps_the_annotations_of_a_live_stream(tmp_path, ending):
    command = [*COMMAND, "-", "--format", "cu8", "--json", "--annotate-to", tmp_path / "live.sigmf-meta"]
    data, pipe = stored(transmission("BPSK", count=4 * COUNT), "cu8"), subprocess.PIPE
    # As nohup does, a test runner may pass on a SIGHUP that is ignored.
    heed = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=pipe, preexec_fn=heed) as process:
        process.stdin.write(data)
        assert json.loads(process.stdout.readline())["label"] == "BPSK"
        if ending == signal.SIGPIPE:
            process.stdout.close()
            with suppress(BrokenPipeError):
                while True:
                    process.stdin.write(data)
        else:
            process.send_signal(ending)
        assert (process.wait(60), process.stderr.read()) == (128 + ending, b"")
    assert json.loads((tmp_path / "live.sigmf-meta").read_text())["annotations"][0]["core:label"] == "BPSK"


def test_the_metadata_that_it_made_follows_corrected_options(tmp_path, classify):
    path = put(tmp_path / "a.bin", stored(transmission("QPSK"), "ci8"))
    classify(path, "--annotate", "--format", "cs16", "--sample-rate", "2M", "--center-freq", "100M", "--salvage")
    classify(path, "--annotate", "--format", "cs8", "--sample-rate", "1M", "--center-freq", "144M")
    saved = valid(tmp_path / "a.sigmf-meta")
    [annotation] = saved["annotations"]
    assert (saved["global"]["core:datatype"], annotation["core:label"]) == ("ci8", "QPSK")
    assert (saved["global"]["core:sample_rate"], saved["captures"][0]["core:frequency"]) == (1e6, 144e6)
    assert annotation["core:freq_lower_edge"] < 144.1e6 < annotation["core:freq_upper_edge"] < 144.2e6


def test_the_metadata_of_another_stays_and_the_contradiction_is_said(tmp_path, classify, caplog):
    before = valid(path := sigmf_pair(tmp_path / "a", transmission("QPSK"), sample_rate=RATE))
    classify(path, "--annotate", "--sample-rate", "1M", "--center-freq", "144M")
    after = valid(path)
    assert (after["global"]["core:sample_rate"], after["captures"]) == (RATE, before["captures"])
    assert after["annotations"][0]["core:freq_lower_edge"] < 433.025e6 < after["annotations"][0]["core:freq_upper_edge"]
    assert "core:sample_rate is 250000, but 1000000 was used" in caplog.messages[0]
    assert "core:frequency is 433000000, but 144000000 was used" in caplog.messages[1]


def test_it_says_how_viewers_can_open_a_raw_recording(tmp_path, classify, caplog):
    path = put(tmp_path / "it's_433M_250k.cu8", stored(transmission("QPSK"), "cu8"))
    classify(path, "--annotate")
    [advice] = caplog.messages
    subprocess.run(advice.split("make one with: ")[1], shell=True, check=True)
    assert path.with_suffix(".sigmf-data").read_bytes() == path.read_bytes()
    classify(path, "--annotate")
    assert caplog.messages == [advice]


def test_a_wav_is_exported_for_viewers_whole_or_in_part(tmp_path, classify, caplog):
    samples = np.concatenate([transmission("BPSK", -0.2), transmission("GFSK", 0.2)])
    path, copy = put(tmp_path / "a.wav", wav(samples, "ci24", RATE)), tmp_path / "copy.sigmf-meta"
    classify(path, "--annotate")
    assert "--export" in caplog.text
    classify(path, "--export", copy, "--start", 0.3)
    np.testing.assert_allclose(sigmf.fromfile(copy).read_samples(), samples[75_000:], atol=1e-6)
    [(label, start, count)] = spans(valid(copy))
    assert (label, start, count) == ("GFSK", pytest.approx(0, abs=500), pytest.approx(2 * COUNT - 75_000, abs=500))
    classify(path, "--export", copy, status=1)
    assert "exists already" in caplog.messages[-1]


def test_a_picture_replaces_only_a_picture_unless_forced(tmp_path, classify, caplog):
    path = put(tmp_path / "a.cu8", stored(transmission("BPSK"), "cu8"))
    precious = put(tmp_path / "precious.png", path.read_bytes())
    classify(path, "--plot", precious, status=1)
    assert (precious.read_bytes(), "--force" in caplog.text) == (path.read_bytes(), True)
    classify(path, "--plot", precious, "--force")
    assert precious.read_bytes().startswith(b"\x89PNG")


def test_names_never_reach_the_terminal_as_escapes(tmp_path):
    name = "a\x1b]0;title\x07\x9b2J"
    good, empty = put(tmp_path / f"{name}.cu8", stored(transmission("BPSK"), "cu8")), put(tmp_path / f"{name}.cs8", b"")
    for options in ([good, empty, "--jobs", "1", "--annotate"], [good, "--model", name], [good, f"--{name}"]):
        done = subprocess.run([*COMMAND, *options], capture_output=True, text=True)
        assert "title" in done.stderr
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_jobs_change_nothing(tmp_path, classify, caplog):
    paths = [put(tmp_path / f"{x}_433M_250k.cu8", stored(transmission(x), "cu8")) for x in ("BPSK", "GFSK")]
    paths.insert(1, put(tmp_path / "bad.wav", b"RIFF"))
    alone, together = (classify(*paths, "--annotate", "--jobs", jobs, status=1).out for jobs in (1, 2))
    assert (alone, caplog.messages[:2]) == (together, caplog.messages[2:])
    assert alone.index(" BPSK ") < alone.index(" GFSK ")


def test_a_closed_pipe_and_a_full_disk_end_without_a_traceback(tmp_path):
    command = [*COMMAND, put(tmp_path / "a.cu8", stored(transmission("BPSK"), "cu8")), "--model", "radioml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "abrnet: No space left on device\n")


def test_a_bad_file_is_named_and_the_rest_are_done(tmp_path, classify, caplog):
    good = put(tmp_path / "good.cu8", stored(transmission("BPSK"), "cu8"))
    results = classify(put(tmp_path / "bad.wav", b"RIFF"), good, "--json", "--jobs", 1, status=1)
    assert {result["recording"] for result in results} == {str(good)}
    [message] = caplog.messages
    assert "bad.wav: is not a WAV file" in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--plot", "a.docx"], "must end in"),
        (["--plot", "absent/a.png"], "cannot be written"),
        (["--show-detector"], "give --plot"),
        (["--annotate-to", "a.cu8"], ".sigmf-meta"),
        (["--annotate-to", "absent/a.sigmf-meta"], "folder is missing"),
        (["--format", "s16"], "not a sample format"),
        (["--offset", "20k"], "no sample rate"),
        (["--report-interval", "1"], "--sample-rate"),
        (["--sample-rate", "-1"], "sample_rate"),
        (["--model", "radioml"], "100 samples are too few"),
    ],
)
def test_mistakes_leave_no_output(tmp_path, monkeypatch, classify, caplog, options, cause):
    monkeypatch.chdir(tmp_path)
    path = put(tmp_path / "a.cu8", stored(transmission("BPSK")[:100], "cu8"))
    printed = classify(path, *options, status=1)
    assert cause in printed.err + caplog.text
    assert printed.out == ""
    assert list(tmp_path.iterdir()) == [path]


def test_real_recordings_are_described_to_their_last_sample(test_data, classify):
    counts = {"20171127T104156Z_77500_DF0KL_iq.wav": 351_744, "0x0.sigmf-meta": 1700, "fm_2Msps.iq": 1_000_000}
    for name, count in counts.items():
        results = classify(test_data / "formats" / name, "--json")
        assert sum(result["sample_count"] for result in results if result["rank"] == 0) == count
