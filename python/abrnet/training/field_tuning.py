"""Teach a field model users' own signals. ABRNet stays as it is; the fusion networks learn and are recalibrated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from abrnet.errors import FileError
from abrnet.inference.engines import network_engine
from abrnet.inference.field_model import stages_of
from abrnet.inference.model_file import Model
from abrnet.io.labelled import Excerpt
from abrnet.labels import NOISE, VERDICTS
from abrnet.recognise.band import measure_band
from abrnet.recognise.front_end import FrontEnd
from abrnet.synth.field import random_scene
from abrnet.synth.field_examples import Example, scene_examples
from abrnet.synth.transmitters import FORMS
from abrnet.synth.variations import varied
from abrnet.training.field_fusion import (
    columns,
    concatenated,
    fit_fusion,
    fitted_novelty,
    fusion_rows,
    restore_fusion,
    with_stage,
)
from abrnet.training.loop import Examples, predict
from abrnet.training.schedule import Schedule
from abrnet.training.shards import Shards, observed
from abrnet.training.taught import PREFIX, Taught, kept_by, packed_extracts, taught_by

REHEARSAL_STREAM = 4
HELD_OUT_SHARE = 0.25
LEARNING_RATE = 2e-4
RIVALS = 3  # classes that a taught label is most taken for, and would take signals from unless they are rehearsed more


@dataclass
class LabelScore:
    label: str
    training_recordings: int
    held_out_recordings: int
    accuracy: float


def _by_label(excerpts: Sequence[Excerpt], carried: Sequence[Taught], known: Sequence[str]) -> dict[str, list[Taught]]:
    """A folder named qpsk holds QPSK, not a new class."""
    spelling = {name.casefold(): name for name in known}
    grouped: dict[str, list[Taught]] = {}
    for item in carried:
        label = spelling.setdefault(item.label.casefold(), item.label)
        grouped.setdefault(label, []).append(replace(item, label=label))
    for excerpt in tqdm(excerpts, "reading", unit=" excerpts", disable=None):
        label = spelling.setdefault(excerpt.label.casefold(), excerpt.label)
        grouped.setdefault(label, []).extend(taught_by(replace(excerpt, label=label)))
    for excerpt in excerpts:
        if not grouped[spelling[excerpt.label.casefold()]]:
            raise FileError(excerpt.path, f"no signal was found in what is labelled {excerpt.label!r:.40}")
    return grouped


def _held_out_recordings(grouped: dict[str, list[Taught]], rng: np.random.Generator) -> set[Path]:
    """Whole recordings, since two cuts of one are too alike to test each other."""
    recordings = {label: sorted({item.recording for item in own}) for label, own in grouped.items()}
    held: set[Path] = set()
    for label, paths in sorted(recordings.items(), key=lambda item: len(item[1])):
        for path in (paths[i] for i in rng.permutation(len(paths))):
            wanted = len(held.intersection(paths)) < max(1, round(HELD_OUT_SHARE * len(paths)))
            if wanted and all(set(others) - held - {path} for others in recordings.values()):
                held.add(path)
        if held.isdisjoint(paths):
            raise FileError(paths[0], f"{label!r:.40} needs another recording: one to learn from and one to check on")
    return held


def _variations(rng: np.random.Generator, taught: Sequence[Taught], count: int) -> Iterator[Example]:
    for index in np.resize(rng.permutation(len(taught)), count):
        extract = varied(rng, taught[index].extract, taught[index].label != NOISE)
        yield taught[index].label, extract, measure_band(extract)


def _rivals(base: Model, taught: dict[str, Examples]) -> list[str]:
    fusion, rivals = restore_fusion(base), set()
    for rows, _ in taught.values():
        chances = dict(zip(base.classes, predict(fusion, rows).mean(0).tolist(), strict=False))
        rivals.update(sorted(FORMS.keys() & chances.keys(), key=chances.__getitem__)[-RIVALS:])
    return sorted(rivals)


def _generated(rng: np.random.Generator, labels: Sequence[str], count: int) -> Iterator[Example]:
    for label in islice(cycle(labels), count):
        yield from scene_examples(rng, random_scene(rng, label))


def _carried_rows(base: Model, classes: Sequence[str]) -> list[Examples]:
    """The first taught models kept their fusion network's rows, which serve only that network."""
    if not (stored := base.part("taught")):
        return []
    targets = torch.tensor(stored["targets"])
    return [
        (torch.tensor(stored["rows"]), targets + (targets >= len(base.classes)) * (len(classes) - len(base.classes)))
    ]


def fine_tune(
    base: Model, excerpts: Sequence[Excerpt], carried: Sequence[Taught], name: str, scenes: int, epochs: int, seed: int
) -> tuple[Model, list[LabelScore]]:
    """`scenes` generated scenes are rehearsed beside the user's signals, so that the old classes keep working.

    `carried` is what other models were taught. What `base` was taught is rehearsed too.
    """
    rng, front_end = np.random.default_rng(seed), FrontEnd.listed(base.front_end)
    with threadpool_limits(1):
        grouped = _by_label(excerpts, [*kept_by(base, Path(base.name)), *carried], (*base.classes, *VERDICTS))
    held = _held_out_recordings(grouped, rng)
    classes = (*base.classes, *(label for label in grouped if label not in (*base.classes, *VERDICTS)))
    network, each = network_engine(base, "cpu", 1), max(40, scenes // max(8, len(grouped)))

    def rows_of(chosen: list[Taught], count: int) -> Examples:
        with threadpool_limits(1):
            return fusion_rows(network, observed(_variations(rng, chosen, count), front_end, classes))

    training, checking = {}, {}
    with (
        TemporaryDirectory() as folder,
        Shards(scenes, (seed, REHEARSAL_STREAM), front_end, classes, Path(folder)) as made,
    ):
        for label, own in grouped.items():
            training[label] = rows_of([item for item in own if item.recording not in held], each)
            checking[label] = rows_of([item for item in own if item.recording in held], each // 5)
        with threadpool_limits(1):
            count = min(RIVALS * each * len(grouped), scenes // 2)
            rivals = fusion_rows(network, observed(_generated(rng, _rivals(base, checking), count), front_end, classes))
        progress = tqdm(range(len(made)), "rehearsing", unit=" shards", disable=None)
        rows, targets = concatenated(*(fusion_rows(network, made[index]) for index in progress))
    cut, old_rows = len(targets) // 5, _carried_rows(base, classes)
    learnt = concatenated(*training.values(), *old_rows, rivals, (rows[cut:], targets[cut:]))
    unseen = concatenated(*checking.values(), (rows[:cut], targets[:cut]))

    arrays = {key: values for key, values in base.arrays.items() if not key.startswith(f"{PREFIX}/")}
    arrays |= packed_extracts([item for own in grouped.values() for item in own])
    if old_rows:
        arrays["taught/targets"] = old_rows[0][1].numpy()
    model = replace(base, name=name, classes=classes, arrays=arrays, provenance=dict(base.provenance))
    for prefix, stage in stages_of(base).items():
        torch.manual_seed(seed)
        fusion, part = restore_fusion(stage, len(classes) - len(base.classes)), prefix.strip("/") or "fusion"
        own_rows, own_unseen = (columns(examples, slice(len(fusion.centre))) for examples in (learnt, unseen))
        data = {"data": "recordings", "labels": list(grouped), "tuned_from": base.provenance[part]}
        schedule = Schedule(epochs, 128, LEARNING_RATE, 0, 1, seed=seed)
        temperature, model.provenance[part] = fit_fusion(fusion, own_rows, own_unseen, schedule, data)
        model = with_stage(model, prefix, fusion, temperature, fitted_novelty(fusion, own_rows, own_unseen))
    scores = []
    for label, (inputs, answers) in checking.items():
        paths = {item.recording for item in grouped[label]}
        accuracy = (predict(fusion, inputs).argmax(1) == answers).float().mean().item()
        scores.append(LabelScore(label, len(paths - held), len(paths & held), accuracy))
    return model, scores
