"""What the field classifier says of one stretch of a stream."""

from dataclasses import dataclass

from abrnet.inference.prediction import Prediction


@dataclass
class Measurement:
    """Where a signal is and how strong. Frequencies are in Hz, or fractions of an unknown rate."""

    offset: float
    bandwidth: float
    snr_db: float
    power_db: float


@dataclass
class Report:
    sample_start: int
    sample_count: int
    label: str
    prediction: Prediction  # one row
    windows: int = 0
    rank: int = 0
    measurement: Measurement | None = None
