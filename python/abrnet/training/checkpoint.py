"""Training state on disk: safetensors, replaced atomically, never a pickle."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from abrnet.errors import FileError
from abrnet.io.tensor_file import Arrays, read_tensor_file, write_tensor_file
from abrnet.nn.network import Architecture
from abrnet.training.schedule import AUGMENTATION, Schedule

KIND, FORMAT_VERSION = "checkpoint", 2
ADVICE = "give the options that it was begun with, or delete it to start afresh"

State = dict[str, dict[str, Tensor]]


def save_checkpoint(path: Path, run: dict[str, Any], progress: dict[str, Any], state: State) -> None:
    arrays = {f"{part}/{name}": t.cpu().numpy() for part, tensors in state.items() for name, t in tensors.items()}
    write_tensor_file(path, KIND, FORMAT_VERSION, {"run": run, "progress": progress}, arrays)


def _read(path: Path) -> tuple[dict[str, Any], Arrays]:
    header, arrays = read_tensor_file(path, KIND, FORMAT_VERSION)
    schedule = header.setdefault("run", {}).get("schedule", {})
    if "halve_every" in schedule:  # version 1
        schedule |= {"step_every": schedule.pop("halve_every"), "step_factor": 0.5}
        if header["run"].get("augmentation"):
            header["run"]["augmentation"] = AUGMENTATION  # its remaining epochs are varied in today's way
    for role in ("architecture", "teacher"):
        if shape := header["run"].get(role):  # a field that is newer than the file has its default
            header["run"][role] = asdict(Architecture(**shape))
    return header, arrays


def as_begun(schedule: Schedule, path: Path) -> Schedule:
    """A run ends with the steps and warm-up that it began with. No option sets these, and releases differ in them."""
    stored = _read(path)[0]["run"].get("schedule", {})
    kept = stored.keys() & {"step_every", "step_factor", "kl_warmup_epochs"}
    return replace(schedule, **{name: stored[name] for name in kept})


def shaped_as_begun(architecture: Architecture, path: Path) -> Architecture:
    """It also keeps the sizes of its layers, for the same reason, unless the options ask for another backbone."""
    begun = Architecture(**_read(path)[0]["run"].get("architecture") or asdict(architecture))
    chosen = {name: getattr(architecture, name) for name in ("classes", "align", "attention", "bayesian")}
    is_same_kind = begun.pooled == architecture.pooled and (not begun.pooled or begun.filters == architecture.filters)
    return replace(begun, **chosen) if is_same_kind else architecture


def load_checkpoint(path: Path, run: dict[str, Any]) -> tuple[dict[str, Any], State]:
    """Return the progress and state, if `run` describes the same training that wrote them."""
    header, arrays = _read(path)
    stored = header["run"]
    differing = [key for key, value in json.loads(json.dumps(run)).items() if stored.get(key) != value]
    if differing:
        raise FileError(path, f"it is of a run that differs in {' and '.join(differing)}; {ADVICE}")
    state: State = {}
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        state.setdefault(part, {})[name] = torch.tensor(array)
    return header["progress"], state
