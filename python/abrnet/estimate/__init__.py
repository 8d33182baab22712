"""Measure what a demodulator must be told: a transmission's centre, symbol rate, deviation, roll-off and sideband."""

from abrnet.estimate.families import estimate
from abrnet.estimate.parameters import Parameters

__all__ = ["Parameters", "estimate"]
