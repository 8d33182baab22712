"""scripts/install, in a home folder of its own, with a pip that stands in for the long build."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[1] / "scripts"
# BUILD is the exit status of pip, and CHECKS that of the `abrnet` which it installs.
BUILD = """
need_gnuradio() { python=$PYTHON; }
gnuradio_python() { echo "$PYTHON"; }
pip_into() {
    mkdir -p "$1/bin" "$1/share/gnuradio/grc/blocks"
    printf '#!/bin/sh\\n[ "$1" = -m ] || exec %s "$@"\\n' "$PYTHON" >"$1/bin/python"
    printf '#!/bin/sh\\necho %s; exit %s\\n' "$VERSION" "$CHECKS" >"$1/bin/abrnet"
    chmod +x "$1"/bin/*
    touch "$1/share/gnuradio/grc/blocks/$VERSION.yml"
    return "$BUILD"
}
"""


@pytest.fixture
def install(tmp_path):
    (tmp_path / "install").symlink_to(SCRIPTS / "install")
    (tmp_path / "common.sh").write_text((SCRIPTS / "common.sh").read_text() + BUILD)

    def run(*options, version="", build=0, checks=0):
        settings = {"PYTHON": sys.executable, "VERSION": version, "BUILD": str(build), "CHECKS": str(checks)}
        environment = {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]} | settings
        return subprocess.run([tmp_path / "install", *options], env=environment, capture_output=True).returncode

    return run


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and "cache" not in str(path)}


def test_an_installation_is_replaced_only_by_one_that_works(install, tmp_path):
    home = tmp_path / "home"
    assert install(version="first") == 0
    working = files_in(home)
    for fault in ({"build": 1}, {"checks": 1}):
        assert install(version="broken", **fault) != 0
        assert files_in(home) == working

    assert install(version="second") == 0
    assert subprocess.check_output([home / ".local/bin/abrnet"]) == b"second\n"
    assert {path.name for path in home.rglob("*.yml")} == {"second.yml"}
    assert install("--uninstall") == 0
    assert not [path for path in home.rglob("*") if "abrnet" in path.name]
