"""Training examples for the field model: scenes taken through the live front end, and labelled from the truth."""

import multiprocessing
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from abrnet.dsp.bands import Band, Search
from abrnet.dsp.observation import Observation, candidates, observe
from abrnet.dsp.segments import Hang, Segment, split
from abrnet.dsp.spectrum import Spectrum, power_of
from abrnet.dsp.tuner import FrontEnd
from abrnet.labels import NOISE, UNKNOWN
from abrnet.synth.chance import happens
from abrnet.synth.field import Scene, random_scene

SCENES_PER_TASK = 100
LEAST_SYMBOLS = 24
NOISE_KEPT = 0.3  # scenes yield far more empty bands than it takes to learn them


@dataclass
class FieldExamples:
    labels: NDArray[np.str_]
    facts: NDArray[np.float32]
    window_counts: NDArray[np.int64]
    windows: NDArray[np.float16]  # [all windows, 256], I and Q interleaved, in the order of the examples

    @classmethod
    def of(cls, labelled: Iterable[tuple[str, Observation]]) -> "FieldExamples":
        labels, seen = zip(*labelled, strict=True)
        windows = np.concatenate([o.windows for o in seen]).view(np.float32).astype(np.float16)
        facts, counts = np.stack([o.facts for o in seen]), np.array([len(o.windows) for o in seen])
        return cls(np.array(labels), facts, counts, windows)

    @classmethod
    def joined(cls, parts: list["FieldExamples"]) -> "FieldExamples":
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in cls.__dataclass_fields__))


def _holds(band: Band, clean: Spectrum) -> bool:
    inside = clean.within(band.centre - band.width / 2, band.centre + band.width / 2)
    return bool(clean.power[inside].sum() > 0.6 * clean.power.sum())


def true_label(scene: Scene, segment: Segment, band: Band) -> str | None:
    """What the band holds; None where that is too little of a signal to call either it or noise."""
    if not scene.emitters:
        return NOISE
    low, high = band.centre - 0.55 * band.width, band.centre + 0.55 * band.width
    inside = segment.spectrum.within(low, high)
    heard = float(segment.spectrum.power[inside].sum())
    found = []
    for emitter in scene.emitters:
        clean = Spectrum(emitter.samples[segment.start : segment.stop])
        power = float(clean.power[clean.within(low, high)].sum())
        carrier = np.sort(clean.power)[-3:].sum() if emitter.label != "CW" else 0
        if band.is_plateau and any(_holds(other, clean) for other in segment.bands if other.width < band.width / 3):
            power = 0  # it will be found by itself, at its own width
        found.append((power, power / (clean.power.sum() - 0.9 * carrier), emitter))
    (power, share, emitter), *others = sorted(found, key=lambda item: -item[0])
    if power < 0.2 * heard or share < 0.1:  # a sidelobe or an image is not a signal of its own
        return NOISE
    on_air = power_of(emitter.samples[segment.start : segment.stop]) > 0.01 * power_of(emitter.samples).max()
    if on_air.sum() * emitter.width < LEAST_SYMBOLS or share < 0.2:
        return None
    return UNKNOWN if others and others[0][0] > 0.4 * power else emitter.label


def scene_examples(rng: np.random.Generator, scene: Scene, front_end: FrontEnd) -> Iterator[tuple[str, Observation]]:
    search = Search(signals=3 if len(scene.emitters) > 1 or happens(rng, 0.3) else 1)
    if scene.emitters and happens(rng, 0.08):  # the user names the band, roughly
        width = min(1, scene.emitters[0].width * rng.uniform(0.9, 2))
        search = Search(scene.emitters[0].centre + width * rng.uniform(-0.1, 0.1), width)
    segments = split(Segment.of(scene.samples, search), Hang(scene.sample_rate))
    for index in rng.permutation(len(segments))[:4]:
        segment, taken = segments[index], list[Band]()
        for band in candidates(segment, taken):
            label = true_label(scene, segment, band)
            if label != NOISE:
                taken.append(band)
            if label and (label != NOISE or not scene.emitters or happens(rng, NOISE_KEPT)):
                yield label, observe(segment, band, front_end, scene.sample_rate)


def _task(front_end: FrontEnd, seed: tuple[int, ...]) -> FieldExamples:
    rng = np.random.default_rng(seed)
    with threadpool_limits(1):
        scenes = (random_scene(rng) for _ in range(SCENES_PER_TASK))
        return FieldExamples.of(example for scene in scenes for example in scene_examples(rng, scene, front_end))


def generate_examples(scenes: int, seed: tuple[int, ...], front_end: FrontEnd) -> FieldExamples:
    """Use every core. The result depends on the seed alone."""
    seeds = [(*seed, task) for task in range(-(-scenes // SCENES_PER_TASK))]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        parts = pool.map(partial(_task, front_end), seeds)
        shown = tqdm(parts, "generating", len(seeds), unit=" scenes", unit_scale=SCENES_PER_TASK, mininterval=1)
        return FieldExamples.joined(list(shown))
