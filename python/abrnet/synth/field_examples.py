"""Training examples for a field model: extracts of generated scenes, labelled from the truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of, spectra_of, spread_frames, wrap
from abrnet.labels import NOISE, UNKNOWN, WEAKEST_CARRIER
from abrnet.recognise.band import MeasuredBand, measure_band
from abrnet.signals.extract import LEAST_FACTOR, MOST_SYMBOLS, OVERSAMPLING, Extract
from abrnet.signals.plan import Search
from abrnet.signals.recording import visit_extracts
from abrnet.signals.tape import Tape
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.field import Emitter, Scene
from abrnet.synth.variations import in_a_wider_stream

Example = tuple[str, Extract, MeasuredBand]

LEAST_SYMBOLS = 24
NOISE_KEPT = 0.15  # scenes yield far more empty bands than it takes to learn them
MOST_EXAMPLES = 3  # of one scene
BOXED_SHARE = 0.75  # of the plain scenes skip the detector, which costs more than all the rest
BOXED_SHARES = {"CW": 0, "OOK": 0.4}  # their bands say little of how wide the detector finds them
WIDEST_BOXED = 0.55  # of the rate; a wider signal is found as the passband, and must be learnt as that
TRACKED_RATE = 2e5  # Hz; a slower stream is tracked in many short steps, so it is tracked as if it had no rate
MOSTLY, HARDLY = 0.55, 0.1  # of a signal's power: with what lies between, a band is neither that signal nor noise
SPECTRUM_FRAMES = 16


def _power_within(samples: Samples, centre: float, width: float) -> tuple[float, float, float]:
    """Of a clean signal: the power in a band, that in its strongest line there, and all of it."""
    size = 2 ** int(np.log2(np.clip(min(24 / width, len(samples) / 2), 2, 8192)))
    power = power_of(spectra_of(spread_frames(samples, size, 8 * SPECTRUM_FRAMES))).mean(axis=0) / size
    inside = power[np.abs(wrap(np.arange(size) / size - 0.5 - centre)) <= 0.55 * width + 1 / size]
    return float(inside.sum()), float(np.sort(inside)[-4:].sum()), float(power.sum()) + 1e-20


def true_label(scene: Scene, extract: Extract, band: MeasuredBand) -> str | None:
    """What the band holds; None where it would teach nothing true."""
    if not scene.emitters:
        return NOISE
    centre, width = wrap(extract.centre + band.centre / extract.factor), band.width / extract.factor
    during = slice(extract.start, max(extract.stop, extract.start + 8))
    found = [(*_power_within(emitter.samples[during], centre, width), emitter) for emitter in scene.emitters]
    (power, line, whole, emitter), *others = sorted(found, key=lambda item: -item[0])
    if extract.is_passband and emitter.width < width / 3:
        return NOISE  # what lies in it will be found by itself, at its own width
    if power < HARDLY * whole or power < 0.2 * (band.power + band.noise):
        # An image or a harmonic looks just like a signal, and is the detector's to drop. A sidelobe shows as one.
        if band.is_line and band.power > 2 * WEAKEST_CARRIER * extract.stream_noise and abs(centre) > width:
            return None  # nothing in its extract tells it from a carrier
        is_sidelobe = abs(wrap(centre - emitter.centre)) < 3 * emitter.width
        return NOISE if is_sidelobe or band.power < 2 * band.noise or power >= HARDLY * whole else None
    if emitter.label == "CW":
        return emitter.label
    envelope = power_of(emitter.samples[during])
    is_brief = (envelope > 0.01 * envelope.max()).sum() * emitter.width < LEAST_SYMBOLS and emitter.label != "OOK"
    is_bare = band.is_line and power - line < 0.02 * line  # nothing but its carrier shows
    if is_brief or is_bare or power < MOSTLY * whole:
        return None
    return UNKNOWN if others and others[0][0] > 0.4 * power else emitter.label


def detected(rng: Generator, scene: Scene) -> list[Example]:
    """What the live detector finds."""
    examples, search = [], Search()
    if happens(rng, 0.08):  # the user names a band, roughly
        centre, width = rng.uniform(-0.3, 0.3), log_uniform(rng, 0.004, 0.3)
        if scene.emitters:
            centre, width = scene.emitters[0].centre, scene.emitters[0].width
        search = Search(centre + width * rng.uniform(-0.1, 0.1), min(1, width * rng.uniform(0.9, 2)))

    def is_signal(extract: Extract) -> bool:
        band = measure_band(extract)
        label = true_label(scene, extract, band)
        if label and (label != NOISE or not scene.emitters or happens(rng, NOISE_KEPT)):
            examples.append((label, replace(extract, sample_rate=scene.sample_rate), band))
        return label != NOISE

    visit_extracts(scene.samples, scene.sample_rate * (scene.sample_rate >= TRACKED_RATE), search, is_signal)
    return [examples[index] for index in rng.permutation(len(examples))[:MOST_EXAMPLES]]


def boxed(rng: Generator, scene: Scene, emitter: Emitter) -> Extract:
    """An extract from the truth, about as loose as the detector's."""
    width = min(emitter.width * log_uniform(rng, 0.85, 1.5), 0.9)
    envelope = power_of(emitter.samples)
    [loud] = (envelope > 0.01 * envelope.max()).nonzero()
    slack = rng.integers(0, int(8 / width), 2)
    start, stop = max(loud[0] - slack[0], 0), min(loud[-1] + slack[1], len(envelope))
    start, factor = max(start, stop - int(MOST_SYMBOLS / width)), int(1 / (OVERSAMPLING * width))
    samples, centre = scene.samples[start:stop], wrap(emitter.centre + width * rng.uniform(-0.03, 0.03))
    factor = min(factor, len(samples) // 64)
    if factor >= LEAST_FACTOR:
        count = len(samples) // factor * factor
        tape = Tape(count, start=start)
        tape.append(samples[:count])
        samples = tape.tune(start, start + count, centre, factor)
    else:
        factor = 1
    noise = scene.noise_at(centre) * log_uniform(rng, 0.85, 1.2)
    room = (-0.5 * factor, 0.5 * factor)
    if happens(rng, 0.2):  # as if it had neighbours
        room = (-width * factor * rng.uniform(0.5, 1.2), width * factor * rng.uniform(0.5, 1.2))
    place = int(start), int(stop), factor, centre, width * factor, room, ()
    return Extract(samples, *place, noise / factor, float(scene.noise.mean()), scene.sample_rate, False)


def scene_examples(rng: Generator, scene: Scene) -> Iterator[Example]:
    if not all(power_of(emitter.samples).max() > 0 for emitter in scene.emitters):
        return  # a sparse message may be all pause
    is_plain = len(scene.emitters) == 1 and not scene.overdriven and scene.emitters[0].width < WIDEST_BOXED
    if is_plain and happens(rng, BOXED_SHARES.get(scene.emitters[0].label, BOXED_SHARE)):
        extract = boxed(rng, scene, scene.emitters[0])
        band = measure_band(extract)
        label = true_label(scene, extract, band)
        examples = [(label, extract, band)] if label and label != NOISE else []
    else:
        examples = detected(rng, scene)
    for label, extract, band in examples:
        # Narrow signals that last long are slow to make, so wider ones stand in for them.
        if label != NOISE and extract.width <= 1.3 / OVERSAMPLING and happens(rng, 0.4):
            moved = in_a_wider_stream(rng, extract)
            if label != "CW" or band.power > WEAKEST_CARRIER * moved.stream_noise:
                extract, band = moved, measure_band(moved)
        yield label, extract, band
