"""One look at a transmission: name and measure a stretch of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abrnet.dsp.oscillator import tone
from abrnet.dsp.spectrum import wrap
from abrnet.estimate import estimate
from abrnet.inference.doubts import settle_doubts
from abrnet.inference.field_model import FieldModel
from abrnet.inference.report import Verdict
from abrnet.inference.uncertainty import Floats
from abrnet.labels import NOISE, VERDICTS, WINDOW
from abrnet.recognise.band import MeasuredBand
from abrnet.recognise.observation import observe
from abrnet.signals.extract import Extract

# For these, a line at DC inside the band is the signal's own carrier, not the receiver's spike.
HAVE_CARRIERS = ("AM-DSB", "OOK", "NBFM")
AT_DC = 0.75  # of its width; what is centred so near to DC lies on it
FILLING = 0.75  # of the rate; what little lies outside so wide a signal is mostly its own skirts


@dataclass
class Look:
    """Frequencies are fractions of the stream's rate."""

    start: int
    stop: int
    draws: Floats
    verdict: Verdict
    windows: int
    offset: float
    bandwidth: float
    power: float  # while it is on
    noise: float  # within the bandwidth
    has_carrier_at_dc: bool
    prominence: float  # its power without such a carrier, which may be the receiver's own
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def is_at_dc(self) -> bool:
        return abs(self.offset) < AT_DC * self.bandwidth

    @property
    def noise_chance(self) -> float:
        return float(self.draws[:, VERDICTS.index(NOISE) - len(VERDICTS)].mean())


def look_at(model: FieldModel, extract: Extract, band: MeasuredBand) -> Look:
    observation = observe(extract, band, model.front_end)
    width = band.width / extract.factor
    draws = model.draw(observation, width * extract.sample_rate)
    tuned = observation.tuned
    offset = wrap(extract.centre + tuned.centre / extract.factor)
    settle_doubts(model, draws, observation, abs(offset) > width)
    verdict = model.decide(draws)
    at_dc = verdict.label in HAVE_CARRIERS and abs(offset) < width / 4
    prominence = band.power / observation.on_share
    power, noise = prominence + at_dc * abs(band.dc) ** 2, band.noise
    if width > FILLING:
        noise = min(noise, float(band.profile(-0.5, 0.5, 64).min()) * band.width)
    windows = len(observation.signal.samples) // WINDOW or 1
    look = Look(extract.start, extract.stop, draws, verdict, windows, offset, width, power, noise, at_dc, prominence)
    if verdict.label == NOISE:
        return look
    samples, scale = tuned.samples, tuned.rate / extract.factor
    if at_dc:
        samples = samples + np.complex64(band.dc) * tone(-offset / scale, len(samples))
    snr_db = 10 * np.log10((band.power + at_dc * abs(band.dc) ** 2) / noise)
    found = dict(vars(estimate(samples, verdict.label, verdict.family, float(snr_db))))
    look.offset = wrap(offset + (found.pop("centre") or 0) * scale)
    for key, value in found.items():
        if value is not None:
            look.parameters[key] = float(value * scale) if key in ("symbol_rate", "deviation") else value
    return look
