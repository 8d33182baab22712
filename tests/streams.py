"""Signals with known labels, and checks that hold for the results of any stream."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from abrnet.inference.results import as_dicts
from abrnet.synth.radioml import regenerated_dataset


@cache
def clean_frames(label, count=40):
    """RadioML frames of one class at high SNR, end to end."""
    dataset = regenerated_dataset(frames_per_cell=10, seed=5)
    return dataset.windows(np.resize(dataset.select(label, min_snr=10), count)).ravel()


@cache
def field_signal(label, count=200_000, offset=0.1):
    from abrnet.synth.field import example_signal

    return example_signal(label, count, offset=offset)


def run_stream(stream, samples, tags=None, cuts=()):
    """Classify a new stream, in buffers that end at `cuts`."""
    stream.restart()
    batches = []
    for start, end in pairwise([0, *sorted(cuts), len(samples)]):
        inside = {
            key: (
                [at - start for at in offsets if start <= at < end],
                [value for at, value in zip(offsets, values, strict=True) if start <= at < end],
            )
            for key, (offsets, values) in (tags or {}).items()
        }
        batches += stream.push(samples[start:end], inside)
    return as_dicts(batches + stream.flush())


def column(results, key):
    return [result.get(key) for result in results]


def assert_tiled(results, end, start=0):
    """Every sample is in one result of rank 0, or is counted as skipped."""
    for result in results:
        if not result.get("rank"):
            assert result["sample_start"] == start + result.get("skipped", 0)
            start = result["sample_start"] + result["sample_count"]
    assert start == end


def assert_finite(results):
    for result in results:
        numbers = [*result["probabilities"], *result["class_variance"]]
        assert all(map(math.isfinite, numbers + [value for value in result.values() if isinstance(value, float)]))


def assert_same(results, expected, tolerance=1e-5):
    assert len(results) == len(expected)
    for result, wanted in zip(results, expected, strict=True):
        assert result.keys() == wanted.keys()
        for key, value in wanted.items():
            assert result[key] == (
                value if isinstance(value, str) or key == "classes" else pytest.approx(value, rel=0, abs=tolerance)
            ), key
