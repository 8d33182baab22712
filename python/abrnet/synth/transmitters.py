"""Every class's transmitters: its usual one, and the other forms in which it is met on the air."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.labels import UNKNOWN
from abrnet.synth import analogue, digital, keying, multicarrier, traffic
from abrnet.synth.chance import Generator
from abrnet.synth.filters import normalised, resampled
from abrnet.synth.strangers import Transmitter, odd_linear, stranger

WIDEST_DIRECT = 0.25  # wider signals are made oversampled, so that their skirts do not alias


@dataclass(frozen=True)
class Form:
    share: float  # of the scenes, relative to the other forms of all classes
    transmitter: Transmitter
    hertz: tuple[float, float] = (100, 2e7)  # the range of its bandwidth
    bursts: float = 0.22  # how often it comes in bursts
    slots: float = 0  # in time-division slots
    overdrives: float = 0  # so near that it drives the receiver far past full scale
    wide: float = 0.2  # fills much of the receiver's band
    least_snr_db: float = -np.inf  # below which it could not be told from a class, and would only blur that
    cycles: tuple[float, float] | None = None  # the range of its duration times its bandwidth, if not the usual


def _voice(share: float, transmitter: Transmitter, label: str, bursts: float = 0.22) -> Form:
    hertz = analogue.USUAL_HERTZ[label]
    return Form(share, transmitter, (0.75 * hertz, 1.3 * hertz), bursts, overdrives=0.04 * label.endswith("FM"))


def _linear(label: str) -> list[Form]:
    # The dense constellations are rare on the air, and are always scrambled.
    usual, other = {"BPSK": (0.6, 0.6), "QPSK": (0.6, 0.6), "8PSK": (0.6, 0.4), "QAM16": (0.6, 0.5)}.get(
        label, (0.6, 0)
    )
    other = other or (0.3 if label in ("OQPSK", "PI4QPSK", "PAM4", "QAM64") else 0.08)
    return [
        Form(usual, partial(digital.constellation, label=label)),
        Form(other, partial(traffic.linear_traffic, label=label), slots=0.06),
    ]


def _fsk(label: str, usual: Transmitter) -> list[Form]:
    other = Form(0.6, partial(traffic.fsk_traffic, label=label), bursts=0.4, slots=0.12, overdrives=0.12)
    return [Form(1.2 if label == "GFSK" else 0.9, usual, overdrives=0.05), other]


# The first form of each class is the usual one.
FORMS: dict[str, list[Form]] = {
    **{label: _linear(label) for label in digital.LINEAR_CLASSES},
    "GFSK": _fsk("GFSK", digital.gaussian_fsk),
    "CPFSK": _fsk("CPFSK", digital.plain_fsk),
    "FSK4": _fsk("FSK4", digital.multi_level_fsk),
    "MFSK": [Form(1.1, digital.many_tone_fsk, overdrives=0.02)],
    "OOK": [
        Form(0.9, digital.on_off),
        Form(1.3, keying.remote, (1e3, 4e5), overdrives=0.35, wide=0.05),
        Form(0.4, keying.morse, (30, 2e3), bursts=0, wide=0, cycles=(30, 600)),
        Form(0.3, keying.shallow, least_snr_db=8),
        Form(0.35, keying.pulse_train, (5e3, 1e7), bursts=0, wide=0.5),
        Form(0.35, keying.transponders, (1e6, 4e6), bursts=0, wide=0.8, cycles=(150, 3000)),
    ],
    "AM-DSB": [
        _voice(0.95, analogue.double_sideband, "AM-DSB"),
        Form(0.25, analogue.double_sideband),  # a simulation or a test set may give it any bandwidth
        Form(0.1, analogue.suppressed_carrier),
    ],
    "AM-SSB": [_voice(0.9, analogue.single_sideband, "AM-SSB", 0), Form(0.1, analogue.single_sideband, bursts=0)],
    "NBFM": [
        _voice(0.9, analogue.narrow_fm, "NBFM"),
        Form(0.45, analogue.narrow_fm, (4e3, 3e4)),
        Form(0.2, analogue.subcarrier_fm, (6e3, 2e4)),
    ],
    "WBFM": [
        _voice(0.7, analogue.wide_fm, "WBFM", 0),
        Form(0.5, analogue.wide_fm, (3e4, 1e6)),
        Form(0.08, analogue.subcarrier_fm, (3e4, 1e5), bursts=0),
    ],
    "OFDM": [
        Form(0.9, multicarrier.ofdm, wide=0.4),
        Form(0.3, multicarrier.featureless),
        Form(0.6, multicarrier.cellular, (1e6, 4e7), wide=0.7, cycles=(600, 50_000)),
        Form(0.45, multicarrier.broadcast, (5e3, 8e6), bursts=0, wide=0.85, cycles=(8000, 60_000)),
    ],
    "CHIRP": [Form(1, analogue.chirp, (5e3, 2e7), overdrives=0.05)],
    "CW": [
        Form(0.9, analogue.carrier, overdrives=0.06),
        Form(0.3, analogue.drifting_carrier, (20, 3e3), bursts=0, wide=0),
    ],
    UNKNOWN: [Form(1.7, stranger, least_snr_db=5), Form(2.2, odd_linear, least_snr_db=15)],
}


def random_form(rng: Generator, label: str | None = None) -> tuple[str, Form]:
    choices = [(name, form) for name in ([label] if label else FORMS) for form in FORMS[name]]
    shares = np.array([form.share for _, form in choices])
    return choices[rng.choice(len(choices), p=shares / shares.sum())]


def send(rng: Generator, transmitter: Transmitter, count: int, width: float) -> Samples:
    """A clean signal of unit power at DC, whose symbol clock bears no relation to `count`."""
    made = fft.next_fast_len(int(count * rng.uniform(1, 1.05)) + 8)
    factor = int(np.ceil(width / WIDEST_DIRECT))
    signal = transmitter(rng, made * factor, width / factor).astype(np.complex64)
    return normalised((resampled(signal, made) if factor > 1 else signal)[:count])


def transmit(rng: Generator, label: str, count: int, width: float) -> Samples:
    """A class in its usual form."""
    return send(rng, FORMS[label][0].transmitter, count, width)
