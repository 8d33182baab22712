"""Many training examples from one extract: other cuts of it, elsewhere in the band and under more noise."""

from dataclasses import replace

import numpy as np

from abrnet.dsp.downconversion import droop
from abrnet.dsp.spectrum import wrap
from abrnet.recognise.band import DC_REACH, measure_band
from abrnet.signals.extract import LEAST_FACTOR, Extract
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.field import place
from abrnet.synth.filters import filtered
from abrnet.synth.shapes import white_noise

LEAST_SAMPLES = 256
QUIET = 0.3  # of an extract's mean power; a cut with less fell into a pause


def in_a_wider_stream(rng: Generator, extract: Extract) -> Extract:
    """The same signal at the same bandwidth in Hz, as a faster receiver would have given it."""
    wider, samples = round(log_uniform(rng, LEAST_FACTOR, 60)), extract.samples
    is_near_dc = abs(extract.centre * extract.factor) < DC_REACH  # then the receiver's spike must keep its place
    if extract.factor == 1:
        samples = filtered(place(rng, samples, -extract.centre, 1), lambda frequency: droop(frequency) ** 0.5)
    return replace(
        extract,
        samples=samples,
        factor=extract.factor * wider,
        centre=extract.centre / wider if is_near_dc else rng.choice([-1, 1]) * rng.uniform(0.15, 0.45),
        stream_noise=extract.stream_noise * wider,
        sample_rate=extract.sample_rate * wider,
    )


def varied(rng: Generator, extract: Extract, is_signal: bool) -> Extract:
    samples = extract.samples
    length = min(len(samples), max(LEAST_SAMPLES, int(log_uniform(rng, 400, 8000) / extract.width)))
    cut = samples[rng.integers(len(samples) - length + 1) :][:length]
    cut = cut if cut.var() > QUIET * samples.var() else samples
    width = min(extract.width * log_uniform(rng, 0.9, 1.3), 1)
    extract = replace(extract, samples=cut, width=width, sample_rate=extract.sample_rate * happens(rng, 0.7))
    if not is_signal or extract.is_passband:
        return extract
    band = measure_band(extract)
    if happens(rng, 0.7):
        added = band.power / band.width / decibels(rng, 6, 30)
        noisier = cut + white_noise(rng, len(cut)) * np.float32(added**0.5)
        stream_noise = extract.stream_noise + added * extract.factor
        extract = replace(extract, samples=noisier, noise=extract.noise + added, stream_noise=stream_noise)
    if happens(rng, 0.7):
        centre = rng.uniform(-1, 1) * (0.5 - extract.width / extract.factor / 2)
        samples = measure_band(extract).samples
        shift = wrap(centre - extract.centre) if extract.factor == 1 else 0
        extract = replace(extract, samples=place(rng, samples, shift, 1), centre=centre)
    return in_a_wider_stream(rng, extract) if extract.width < 0.16 and happens(rng, 0.3) else extract
