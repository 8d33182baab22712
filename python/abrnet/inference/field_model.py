"""Run a field model on one observation: ABRNet on each window, then the fusion network on them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp.observation import Observation
from abrnet.dsp.tuner import FrontEnd
from abrnet.inference.engines import CpuEngine, network_engine
from abrnet.inference.model_file import Model
from abrnet.inference.prediction import Prediction
from abrnet.inference.settings import Settings
from abrnet.inference.uncertainty import Floats, MonteCarloHead, summarise
from abrnet.labels import NOISE, UNKNOWN

# The networks' outputs are the model's classes and then these.
VERDICTS = (UNKNOWN, NOISE)
# One tone can make the same waveform in either kind of FM, and then only its width in Hz tells them apart.
NARROW_FM_UP_TO, WIDE_FM_FROM = 16e3, 60e3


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
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.head = MonteCarloHead(self.model, settings.mc_samples, settings.seed)
        self.least_confidence = max(settings.min_confidence, self.model.calibration["least_confidence"])

    def unclassified(self) -> Prediction:
        return summarise(np.empty((1, len(self.model.classes), 1), np.float32), np.array([False]))

    def _settle_fm(self, sampled: Floats, hertz: float) -> None:
        if hertz and not NARROW_FM_UP_TO < hertz < WIDE_FM_FROM:
            narrow, wide = map(self.model.classes.index, ("NBFM", "WBFM"))
            kept, dropped = (narrow, wide) if hertz <= NARROW_FM_UP_TO else (wide, narrow)
            sampled[:, kept] += sampled[:, dropped]
            sampled[:, dropped] = 0

    def classify(self, observation: Observation, hertz: float) -> tuple[str, Prediction]:
        """`hertz` is the signal's bandwidth, or 0 if that is not known."""
        base, features = self.network(observation.windows.view(np.float32))
        row = fusion_input(base, features, np.array([len(base)]), observation.facts[None])
        sampled = self.head.sample(*self.fusion(row))
        self._settle_fm(sampled, hertz)
        classes = len(self.model.classes)
        mean = sampled.mean(axis=0)[:, 0]
        if mean[classes + VERDICTS.index(NOISE)] > 0.5:
            return NOISE, self.unclassified()
        # The chance that it is none of the classes is shared among them all, so that it lowers the confidence.
        prediction = summarise(
            sampled[:, :classes] + sampled[:, classes:].sum(axis=1, keepdims=True) / classes, np.array([True])
        )
        named = mean.argmax() < classes and prediction.confidence[0] >= self.least_confidence
        return self.model.classes[mean.argmax()] if named else UNKNOWN, prediction
