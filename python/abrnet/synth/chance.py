"""Random draws that the field recipe makes everywhere."""

import numpy as np

Generator = np.random.Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def happens(rng: Generator, probability: float) -> bool:
    return rng.random() < probability


def decibels(rng: Generator, low: float, high: float) -> float:
    """A power ratio."""
    return float(10 ** (rng.uniform(low, high) / 10))
