"""Datasets and recordings."""
