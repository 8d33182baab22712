"""Train a fusion network, calibrate it, and move it into a model file's arrays and out again."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from abrnet.inference.engines import Engine
from abrnet.inference.fusion import pooled_windows
from abrnet.inference.model_file import Model
from abrnet.io.tensor_file import Arrays
from abrnet.labels import VERDICTS
from abrnet.nn.bayesian import RESIDUAL_SCALE
from abrnet.nn.fusion import Fusion
from abrnet.nn.novelty import Novelty
from abrnet.training.export import SPREAD_BESIDE_NOVELTY
from abrnet.training.loop import Examples, fit, predict, training_device
from abrnet.training.packing import packed_posterior, packed_weights
from abrnet.training.schedule import Schedule

MOST_WATCHED = 2048  # held-out rows that are scored after each epoch
MOST_FITTED = 50_000  # rows to which a mean and a covariance are fitted


def fusion_rows(network: Engine, examples: Arrays) -> Examples:
    """What a fusion network is given for each example, and the right answers."""
    base, features = network(examples["windows"].astype(np.float32))
    pooled = pooled_windows(base, features, examples["counts"].ravel().tolist()).reshape(len(examples["targets"]), -1)
    rows = torch.cat([torch.from_numpy(pooled).half(), torch.from_numpy(examples["features"])], 1)
    return rows, torch.from_numpy(examples["targets"])


def concatenated(*parts: Examples) -> Examples:
    return torch.cat([rows for rows, _ in parts]), torch.cat([targets for _, targets in parts])


def columns(examples: Examples, taken: slice | Tensor) -> Examples:
    return examples[0][:, taken], examples[1]


def fresh_fusion(training: Examples, outputs: int, widths: tuple[int, int, int], seed: int) -> Fusion:
    torch.manual_seed(seed)
    fusion = Fusion(training[0].shape[1], outputs, widths)
    fusion.standardise_to(training[0][:MOST_FITTED].cpu())
    return fusion


def fit_fusion(
    fusion: Fusion, training: Examples, held_out: Examples, schedule: Schedule, data: dict[str, Any]
) -> tuple[float, dict[str, Any]]:
    """Returns the temperature that calibrates it on the held-out rows, and the record of how it was made."""
    device = training_device()
    resident, watched = (training[0].to(device), training[1].to(device)), slice(MOST_WATCHED)
    run = data | {"examples": len(training[1])}
    made = fit(fusion, lambda _: resident, (held_out[0][watched], held_out[1][watched]), schedule, run=run)
    logits = predict(fusion.to(device), held_out[0]).clamp(min=1e-30).log()
    fusion.cpu()
    best = minimize_scalar(lambda t: functional.cross_entropy(logits / t, held_out[1]).item(), bounds=(0.5, 4))
    accuracy = (logits.argmax(1) == held_out[1]).float().mean().item()
    return float(best.x), made | {"validation_accuracy": accuracy, "validation_loss": float(best.fun)}


@torch.no_grad()
def fitted_novelty(fusion: Fusion, training: Examples, held_out: Examples) -> Novelty:
    """What is familiar is the classes and noise, not the strangers that taught `unknown`."""
    unknown = fusion.head.base.out_features - len(VERDICTS)

    def features(rows: Tensor, targets: Tensor) -> Tensor:
        return fusion.embed(rows[:MOST_FITTED].cpu()[targets[:MOST_FITTED] != unknown])

    return Novelty.fitted(features(*training), features(*held_out))


def with_stage(model: Model, prefix: str, fusion: Fusion, temperature: float, novelty: Novelty) -> Model:
    """Each weight is held once: the matrices in 16 bits, and the Bayesian layer only as the posterior."""
    weights = packed_weights("fusion", fusion) | packed_weights("novelty", novelty)
    arrays = {k: v.astype(np.float16) if v.ndim == 2 else v for k, v in weights.items() if "head.residual" not in k}
    arrays |= {name: values / np.float32(temperature) for name, values in packed_posterior(fusion.head).items()}
    arrays["posterior/spread"] *= SPREAD_BESIDE_NOVELTY
    replaced = tuple(prefix + part for part in ("fusion/", "novelty/", "graph/fusion"))
    kept = {name: values for name, values in model.arrays.items() if not name.startswith(replaced)}
    calibration = model.calibration | {f"{prefix}temperature": temperature}
    return replace(model, arrays=kept | {prefix + k: v for k, v in arrays.items()}, calibration=calibration)


def restore_fusion(stage: Model, added_classes: int = 0) -> Fusion:
    """Outputs for added classes follow the model's own. They begin as copies of `unknown`, which is what they were."""
    state = {name: torch.tensor(array).float() for name, array in stage.part("fusion").items()}
    mean, spread = (torch.tensor(stage.arrays[f"posterior/{name}"]) for name in ("mean", "spread"))
    scale = stage.calibration["temperature"] / RESIDUAL_SCALE
    spread = spread * scale / (SPREAD_BESIDE_NOVELTY if stage.part("novelty") else 1)
    unknown = len(stage.classes)
    outputs = [*range(unknown), *[unknown] * added_classes, *range(unknown, mean.shape[1])]
    for name in ("head.base.weight", "head.base.bias"):
        state[name] = state[name][outputs]
    state["head.residual.mean"] = mean[:, outputs] * scale
    state["head.residual.raw_spread"] = spread[:, outputs].expm1().log()
    first, features, hidden = (len(state[f"{layer}.bias"]) for layer in ("layers.1", "layers.4", "head.branch.0"))
    fusion = Fusion(len(state["centre"]), len(outputs), (first, features, hidden))
    fusion.load_state_dict(state)
    return fusion.eval()
