"""Nothing reports usage, though OpenVINO and ONNX Runtime both would by default."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """
import abrnet, numpy
from abrnet_cli.main import main

assert main("generate --frames-per-cell 5".split()) == 0
assert main("train regenerated.npz --epochs 1".split()) == 0
assert main("evaluate regenerated.npz --model model.abrnet".split()) == 0
assert abrnet.classify(numpy.ones(1280, "c8"), "radioml")
"""


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, to see native code's sockets too")
def test_generating_training_exporting_and_classifying_open_no_socket_and_leave_no_identifier(tmp_path):
    home, work, trace = tmp_path / "home", tmp_path / "work", tmp_path / "trace"
    home.mkdir()
    work.mkdir()
    # A bare environment, since the runtimes keep quiet where they see a CI variable.
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HOME": str(home), "TMPDIR": str(home)}
    strace = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", "trace=connect,sendto,sendmsg,sendmmsg,bind"]
    subprocess.run([*strace, sys.executable, "-c", PROGRAM], cwd=work, env=environment, check=True)
    assert "exited with 0" in trace.read_text()
    assert "AF_INET" not in trace.read_text()
    assert [path for path in home.rglob("*") if path.is_file()] == []
    assert sorted(path.name for path in work.iterdir()) == ["model.abrnet", "regenerated.npz"]
