"""Modulation classification with ABRNet. Nothing in this package imports GNU Radio."""

__version__ = "0.1.0"
