"""Train a field model: ABRNet on single windows, then the fusion network on whole reports, then its calibration."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from abrnet.dsp.oscillator import phasor
from abrnet.dsp.tuner import FrontEnd
from abrnet.inference.engines import Engine
from abrnet.inference.field_model import VERDICTS, fusion_input
from abrnet.inference.model_file import Model
from abrnet.inference.torch_engine import TorchEngine
from abrnet.labels import FIELD_CLASSES
from abrnet.nn.fusion import DeployedFusion, Fusion
from abrnet.nn.network import Architecture, as_input
from abrnet.synth.field import RECIPE
from abrnet.synth.field_examples import FieldExamples, generate_examples
from abrnet.training.export import export_network, packed, to_onnx
from abrnet.training.loop import Examples, fit, predict, training_device
from abrnet.training.packing import packed_posterior
from abrnet.training.schedule import Schedule
from abrnet.training.window_training import Source, train

WINDOWS_AN_EPOCH = 2  # of each example
LEAST_CONFIDENCE = 0.5  # a class is named only if it is more likely right than wrong
WINDOW_STREAM, FUSION_STREAM, CALIBRATION_STREAM = 1, 2, 3


def output_indices(labels: NDArray[np.str_], classes: Sequence[str]) -> Tensor:
    index = {name: place for place, name in enumerate((*classes, *VERDICTS))}
    return torch.tensor([index.get(label, len(classes)) for label in labels])  # a class that it lacks is unknown to it


def _random_windows(examples: FieldExamples, targets: Tensor, seed: tuple[int, ...]) -> Examples:
    """Some windows of each example, turned to a random phase, and half of them mirrored."""
    rng = np.random.default_rng(seed)
    chosen = np.arange(len(targets)).repeat(WINDOWS_AN_EPOCH)
    counts = examples.window_counts
    rows = (np.cumsum(counts) - counts)[chosen] + rng.integers(counts[chosen])
    windows = examples.windows[rows].astype(np.float32).view(np.complex64)
    windows *= phasor(rng.uniform(0, 2 * np.pi, (len(rows), 1)))
    windows.imag *= rng.choice(np.array([-1, 1], np.float32), (len(rows), 1))
    return as_input(windows), targets[chosen]


def train_window_network(
    examples: FieldExamples, validation: FieldExamples, schedule: Schedule, name: str, checkpoint: Path | None
) -> Model:
    """A field model that still lacks its fusion network."""
    targets = output_indices(examples.labels, FIELD_CLASSES)
    source = Source(
        FIELD_CLASSES,
        lambda epoch: _random_windows(examples, targets, (schedule.seed, epoch)),
        _random_windows(validation, output_indices(validation.labels, FIELD_CLASSES), (schedule.seed,)),
        {"data": RECIPE, "examples": len(targets)},
    )
    network, provenance = train(source, Architecture(len(FIELD_CLASSES) + len(VERDICTS)), schedule, checkpoint)
    model = export_network(network, name, FIELD_CLASSES, source.validation[0], provenance, "field")
    return replace(model, front_end=asdict(FrontEnd()))


def fusion_rows(network: Engine, examples: FieldExamples, classes: Sequence[str]) -> Examples:
    """What the fusion network is given for each example, and the right answers."""
    ends, rows = np.concatenate([[0], np.cumsum(examples.window_counts)]), []
    for first in range(0, len(examples.labels), 256):
        last = min(first + 256, len(examples.labels))
        base, features = network(examples.windows[ends[first] : ends[last]].astype(np.float32))
        rows.append(fusion_input(base, features, examples.window_counts[first:last], examples.facts[first:last]))
    return torch.from_numpy(np.concatenate(rows)), output_indices(examples.labels, classes)


def concatenated(*parts: Examples) -> Examples:
    return torch.cat([rows for rows, _ in parts]), torch.cat([targets for _, targets in parts])


def _temperature(fusion: Fusion, held_out: Examples) -> float:
    logits = predict(fusion, held_out[0]).clamp(min=1e-30).log()
    return float(minimize_scalar(lambda t: functional.cross_entropy(logits / t, held_out[1]).item(), bounds=(0.5, 4)).x)


def with_fusion(
    model: Model, fusion: Fusion, training: Examples, held_out: Examples, schedule: Schedule, data: dict[str, Any]
) -> Model:
    """Train `fusion`, calibrate its reports on the held-out rows, and put it in the model."""
    resident = training[0].to(training_device()), training[1]
    made = fit(fusion, lambda _: resident, held_out, schedule, run=data | {"examples": len(training[1])})
    temperature = _temperature(fusion, held_out)
    graph = to_onnx(DeployedFusion(fusion, temperature), held_out[0][:8])
    posterior = {name: values / np.float32(temperature) for name, values in packed_posterior(fusion.head).items()}
    return replace(
        model,
        arrays=model.arrays | packed("fusion", fusion, graph) | posterior,
        calibration={"temperature": temperature, "least_confidence": LEAST_CONFIDENCE},
        provenance=model.provenance | {"fusion": made},
    )


def fusion_schedule(seed: int) -> Schedule:
    return Schedule(30, 512, 2e-3, 0.1, 5, seed=seed)


def train_field(scenes: int, schedule: Schedule, name: str, checkpoint: Path | None = None) -> Model:
    """ABRNet learns from `scenes` generated scenes, and the fusion network from those and as many more."""

    def generated(count: int, stream: int) -> FieldExamples:
        return generate_examples(count, (schedule.seed, stream), FrontEnd())

    examples, held_out = generated(scenes, WINDOW_STREAM), generated(scenes // 20 + 1, CALIBRATION_STREAM)
    model = train_window_network(examples, held_out, schedule, name, checkpoint)
    network = TorchEngine(model, str(training_device()))
    training = fusion_rows(network, examples, model.classes)
    del examples  # its windows are most of the memory, and the next scenes need as much
    training = concatenated(training, fusion_rows(network, generated(scenes, FUSION_STREAM), model.classes))
    torch.manual_seed(schedule.seed)
    fusion = Fusion(training[0].shape[1], len(FIELD_CLASSES) + len(VERDICTS))
    fusion.standardise_to(training[0])
    calibration = fusion_rows(network, held_out, model.classes)
    return with_fusion(model, fusion, training, calibration, fusion_schedule(schedule.seed), {"data": RECIPE})
