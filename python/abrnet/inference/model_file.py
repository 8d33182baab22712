"""A model is one file: float weights, graphs for the CPU, classes, calibration and how it was made."""

from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

from abrnet.errors import FileError
from abrnet.io.tensor_file import Arrays, read_tensor_file, write_tensor_file

# From version 2, the graph that feeds the Bayesian layer may have a third output: the novelty.
KIND, FORMAT_VERSION = "model", 2
BUNDLED = {name: Path(__file__).parents[1] / "models" / f"{name}.abrnet" for name in ("radioml", "field")}


@dataclass
class Model:
    name: str
    mode: str  # "window": a label for every 128 samples; "field": find, tune and fuse
    classes: tuple[str, ...]
    architecture: dict[str, Any]
    provenance: dict[str, Any]
    front_end: dict[str, Any] = field(default_factory=dict)
    calibration: dict[str, float] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict, repr=False)

    def part(self, prefix: str) -> Arrays:
        return {k.removeprefix(f"{prefix}/"): v for k, v in self.arrays.items() if k.startswith(f"{prefix}/")}


def save_model(model: Model, path: Path) -> None:
    header = {f.name: getattr(model, f.name) for f in fields(model) if f.name != "arrays"}
    write_tensor_file(path, KIND, FORMAT_VERSION, header, model.arrays)


def load_model(name_or_path: str | PathLike[str]) -> Model:
    """Load "radioml", "field", or the model file at a path."""
    path = BUNDLED.get(str(name_or_path)) or Path(name_or_path).expanduser()
    header, arrays = read_tensor_file(path, KIND, FORMAT_VERSION)
    try:
        header["classes"] = tuple(header["classes"])
        model = Model(**header, arrays=arrays)
        needed = {"window": [], "field": ["fusion/centre"]}[model.mode]
        for name in ["posterior/mean", "posterior/spread", "graph/network", *needed]:
            model.arrays[name]
    except (KeyError, TypeError) as error:
        raise FileError(path, f"the model is incomplete ({error})") from error
    return model
