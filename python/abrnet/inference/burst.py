"""Classify bursts that something else has already cut from a stream."""

from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from abrnet.errors import SettingError
from abrnet.inference.describe import describe_report
from abrnet.inference.framing import as_samples
from abrnet.inference.model_file import load_model
from abrnet.inference.results import Results
from abrnet.inference.settings import Settings


class BurstClassifier:
    """Classifies each burst on its own, with a field model. `settings` may be replaced between bursts."""

    def __init__(self, model: str | PathLike[str] = "field", **settings: Any) -> None:
        from abrnet.inference.field import FieldStream

        self.settings = self._in_force = Settings().changed(**settings)
        self.model = load_model(model)
        if self.model.mode != "field":
            raise SettingError(f"bursts need a field model, and {model} labels every window")
        self._field = FieldStream(self.model, self.settings)

    def classify(self, samples: ArrayLike, **facts: float) -> list[Results]:
        """Return one result for each signal in a burst. `facts` are settings for this burst alone, such as its rate."""
        settings = self.settings.changed(**facts) if facts else self.settings
        settings.check_tuning()
        if settings != self._in_force:
            self._field.configure(settings)
            self._in_force = settings
        reports = self._field.classify_burst(as_samples(samples))
        return [describe_report(report, self.model, settings) for report in reports]
