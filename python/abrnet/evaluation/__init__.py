"""Splits, metrics, the ablation's statistics and the report's figures."""
