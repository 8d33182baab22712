"""Run a field model on one observation: ABRNet on its windows, and then a fusion network on those and its features.

A glance, which takes only the quick features, settles most cases. Costlier ones are measured while doubt is left.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from abrnet.errors import FileError
from abrnet.inference.engines import network_engine
from abrnet.inference.fusion import FusionNetwork, pooled_windows
from abrnet.inference.model_file import Model
from abrnet.inference.report import Verdict
from abrnet.inference.settings import Settings
from abrnet.inference.uncertainty import TINY, Floats, MonteCarloHead, prior_draws, summarise
from abrnet.labels import FAMILIES, NOISE, UNKNOWN, VERDICTS, family_of
from abrnet.recognise.features import measure
from abrnet.recognise.front_end import FrontEnd
from abrnet.recognise.observation import Observation

GLANCE, SYMBOLS, LAST = STAGES = "glance/", "symbols/", ""  # the prefixes of each stage's arrays and calibration
# One tone can make the same waveform in either kind of FM, and then only its width in Hz tells them apart.
NARROW_FM_UP_TO, WIDE_FM_FROM = 16e3, 60e3
# Each pair is the two ends of a continuum. Doubt between them does not leave a signal unnamed.
ALIKE = (("GFSK", "CPFSK"), ("NBFM", "WBFM"))
LEAST_FAMILY_CONFIDENCE = 0.5  # more likely right than wrong
SETTLED = 0.97  # a stage that is so sure is taken at its word
# Once a signal's symbols are recovered and it is so surely one of these, no other feature tells them apart.
CONSTELLATIONS, SURELY_LINEAR = (*FAMILIES["PSK"], *FAMILIES["QAM"], "PAM4", "PAM8"), 0.9
CLASSIFIED = np.array([True])


def stages_of(model: Model) -> dict[str, Model]:
    """Each fusion network as if it were the model's only one, by the prefix of its arrays. The glance comes first."""
    stages = {}
    for prefix in GLANCE, SYMBOLS:
        if arrays := model.part(prefix.strip("/")):
            own = {k.removeprefix(prefix): v for k, v in model.calibration.items() if k.startswith(prefix)}
            stages[prefix] = replace(model, arrays=arrays, calibration=own)
    return stages | {LAST: model}


def alike_outputs(classes: tuple[str, ...]) -> Floats:
    """A square matrix that adds to each output's probability that of the class that is like it."""
    outputs = (*classes, *VERDICTS)
    return np.array([[a == b or (a, b) in ALIKE or (b, a) in ALIKE for a in outputs] for b in outputs], np.float32)


class FieldModel:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = model
        self.front_end = FrontEnd.listed(model.front_end)
        self.network = network_engine(model, settings.device, settings.threads)
        self._stages = stages_of(model)
        self._fusions = {prefix: FusionNetwork(stage) for prefix, stage in self._stages.items()}
        if len(self._stages) != len(self.front_end.stages):
            raise FileError(model.name, "its fusion networks do not fit its front end")
        self._groups = dict(zip(self._stages, self.front_end.stages, strict=True))
        self._is_linear = np.isin((*model.classes, *VERDICTS), CONSTELLATIONS).astype(np.float32)
        self.families = sorted({family_of(label) for label in model.classes})
        self._members = np.array([[family_of(c) == f for c in model.classes] for f in self.families], np.float32)
        self._alike = alike_outputs(model.classes)
        uniform = summarise(np.empty((1, len(model.classes), 1), np.float32), ~CLASSIFIED)
        self.noise, self.void = Verdict(NOISE, uniform), Verdict(UNKNOWN, uniform)
        self._drawn: tuple[int, int] | None = None
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._min_confidence = settings.min_confidence
        if self._drawn != (settings.mc_samples, settings.seed):
            self._drawn = settings.mc_samples, settings.seed
            self._heads = {prefix: MonteCarloHead(stage, *self._drawn) for prefix, stage in self._stages.items()}
            self._prior = prior_draws(settings.mc_samples, len(self.model.classes))[:, :, None]

    def draw(self, observation: Observation, hertz: float) -> Floats:
        """The probabilities of each Monte Carlo draw. `hertz` is the signal's bandwidth, or 0 if that is not known."""
        base, features = self.network(observation.windows.view(np.float32))
        row = pooled_windows(base, features, observation.counts).ravel()
        for stage, groups in self._groups.items():
            row = np.concatenate([row, measure(observation.signal, groups)])
            sampled = self._heads[stage].sample(*self._fusions[stage](row))
            mean = sampled.sum(axis=0)[:, 0] / len(sampled)
            if (self._alike @ mean).max() >= SETTLED or (stage == SYMBOLS and self._is_linear @ mean >= SURELY_LINEAR):
                break
        self._settle_fm(sampled, hertz)
        return sampled

    def decide(self, sampled: Floats) -> Verdict:
        """From the draws of one look, or their mean over several."""
        classes = len(self.model.classes)
        mean = sampled.sum(axis=0)[:, 0] / len(sampled)
        if mean[classes + VERDICTS.index(NOISE)] > 0.5:
            return self.noise
        # The chance that it is none of the classes goes to another one in each draw, and evenly to all in their mean.
        # So it lowers the confidence, and raises the mutual information.
        prior = self._prior if len(self._prior) == len(sampled) else prior_draws(len(sampled), classes)[:, :, None]
        outside = sampled[:, classes:].sum(axis=(0, 1)) / len(sampled)
        within = sampled[:, :classes] * ((1 - outside) / (sampled[:, :classes].sum(axis=1, keepdims=True) + TINY))
        prediction = summarise(within + prior * outside, CLASSIFIED)
        best = int(prediction.probabilities.argmax())
        named = (
            self._alike[best] @ mean >= self.model.calibration["least_confidence"]
            and prediction.confidence[0] >= self._min_confidence
        )
        label = self.model.classes[best] if named else UNKNOWN
        by_family = self._members @ prediction.probabilities[0]
        family = self.families.index(family_of(label)) if named else by_family.argmax()
        if named or by_family[family] > LEAST_FAMILY_CONFIDENCE:
            return Verdict(label, prediction, self.families[family], min(float(by_family[family]), 1))
        return Verdict(label, prediction)

    def chance(self, verdict: Verdict, of: Verdict) -> float:
        """The probability that one verdict gives to another's likeliest class, and to any that is like it."""
        probabilities = verdict.prediction.probabilities[0]
        return float(self._alike[of.prediction.probabilities.argmax(), : len(probabilities)] @ probabilities)

    def move(self, sampled: Floats, sources: Collection[str], target: str, share: float = 1.0) -> None:
        """Give a share of some outputs' probability to another, in each draw."""
        outputs = (*self.model.classes, *VERDICTS)
        rows = [row for row, name in enumerate(outputs) if name in sources]
        sampled[:, outputs.index(target)] += share * sampled[:, rows].sum(axis=1)
        sampled[:, rows] *= 1 - share

    def _settle_fm(self, sampled: Floats, hertz: float) -> None:
        if hertz and not NARROW_FM_UP_TO < hertz < WIDE_FM_FROM:
            kept, dropped = ("NBFM", "WBFM") if hertz <= NARROW_FM_UP_TO else ("WBFM", "NBFM")
            self.move(sampled, [dropped], kept)
