"""The generator that field models learn from."""

import numpy as np
import pytest

from abrnet.labels import FAMILIES, UNKNOWN
from abrnet.synth import receiver
from abrnet.synth.digital import points_of
from abrnet.synth.field import random_scene
from abrnet.synth.strangers import HELD_OUT
from abrnet.synth.transmitters import FORMS, send

TRANSMITTERS = {f"{label} {i}": form.transmitter for label, forms in FORMS.items() for i, form in enumerate(forms)}


def test_every_class_has_a_transmitter():
    assert set(FORMS) == {*sum(FAMILIES.values(), ()), "OFDM", "CHIRP", "CW", UNKNOWN}


@pytest.mark.parametrize(
    ("label", "count", "kurtosis"),
    [("16PSK", 16, 1), ("QAM32", 32, 1.31), ("QAM128", 128, 1.343), ("QAM256", 256, 1.395), ("PAM8", 8, 1.762)],
)
def test_constellations_have_their_textbook_moments(label, count, kurtosis):
    power = np.abs(points_of(np.random.default_rng(0), label)) ** 2
    assert (len(power), np.mean(power**2) / power.mean() ** 2) == (count, pytest.approx(kurtosis, abs=1e-3))


def test_every_transmitter_keeps_to_its_band():
    for name, transmitter in (TRANSMITTERS | {name: kind for name, (kind, _) in HELD_OUT.items()}).items():
        shares = []
        for seed in range(5):
            power = np.abs(np.fft.fft(send(np.random.default_rng(seed), transmitter, 8000, 0.1))) ** 2
            assert power.mean() == pytest.approx(8000, rel=1e-3), name
            shares.append(power[np.abs(np.fft.fftfreq(8000)) < 0.075].sum() / power.sum())
        assert np.median(shares) > 0.8, name


def test_a_scene_depends_on_its_seed_alone():
    for seed in range(100):
        first, again = (random_scene(np.random.default_rng(seed)).samples for _ in range(2))
        assert first.dtype == np.complex64 and np.isfinite(first).all() and np.array_equal(first, again)


def test_an_overdriven_receiver_sits_at_full_scale():
    tone = 100 * np.exp(0.7j * np.arange(4000)).astype(np.complex64)
    values = [np.abs(receiver.digitise(np.random.default_rng(seed), tone, True).view(np.float32)) for seed in range(9)]
    assert np.median([np.mean(v > 0.95 * v.max()) for v in values]) > 0.6
