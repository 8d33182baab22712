"""The generator, against what is known of the real RadioML 2016.10a."""

import numpy as np
import pytest

from abrnet.io.datasets import Kind, load_dataset
from abrnet.labels import RADIOML_CLASSES
from abrnet.synth.radioml import generate
from abrnet_cli.main import main

# True full-band SNR less twice the label, in dB, as measured on real 2016.10b frames.
MEASURED_OFFSETS = {
    **{"BPSK": 5.5, "QPSK": 5.4, "8PSK": 4.8, "PAM4": 11.8, "QAM16": 15.5, "QAM64": 21.8},
    **{"GFSK": 4.9, "CPFSK": 5.0, "WBFM": 5.6, "AM-DSB": 5.1},
}


@pytest.fixture(scope="module")
def made():
    return generate(300, seed=3)


@pytest.fixture(scope="module")
def cell(made):
    iq, modulation, snr = made

    def frames(name, label):
        chosen = iq[(modulation == name) & (snr == label)]
        return chosen[:, 0] + 1j * chosen[:, 1]

    return frames


def spectrum(frames):
    return (np.abs(np.fft.fft(frames * np.hanning(128))) ** 2).mean(0)


def without_start_ups(frames):
    """About 1% of a linear class's frames hold no signal yet, and are scaled up like any other."""
    roughness = np.abs(np.diff(frames)).sum(1)
    return frames[roughness < np.quantile(roughness, 0.97)]


def steps(frames):
    return np.angle(frames[:, 1:] * frames[:, :-1].conj())


def test_the_grid_and_the_whole_sets_statistics(made):
    iq, modulation, snr = made
    assert (iq.shape, iq.dtype) == ((11 * 20 * 300, 2, 128), np.float32)
    assert set(zip(modulation, snr, strict=True)) == {(c, s) for c in RADIOML_CLASSES for s in range(-20, 20, 2)}
    np.testing.assert_allclose(np.hypot(iq[:, 0], iq[:, 1]).sum(1), 1, rtol=1e-5)
    assert len({frame.tobytes() for frame in iq}) == len(iq)
    assert np.sqrt((iq**2).mean()) == pytest.approx(0.0060486, rel=0.01)
    assert iq[:, 1].mean() == pytest.approx(-6.17e-4, rel=0.2)
    assert np.angle(iq[:, 0].mean() + 1j * iq[:, 1].mean(), deg=True) == pytest.approx(-83.5, abs=12)


@pytest.mark.parametrize(("name", "offset"), MEASURED_OFFSETS.items())
@pytest.mark.parametrize("label", [-2, 2])
def test_the_true_snr_is_twice_the_label_plus_the_classs_offset(cell, name, offset, label):
    power = spectrum(without_start_ups(cell(name, label)))
    noise = power[32:96].mean()
    assert 10 * np.log10(power.mean() / noise - 1) == pytest.approx(2 * label + offset, abs=1.0)


def test_am_ssb_is_white_noise_at_any_label(cell):
    power = spectrum(cell("AM-SSB", 18)).reshape(16, 8).mean(1)
    np.testing.assert_allclose(power / power.mean(), 1, atol=0.12)


def test_the_carrier_phase_is_far_from_uniform(cell):
    carriers = cell("AM-DSB", 18).mean(1)
    resultant = (carriers / np.abs(carriers)).mean()
    assert np.angle(resultant, deg=True) == pytest.approx(-73, abs=10)
    assert abs(resultant) == pytest.approx(0.74, abs=0.08)


def test_over_half_of_wbfm_is_a_bare_carrier(cell):
    swing = np.cumsum(steps(cell("WBFM", 18)), axis=1).std(1)
    assert (swing < 0.02).mean() == pytest.approx(0.55, abs=0.08)
    assert 0.05 < np.median(swing[swing > 0.02]) < 1.1


@pytest.mark.parametrize(("name", "deviation"), [("GFSK", 0.1), ("CPFSK", np.pi / 16)])
def test_the_fsk_deviations(cell, name, deviation):
    assert np.quantile(np.abs(steps(cell(name, 18))), 0.85) == pytest.approx(deviation, rel=0.1)


def test_linear_classes_have_eight_samples_a_symbol_and_a_rolloff_of_035(cell):
    frames = without_start_ups(cell("QPSK", 18))
    assert 13 + spectrum(np.abs(frames) ** 2)[13:64].argmax() == 128 / 8
    power = spectrum(frames)
    assert power[8] / power[:3].mean() == pytest.approx(0.5, abs=0.15)
    assert power[14:115].sum() < 0.002 * power.sum()


def test_generate_writes_the_seeds_frames_as_a_dataset(tmp_path, capsys):
    path = tmp_path / "frames.npz"
    command = ["generate", "-o", str(path), "--frames-per-cell", "2"]
    assert main([*command, "--seed", "5"]) == 0
    dataset = load_dataset(path)
    assert dataset.kind is Kind.REGENERATED
    np.testing.assert_array_equal(dataset.read(np.arange(440)), generate(2, seed=5)[0])

    before = path.read_bytes()
    assert main(command) == 1
    assert "--force" in capsys.readouterr().err
    assert path.read_bytes() == before
    assert main([*command, "--force"]) == 0
    assert not np.array_equal(load_dataset(path).read(np.arange(440)), dataset.read(np.arange(440)))
