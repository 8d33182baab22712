"""Training state on disk: safetensors, replaced atomically, never a pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from abrnet.errors import FileError
from abrnet.io.tensor_file import read_tensor_file, write_tensor_file

KIND, FORMAT_VERSION = "checkpoint", 1

State = dict[str, dict[str, Tensor]]


def save_checkpoint(path: Path, run: dict[str, Any], progress: dict[str, Any], state: State) -> None:
    arrays = {f"{part}/{name}": t.cpu().numpy() for part, tensors in state.items() for name, t in tensors.items()}
    write_tensor_file(path, KIND, FORMAT_VERSION, {"run": run, "progress": progress}, arrays)


def load_checkpoint(path: Path, run: dict[str, Any]) -> tuple[dict[str, Any], State]:
    """Return the progress and state, if `run` describes the same training that wrote them."""
    header, arrays = read_tensor_file(path, KIND, FORMAT_VERSION)
    stored = header.get("run", {})
    differing = [key for key, value in json.loads(json.dumps(run)).items() if stored.get(key) != value]
    if differing:
        raise FileError(path, f"it is of a run that differs in {' and '.join(differing)}; delete it to start afresh")
    state: State = {}
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        state.setdefault(part, {})[name] = torch.tensor(array)
    return header["progress"], state
