"""The packages fit together. Which may import which is in .importlinter."""

import re
from pathlib import Path

import pytest

from abrnet_cli import doctor
from abrnet_cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "python"


def test_gnuradios_own_package_is_not_hidden():
    assert not (SOURCE / "gnuradio/__init__.py").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: abrnet {command}" in capsys.readouterr().out


def test_doctor_asks_for_the_versions_that_pip_does():
    listed = re.search(r"\ndependencies = \[(.*?)\]", (ROOT / "pyproject.toml").read_text(), re.S)[1]
    least = {name: tuple(map(int, version.split("."))) for name, version in re.findall(r'"(.+)>=([\d.]+)', listed)}
    assert least == doctor.REQUIRED
