"""What the estimators find."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    """Frequencies are fractions of the tuned rate. Each is None unless the evidence is there."""

    centre: float | None = None  # of the carrier, or midway between the outer tones
    symbol_rate: float | None = None
    deviation: float | None = None
    rolloff: float | None = None
    sideband: str | None = None
