import platform
import re
import sys
from pathlib import Path

import pytest

from abrnet.inference import model_file
from abrnet_cli import doctor
from abrnet_cli.main import main


def statuses(output):
    return {line[6:20].strip(): line[:4].strip() for line in output.splitlines()[1:] if not line.startswith(" ")}


def test_a_sound_installation_passes(monkeypatch, capsys):
    monkeypatch.setenv("GRC_BLOCKS_PATH", str(Path(__file__).parents[1] / "grc"))
    assert main(["doctor"]) == 0
    found = statuses(capsys.readouterr().out)
    assert {found[subject] for subject in ("numpy", "radioml model", "field model", "blocks", "GRC blocks")} == {"ok"}


def test_each_fault_gets_its_fix(monkeypatch, tmp_path, capsys):
    cut = tmp_path / "field.abrnet"
    cut.write_bytes(model_file.BUNDLED["field"].read_bytes()[:-100])
    monkeypatch.setitem(model_file.BUNDLED, "field", cut)
    monkeypatch.setitem(doctor.REQUIRED, "numpy", (9, 0))
    monkeypatch.setitem(doctor.EXTRAS["train"][1], "torch", (9, 0))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["doctor"]) == 1
    output = capsys.readouterr().out
    found = statuses(output)
    subjects = ("numpy", "field model", "radioml model", "GRC's Python", "[train]")
    assert [found[subject] for subject in subjects] == ["FAIL", "FAIL", "ok", "note", "note"]
    for fix in ("pip install 'numpy>=9.0'", "install gr-abrnet again", "run scripts/install", "pip install '.[train]'"):
        assert fix in output


def test_a_numpy_too_new_for_gnu_radio_is_the_one_finding(monkeypatch, tmp_path, capfd):
    (tmp_path / "gnuradio").mkdir()
    (tmp_path / "gnuradio/__init__.py").write_text(
        "import sys\n"
        "print('A module that was compiled using NumPy 1.x cannot be run in', file=sys.stderr)\n"
        "raise ImportError('initialization failed')\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert main(["doctor"]) == 1
    output, errors = capfd.readouterr()
    assert (statuses(output), errors) == ({"numpy": "FAIL"}, "")
    assert "pip install 'numpy<2'" in output


def test_arm_is_told_what_runs(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert "floating point" in doctor._processor()
    monkeypatch.setattr(sys, "maxsize", 2**31 - 1)
    with pytest.raises(doctor.Problem, match="32-bit"):
        doctor._processor()


def test_the_least_versions_are_those_that_pip_asks_for():
    declared = re.findall(r'"([\w-]+)>=(\d+)\.(\d+)', (Path(__file__).parents[1] / "pyproject.toml").read_text())
    least = {name: (int(major), int(minor)) for name, major, minor in declared}
    for packages in (doctor.REQUIRED, *(packages for _, packages in doctor.EXTRAS.values())):
        assert packages == {name: least[name] for name in packages}
