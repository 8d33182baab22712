"""Many training examples from one labelled recording: other cuts of it, retuned and under more noise."""

from collections.abc import Iterator

import numpy as np

from abrnet.dsp.bands import Band, Search
from abrnet.dsp.observation import Observation, candidates, observe
from abrnet.dsp.segments import Hang, Segment, split
from abrnet.dsp.spectrum import wrap
from abrnet.dsp.tuner import FrontEnd
from abrnet.io.labelled import Excerpt
from abrnet.labels import NOISE
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.field import place
from abrnet.synth.shapes import white_noise

TRIES = 4  # cuts for each example, since many fall between bursts


def _loudest_band(segments: list[Segment]) -> Band | None:
    leads = [segment.lead for segment in segments if segment.lead]
    bands = leads or [band for segment in segments for band in segment.bands]
    return max(bands, key=lambda band: band.power, default=None)


def variations(rng: Generator, excerpt: Excerpt, count: int, front_end: FrontEnd) -> Iterator[Observation]:
    """Up to `count` observations of the excerpt's loudest signal, or of anything in it if it is labelled noise."""
    offset, bandwidth = excerpt.band or (None, None)
    whole = Segment.of(excerpt.samples, Search(offset, bandwidth))
    signal = _loudest_band(split(whole, Hang(excerpt.sample_rate)))
    for _ in range(TRIES * count):
        if signal is None or count <= 0:
            return
        length = min(len(whole.samples), int(log_uniform(rng, 400, 8000) / signal.width))
        start = rng.integers(len(whole.samples) - length + 1)
        samples, shift = whole.samples[start : start + length], 0.0
        if excerpt.label != NOISE and not signal.is_plateau:
            shift = happens(rng, 0.7) * (rng.uniform(-1, 1) * (0.5 - signal.width / 2) - signal.centre)
            added = happens(rng, 0.7) * signal.power / signal.width / decibels(rng, 6, 30)
            samples = place(rng, samples, shift, 1) + white_noise(rng, length) * np.float32(added**0.5)
        search = Search(None if offset is None else wrap(offset + shift), bandwidth)
        rate = excerpt.sample_rate * happens(rng, 0.7)
        for segment in split(Segment.of(samples, search), Hang(rate))[:4]:
            for band in candidates(segment, []):
                is_signal = band.is_plateau == signal.is_plateau and band.power > 0.2 * signal.power
                if is_signal or excerpt.label == NOISE:
                    count -= 1
                    yield observe(segment, band, front_end, rate)
                    break
