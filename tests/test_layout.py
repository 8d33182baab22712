"""Imports point one way: command line, blocks, library."""

import ast
import re
from pathlib import Path

import pytest

from abrnet_cli import doctor
from abrnet_cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "python"


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


@pytest.mark.parametrize(
    ("package", "allowed_in"),
    [
        ("gnuradio", ("gnuradio/", "abrnet_cli/")),
        ("pmt", ("gnuradio/", "abrnet_cli/")),
        ("abrnet_cli", ("abrnet_cli/",)),
        ("torch", ("abrnet/nn/",)),
    ],
)
def test_only_some_packages_may_import(package, allowed_in):
    importers = [p.relative_to(SOURCE).as_posix() for p in SOURCE.rglob("*.py") if package in imported_packages(p)]
    assert importers
    assert [path for path in importers if not path.startswith(allowed_in)] == []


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
