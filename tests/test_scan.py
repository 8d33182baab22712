"""`abrnet scan`, through GNU Radio's Soapy source and the test radio."""

import csv
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from abrnet.labels import family_of
from abrnet.survey.steps import WIDE, Sweep
from abrnet.survey.transmission import Axis, Tuning
from soapy_radio import Emitter

COMMAND = [sys.executable, "-m", "abrnet_cli", "scan"]
RATE, LOW, HIGH = 1e6, 432.55e6, 435.45e6
KINDS = [("QPSK", 20e3), ("GFSK", 15e3), ("NBFM", 10e3), ("BPSK", 12e3), ("OOK", 8e3), ("QAM16", 20e3)]
KINDS += [("CPFSK", 10e3), ("AM-DSB", 10e3), ("8PSK", 25e3), ("CW", 10e3)]


def thirty_emitters(seed):
    """For each of ten steps: one on its DC spike or its passband's edge, and two between. A third are bursty."""
    rng, emitters = np.random.default_rng(seed), []
    places = [centre + offset for centre in Sweep(LOW, HIGH).centres(RATE) for offset in (-100e3, 0, 100e3)]
    for index, (place, kind) in enumerate(zip(places, rng.permutation(30) % len(KINDS), strict=True)):
        label, symbol_rate = KINDS[kind]
        frequency = np.clip(place + rng.uniform(-25e3, 25e3) * (index % 2), LOW, HIGH)
        bursty = label not in ("NBFM", "AM-DSB", "CW") and rng.random() < 0.5
        timing = {"burst": rng.uniform(0.04, 0.08), "period": 0.23, "start": rng.uniform(0, 0.2)} if bursty else {}
        emitters.append(Emitter(label, frequency, symbol_rate, rng.uniform(16, 24), **timing))
    return emitters


def matches(rows, emitters):
    """Each emitter's row, if one has its frequency and family."""

    def fits(row, emitter):
        near = abs(row["frequency"] - emitter.frequency) < emitter.symbol_rate / 4
        return near and row["family"] == family_of(emitter.label)

    return [(e, row) for e in emitters for row in [row for row in rows if fits(row, e)][:1]]


def scan(*arguments):
    done = subprocess.run([*COMMAND, *map(str, arguments), "--json"], capture_output=True, text=True, timeout=280)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr


@given(span=st.floats(1e3, 2e7), place=st.floats(0, 1), width=st.floats(0, WIDE * 0.999))
def test_some_step_hears_any_signal_whole(span, place, width):
    sweep = Sweep(1e8, 1e8 + span)
    frequency = sweep.low + span * place
    assert any(sweep.hears(Tuning(Axis(), c, RATE), frequency - c, width * RATE) for c in sweep.centres(RATE))


def test_thirty_emitters_over_ten_steps(radio):
    emitters = thirty_emitters(0)
    radio(emitters, lag=0.06, overflow_every=1.7, speed=2)
    status, rows, said = scan(LOW, HIGH, "--sample-rate", RATE, "--sweeps", 1)
    found = matches(rows, emitters)
    assert status == 0 and "in 10 steps" in said and "the radio lost samples" in said
    assert len(found) >= 29 and len(rows) - len(found) <= 1
    shares = [(row["occupancy"], e.burst / e.period or 1) for e, row in found]
    assert np.median([abs(heard / true - 1) for heard, true in shares]) < 0.05
    assert all(heard == approx(true, rel=0.35) for heard, true in shares)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_stopping_keeps_what_was_found_at_its_true_frequency(radio, tmp_path, stop):
    radio([Emitter("QPSK", 434e6), Emitter("BPSK", 434.4e6)], crystal_ppm=50)
    files = ["--csv", tmp_path / "rows.csv", "--report", tmp_path / "page.html"]
    arguments = [*COMMAND, "433.9M", "434.1M", "--ppm", "50", "--dwell", "0.1", "--radio", "driver=rtlsdr", *files]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("found QPSK") for line in process.stderr)
        process.send_signal(stop)
        table, _ = process.communicate(timeout=120)
    assert process.returncode == 128 + stop and "QPSK" in table
    (row,) = csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines())
    assert float(row["frequency"]) == approx(434e6, abs=1e3)
    assert '"shades":' in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("driver", [False, True])
def test_with_no_driver_or_no_radio_it_says_what_to_install(request, driver):
    if driver:
        request.getfixturevalue("radio")
    status, rows, said = scan("430M", "440M")
    assert (status, rows) == (1, []) and "apt install soapysdr-module" in said and "Traceback" not in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["430", "440"], "tunes only 24 MHz to 1766 MHz"),
        (["430M", "440M", "--sample-rate", "10M"], "900.001 kS/s to 3.2 MS/s"),
        (["430M", "440M", "--gain", "70"], "0 to 49.6 dB"),
        (["430M", "440M", "--dwell", "100"], "at most 27.9 s"),
        (["440M", "430M"], "LOW must be below HIGH"),
    ],
)
def test_what_the_radio_cannot_do_is_refused(radio, arguments, cause):
    radio([])
    status, _, said = scan(*arguments)
    assert status == 1 and cause in said
