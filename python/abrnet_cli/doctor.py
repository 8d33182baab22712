"""`abrnet doctor`: check the installation, and give the fix for whatever fails."""

import argparse
import platform
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import abrnet

REINSTALL = "install gr-abrnet again"
USER_INSTALL = "run scripts/install in gr-abrnet's source folder"
# The least version of each, as in pyproject.toml.
REQUIRED = {
    "numpy": (1, 24),
    "scipy": (1, 10),
    "openvino": (2025, 1),
    "safetensors": (0, 4),
    "tqdm": (4, 64),
    "threadpoolctl": (3, 1),
    "sigmf": (1, 12),
    "pyzmq": (22, 0),
    "orjson": (3, 9),
    "plotly": (5, 18),
    "rich": (13, 0),
}
EXTRAS = {
    "hdf5": ("RadioML 2018.01A and MATLAB 7.3 files", {"h5py": (3, 7)}),
    "plot": ("figures", {"matplotlib": (3, 6)}),
    "cluster": ("a Dask cluster", {"distributed": (2024, 1)}),
    "evaluate": ("evaluating", {"scikit-learn": (1, 7)}),
    "train": ("training", {"torch": (2, 13), "onnx": (1, 17), "onnxruntime": (1, 20), "onnxscript": (0, 5)}),
}


@dataclass
class Check:
    subject: str
    run: Callable[[], str]  # says what it found, or raises
    fix: str
    essential: bool = True


class Problem(Exception):
    """What a check found to be wrong."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a line says FAIL. A note is about something that only some jobs need."


def run(args: argparse.Namespace) -> int:
    print(f"gr-abrnet {abrnet.__version__}, on Python {platform.python_version()} at {sys.executable}")
    failed = False
    for check in _checks():
        try:
            status, finding = "ok", check.run()
        except Exception as error:  # a broken installation can fail in any way
            status, finding = "FAIL" if check.essential else "note", f"{error}\n{'':21}fix: {check.fix}"
            failed |= check.essential
        print(f"{status:4}  {check.subject:14} {finding}", flush=True)
    return int(failed)


def _checks() -> Iterator[Check]:
    pip = f"{sys.executable} -m pip install"
    spec = find_spec("gnuradio")
    present = bool(spec and spec.origin)  # our own blocks alone make a namespace package, which has no origin
    # In another process, because with the wrong NumPy the import prints pages of tracebacks, or crashes.
    gnuradio = _python([sys.executable], "from gnuradio import gr; print(gr.version())") if present else None
    if gnuradio and gnuradio.returncode and "compiled using NumPy 1.x" in gnuradio.stderr:
        # So much else that the system built fails with it, that further checks would only bury the cause.
        yield Check("numpy", _numpy_too_new, f"{pip} 'numpy<2'")
        return
    yield Check("processor", _processor, "install a 64-bit system; a Raspberry Pi 3, 4, 5 or Zero 2 can run one")
    for name, least in REQUIRED.items():
        yield Check(name, partial(_version, name, least), f"{pip} '{name}>={'.'.join(map(str, least))}'")
    for extra, (job, packages) in EXTRAS.items():
        fix = f"for {job}, in the source folder: pip install '.[{extra}]', or scripts/install {extra}"
        yield Check(f"[{extra}]", partial(_versions, packages), fix, essential=False)
    yield Check("radioml model", _radioml_answer, REINSTALL)
    yield Check("field model", _field_answer, REINSTALL)
    fix = "install GNU Radio again" if present else f"for the blocks and `abrnet replay`, {USER_INSTALL}"
    yield Check("GNU Radio", partial(_gnuradio, gnuradio), fix, essential=present)
    if gnuradio and not gnuradio.returncode:
        yield Check("blocks", _flowgraph, f"{REINSTALL}, with the headers and the pybind11 of this GNU Radio")
        yield Check("GRC blocks", _grc_blocks, USER_INSTALL, essential=False)
        yield Check("GRC's Python", _grc_python, USER_INSTALL, essential=False)


def _python(command: list[str], program: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*command, "-c", program], capture_output=True, text=True, errors="replace", timeout=120)


def _numpy_too_new() -> str:
    package = metadata.distribution("numpy")
    raise Problem(f"{package.version}, in {package.locate_file('')}, is too new: this GNU Radio was built for NumPy 1")


def _processor() -> str:
    machine = platform.machine()
    if sys.maxsize < 2**32:  # 32-bit Raspberry Pi OS has a 64-bit kernel, so the name does not tell
        raise Problem(f"{machine} with a 32-bit Python, for which OpenVINO has no package")
    if machine in ("aarch64", "arm64"):
        return f"{machine}, where OpenVINO runs the int8 networks in floating point: slower, and not tested by us"
    return machine


def _version(name: str, least: tuple[int, ...]) -> str:
    try:
        version = metadata.version(name)
    except metadata.PackageNotFoundError:
        raise Problem(f"{name} is not installed") from None
    if tuple(map(int, version.split(".")[: len(least)])) < least:
        raise Problem(f"{name} {version} is too old")
    return version


def _versions(packages: dict[str, tuple[int, int]]) -> str:
    return ", ".join(f"{name} {_version(name, least)}" for name, least in packages.items())


def _expect(labels: list[str], truth: str) -> str:
    answer = Counter(labels).most_common(1)[0][0] if labels else "nothing"
    if answer != truth:
        raise Problem(f"calls a clean {truth} signal {answer}")
    return f"names a clean {truth} signal"


def _radioml_answer() -> str:
    from abrnet.synth.radioml import regenerated_dataset

    dataset = regenerated_dataset(frames_per_cell=2)
    results = abrnet.classify(dataset.windows(dataset.select("QPSK", min_snr=10)).ravel(), "radioml")
    return _expect([result["label"] for result in results], "QPSK")


def _field_answer() -> str:
    from abrnet.synth.field import example_signal

    return _expect([result["label"] for result in abrnet.classify(example_signal("QPSK", 2**16))], "QPSK")


def _gnuradio(imported: subprocess.CompletedProcess[str] | None) -> str:
    if imported is None:
        raise Problem("is not installed for this Python")
    if imported.returncode:
        raise Problem((imported.stderr.splitlines() or ["crashes as it is imported"])[-1])
    return imported.stdout.strip()


def _flowgraph() -> str:
    from gnuradio import abrnet as blocks

    from abrnet_cli.playback import play, value_reader

    source = blocks.radioml_source(classes="QPSK", min_snr=18)
    batches = play(source, blocks.classifier("radioml"), value_reader("label"))
    return "a flowgraph " + _expect([label for batch in batches for (label,) in batch], "QPSK")


def _grc_blocks() -> str:
    # How GRC makes its search path changes between versions, but grcc always begins by printing it.
    banner = subprocess.run(["grcc", "absent.grc"], capture_output=True, text=True, timeout=120).stdout
    searched = [line.strip() for line in banner.splitlines() if line.startswith("\t")]
    for folder in searched:
        for found in Path(folder).rglob("abrnet_classifier.block.yml"):
            return f"in {found.parent}"
    raise Problem(f"not in the folders that GRC searches: {', '.join(searched)}")


def _grc_python() -> str:
    """GRC runs flowgraphs with the Python that it runs on, which may not be this one."""
    companion = shutil.which("gnuradio-companion")
    if not companion:
        raise Problem("gnuradio-companion is not on the path")
    python = Path(companion).read_text().partition("\n")[0].removeprefix("#!").split()
    if _python(python, "import gnuradio.abrnet").returncode:
        raise Problem(f"{' '.join(python)} cannot import the blocks")
    return f"{' '.join(python)} imports the blocks"
