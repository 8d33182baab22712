"""Run a field model on one observation: ABRNet on each window, then the fusion network on them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.inference.engines import CpuEngine, network_engine
from abrnet.inference.model_file import Model
from abrnet.inference.report import Verdict
from abrnet.inference.settings import Settings
from abrnet.inference.uncertainty import Floats, MonteCarloHead, summarise
from abrnet.labels import NOISE, UNKNOWN, family_of
from abrnet.recognise.observation import Observation
from abrnet.recognise.tuner import FrontEnd

# The networks' outputs are the model's classes and then these.
VERDICTS = (UNKNOWN, NOISE)
# One tone can make the same waveform in either kind of FM, and then only its width in Hz tells them apart.
NARROW_FM_UP_TO, WIDE_FM_FROM = 16e3, 60e3
LEAST_FAMILY_CONFIDENCE = 0.5  # more likely right than wrong


def fusion_input(base: Floats, features: Floats, counts: NDArray[Any], facts: Floats) -> Floats:
    """A row for each observation of `counts` windows: their mean features, their mean vote, and its facts."""
    votes = np.exp(base - base.max(axis=1, keepdims=True))
    votes /= votes.sum(axis=1, keepdims=True)
    starts = np.cumsum(counts) - counts
    features, votes = (np.add.reduceat(values, starts) / counts[:, None] for values in (features, votes))
    return np.hstack([features, np.sqrt(votes), facts]).astype(np.float32)


class FieldModel:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = model
        self.front_end = FrontEnd(**model.front_end)
        self.network = network_engine(model, settings.device, settings.threads)
        self.fusion = CpuEngine(model, "fusion", batch=1)
        self.families = sorted({family_of(label) for label in model.classes})
        self._members = np.array(
            [[family_of(label) == f for label in model.classes] for f in self.families], np.float32
        )
        uniform = summarise(np.empty((1, len(model.classes), 1), np.float32), np.array([False]))
        self.noise, self.void = Verdict(NOISE, uniform), Verdict(UNKNOWN, uniform)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.head = MonteCarloHead(self.model, settings.mc_samples, settings.seed)
        self.least_confidence = max(settings.min_confidence, self.model.calibration["least_confidence"])

    def _settle_fm(self, sampled: Floats, hertz: float) -> None:
        if hertz and not NARROW_FM_UP_TO < hertz < WIDE_FM_FROM:
            narrow, wide = map(self.model.classes.index, ("NBFM", "WBFM"))
            kept, dropped = (narrow, wide) if hertz <= NARROW_FM_UP_TO else (wide, narrow)
            sampled[:, kept] += sampled[:, dropped]
            sampled[:, dropped] = 0

    def draw(self, observation: Observation, hertz: float) -> Floats:
        """The probabilities of each Monte Carlo draw. `hertz` is the signal's bandwidth, or 0 if that is not known."""
        base, features = self.network(observation.windows.view(np.float32))
        row = fusion_input(base, features, np.array([len(base)]), observation.features[None])
        sampled = self.head.sample(*self.fusion(row))
        self._settle_fm(sampled, hertz)
        return sampled

    def decide(self, sampled: Floats) -> Verdict:
        """From the draws of one look, or their mean over several."""
        classes = len(self.model.classes)
        mean = sampled.mean(axis=0)[:, 0]
        if mean[classes + VERDICTS.index(NOISE)] > 0.5:
            return self.noise
        # The chance that it is none of the classes is shared among them all, so that it lowers the confidence.
        prediction = summarise(
            sampled[:, :classes] + sampled[:, classes:].sum(axis=1, keepdims=True) / classes, np.array([True])
        )
        named = mean.argmax() < classes and prediction.confidence[0] >= self.least_confidence
        label = self.model.classes[mean.argmax()] if named else UNKNOWN
        by_family = self._members @ prediction.probabilities[0]
        family = self.families.index(family_of(label)) if named else by_family.argmax()
        if named or by_family[family] > LEAST_FAMILY_CONFIDENCE:
            return Verdict(label, prediction, self.families[family], min(float(by_family[family]), 1))
        return Verdict(label, prediction)
