"""What a user can set on a classifier."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Frequencies are in Hz, or in fractions of the sample rate while that is 0 (unknown)."""

    sample_rate: float = 0.0
    center_freq: float = 0.0
    offset: float | None = None
    bandwidth: float | None = None
    max_signals: int = 1
    mc_samples: int = 10
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    min_confidence: float = 0.0
    min_snr_db: float | None = None
    # (low, high) offsets from the centre in which no signal is looked for.
    ignore: tuple[tuple[float, float], ...] = ()
    # Seconds; None leaves the choice to the classifier. These need a sample rate.
    report_interval: float | None = None
    hang_time: float | None = None
    settling_time: float = 0.05
