"""A field model that a user stored must keep its predictions, whatever becomes of the front end."""

import json
from pathlib import Path

import numpy as np
import pytest

from abrnet import classify
from scenes import noise, qpsk, remote_control

STORED = Path(__file__).parent / "stored"


def scenes():
    packet = np.pad(remote_control(100, -0.2, 25), 8000)
    return {"steady": qpsk(30_000, 8, 0.1, 20) + noise(30_000), "burst": packet + noise(len(packet))}


@pytest.mark.parametrize("name", scenes())
def test_a_model_of_front_end_1_keeps_its_predictions(name):
    expected = json.loads((STORED / "field-1.json").read_text())[name]
    reports = classify(scenes()[name], STORED / "field-1.abrnet", sample_rate=1e6)
    for report, stored in zip(reports, expected, strict=True):
        assert (report["label"], report["sample_start"]) == (stored["label"], stored["sample_start"])
        assert list(report["probabilities"]) == pytest.approx(stored["probabilities"], abs=0.01)
