"""A field model that a user stored must keep its predictions, whatever becomes of the detector.

So all that `recognise` computes is pinned by stored extracts and what it made of them. Never make those again.
`python tests/test_field_format.py` pins a new group of features, and leaves the others' pins as they are.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from abrnet import classify
from abrnet.inference.field_model import FieldModel
from abrnet.inference.model_file import load_model
from abrnet.inference.settings import Settings
from abrnet.recognise.band import measure_band
from abrnet.recognise.features import GROUPS, measure, names
from abrnet.recognise.front_end import LATEST, FrontEnd
from abrnet.recognise.observation import observe
from abrnet.signals.extract import Extract
from scenes import noise, qpsk

STORED = Path(__file__).parent / "stored"
PINS = STORED / "features.safetensors"
# The fields of each stored extract that follow its samples.
EXTRACTS = {
    "QAM16 on DC": (0, 0, 1, 0.01, 0.25, (-0.5, 0.5), (), 9, 9, 1e6, False),
    "FSK between neighbours": (0, 0, 5, -0.2, 0.14, (-0.07, 0.08), ((0.02, 0.024),), 9, 45, 48e3, False),
    "OOK burst": (0, 0, 3, 0.1, 0.12, (-1.5, 1.5), (), 9, 27, 0, False),
    "OFDM that fills the band": (0, 0, 1, 0, 0.85, (-0.5, 0.5), (), 9, 900, 2e7, True),
    "AM, nearly a line": (0, 0, 4, 0.3, 0.1, (-2, 2), (), 9, 36, 2e5, False),
}
FRONT_ENDS = {"version 1": FrontEnd(), "version 2": LATEST}
MODELS = ("field-1", "taught-1", "field-2")
ROUNDING, MOVED_COUNT = 2e-3, 0.25  # another platform's rounding may move one value into a histogram's next bin
HISTOGRAMS = ("distributions", "constellation", "symbols", "frequency levels")


def observed(pins, name, front_end=LATEST):
    extract = Extract(pins[f"{name}/samples"].astype(np.float32).view(np.complex64), *EXTRACTS[name])
    return observe(extract, measure_band(extract), front_end)


def windows_summary(observation):
    return np.append(observation.windows[:, ::32].ravel().view(np.float32), observation.counts).astype(np.float32)


def probabilities(pins, name, stored):
    model = FieldModel(load_model(STORED / f"{stored}.abrnet"), Settings())
    return model.draw(observed(pins, name, model.front_end), 0).mean(axis=0).ravel()


@pytest.fixture(scope="module")
def pins():
    return load_file(PINS)


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_of_features_never_changes(pins, group):
    for name in EXTRACTS:
        signal = observed(pins, name).signal
        errors = np.abs(measure(signal, [group]) - pins[f"{name}/{group}"])
        changed = np.array(names(signal, [group]))[errors > ROUNDING].tolist()
        assert len(changed) <= 0.1 * len(errors) * (group in HISTOGRAMS), (name, changed)
        assert errors.max() < MOVED_COUNT, (name, changed)


@pytest.mark.parametrize("version", FRONT_ENDS)
@pytest.mark.parametrize("name", EXTRACTS)
def test_the_windows_never_change(pins, name, version):
    found = windows_summary(observed(pins, name, FRONT_ENDS[version]))
    np.testing.assert_allclose(found, pins[f"{name}/{version}"], atol=ROUNDING)


@pytest.mark.parametrize("stored", MODELS)
def test_a_stored_model_keeps_its_probabilities(pins, stored):
    for name in EXTRACTS:
        assert probabilities(pins, name, stored) == pytest.approx(pins[f"{name}/{stored}"], abs=0.02), name


def test_a_model_of_the_first_release_keeps_its_verdict_behind_the_detector():
    [stored] = json.loads((STORED / "field-1.json").read_text())["steady"]
    [report] = classify(qpsk(30_000, 8, 0.1, 20) + noise(30_000), STORED / "field-1.abrnet", sample_rate=1e6)
    assert report["label"] == stored["label"]
    assert np.argsort(report["probabilities"])[-4:].tolist() == np.argsort(stored["probabilities"])[-4:].tolist()


if __name__ == "__main__":
    old = load_file(PINS)
    new = {f"{name}/{group}": measure(observed(old, name).signal, [group]) for name in EXTRACTS for group in GROUPS}
    save_file(new | old, PINS)
