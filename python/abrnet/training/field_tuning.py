"""Teach a field model users' own signals. ABRNet stays as it is; the fusion network learns and is recalibrated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from abrnet.dsp.tuner import FrontEnd
from abrnet.errors import FileError
from abrnet.inference.engines import network_engine
from abrnet.inference.field_model import VERDICTS
from abrnet.inference.model_file import Model
from abrnet.io.labelled import Excerpt
from abrnet.nn.fusion import Fusion
from abrnet.synth.field_examples import FieldExamples, generate_examples
from abrnet.synth.variations import variations
from abrnet.training.field_training import concatenated, fusion_rows, with_fusion
from abrnet.training.loop import Examples, predict
from abrnet.training.schedule import Schedule

REHEARSAL_STREAM = 4
HELD_OUT_SHARE = 0.25


@dataclass
class LabelScore:
    label: str
    training_recordings: int
    held_out_recordings: int
    accuracy: float


def restore_fusion(model: Model, added_classes: int = 0) -> Fusion:
    """Outputs for added classes follow the model's own. They begin as copies of `unknown`, which is what they were."""
    state = {name: torch.tensor(array) for name, array in model.part("fusion").items()}
    unknown = len(model.classes)
    outputs = [*range(unknown), *[unknown] * added_classes, *range(unknown, len(state["head.base.bias"]))]
    for name in ("head.base.weight", "head.base.bias"):
        state[name] = state[name][outputs]
    for name in ("head.residual.mean", "head.residual.raw_spread"):
        state[name] = state[name][:, outputs]
    first, features, hidden = (len(state[f"{layer}.bias"]) for layer in ("layers.1", "layers.4", "head.branch.0"))
    fusion = Fusion(len(state["centre"]), len(outputs), (first, features, hidden))
    fusion.load_state_dict(state)
    return fusion.eval()


def _by_label(excerpts: Sequence[Excerpt], known: Sequence[str]) -> dict[str, list[Excerpt]]:
    """A folder named qpsk holds QPSK, not a new class."""
    spelling = {name.casefold(): name for name in known}
    grouped: dict[str, list[Excerpt]] = {}
    for excerpt in excerpts:
        label = spelling.setdefault(excerpt.label.casefold(), excerpt.label)
        grouped.setdefault(label, []).append(replace(excerpt, label=label))
    return grouped


def _held_out_recordings(grouped: dict[str, list[Excerpt]], rng: np.random.Generator) -> set[Path]:
    """Whole recordings, since two cuts of one are too alike to test each other."""
    recordings = {label: sorted({e.path for e in excerpts}) for label, excerpts in grouped.items()}
    held: set[Path] = set()
    for label, paths in sorted(recordings.items(), key=lambda item: len(item[1])):
        for path in (paths[i] for i in rng.permutation(len(paths))):
            wanted = len(held.intersection(paths)) < max(1, round(HELD_OUT_SHARE * len(paths)))
            if wanted and all(set(others) - held - {path} for others in recordings.values()):
                held.add(path)
        if held.isdisjoint(paths):
            raise FileError(paths[0], f"{label!r:.40} needs another recording: one to learn from and one to check on")
    return held


def fine_tune(
    base: Model, excerpts: Sequence[Excerpt], name: str, scenes: int, epochs: int, seed: int
) -> tuple[Model, list[LabelScore]]:
    """`scenes` generated scenes are rehearsed beside the user's signals, so that the old classes keep working."""
    rng, front_end = np.random.default_rng(seed), FrontEnd(**base.front_end)
    grouped = _by_label(excerpts, (*base.classes, *VERDICTS))
    held = _held_out_recordings(grouped, rng)
    classes = (*base.classes, *(label for label in grouped if label not in (*base.classes, *VERDICTS)))
    network = network_engine(base, "cpu", 1)
    each = max(40, scenes // max(8, len(grouped)))

    def rows_of(chosen: list[Excerpt], count: int) -> Examples:
        with threadpool_limits(1):
            seen = [(e.label, o) for e in chosen for o in variations(rng, e, -(-count // len(chosen)), front_end)]
        if not seen:
            raise FileError(chosen[0].path, f"no signal was found in what is labelled {chosen[0].label!r:.40}")
        return fusion_rows(network, FieldExamples.of(seen), classes)

    training, checking = {}, {}
    for label, own in tqdm(grouped.items(), "reading", unit=" labels"):
        training[label] = rows_of([e for e in own if e.path not in held], each)
        checking[label] = rows_of([e for e in own if e.path in held], each // 5)
    rows, targets = fusion_rows(network, generate_examples(scenes, (seed, REHEARSAL_STREAM), front_end), classes)
    # Classes from earlier recordings cannot be generated, so a tuned model carries their rows.
    carried = {key: torch.tensor(values) for key, values in base.part("taught").items()}
    taught = concatenated(*training.values())
    if carried:
        moved = carried["targets"] + (carried["targets"] >= len(base.classes)) * (len(classes) - len(base.classes))
        taught = concatenated(taught, (carried["rows"].float(), moved))
    cut = len(targets) // 5

    torch.manual_seed(seed)
    fusion = restore_fusion(base, len(classes) - len(base.classes))
    kept = {"taught/rows": taught[0].half().numpy(), "taught/targets": taught[1].numpy()}
    model = with_fusion(
        replace(base, name=name, classes=classes, arrays=base.arrays | kept),
        fusion,
        concatenated(taught, (rows[cut:], targets[cut:])),
        concatenated(*checking.values(), (rows[:cut], targets[:cut])),
        Schedule(epochs, 128, 3e-4, 0, 1, seed=seed),
        {"data": "recordings", "labels": list(grouped), "tuned_from": base.provenance["fusion"]},
    )
    scores = []
    for label, (inputs, answers) in checking.items():
        paths = {e.path for e in grouped[label]}
        accuracy = (predict(fusion, inputs).argmax(1) == answers).float().mean().item()
        scores.append(LabelScore(label, len(paths - held), len(paths & held), accuracy))
    return model, scores
