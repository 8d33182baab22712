"""What the field classifier says of one stretch of a stream."""

from dataclasses import dataclass, field
from typing import Any

from abrnet.dsp import Samples
from abrnet.inference.prediction import Prediction
from abrnet.schema import OUT


@dataclass
class Verdict:
    label: str
    prediction: Prediction  # one row
    family: str | None = None
    family_confidence: float = 0.0


@dataclass
class Report:
    sample_start: int
    sample_count: int
    verdict: Verdict
    values: dict[str, Any] = field(default_factory=dict)  # by their keys, with frequencies as fractions of the rate
    port: str = OUT
    samples: Samples | None = None
