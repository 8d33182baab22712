"""Correct a look's draws where a plain measurement knows better than the model."""

import numpy as np

from abrnet.dsp import Samples
from abrnet.estimate import estimate
from abrnet.inference.field_model import FieldModel
from abrnet.inference.uncertainty import Floats
from abrnet.labels import FIELD_CLASSES, NOISE, UNKNOWN, WEAKEST_CARRIER, family_of
from abrnet.recognise.observation import Observation
from abrnet.signals.plan import NOMINAL_RATE

FEWEST_SYMBOLS = 90  # the recipe has hardly a shorter signal, so the model's confidence in one is discounted
SLOW_TO_TELL = tuple(label for label in FIELD_CLASSES if label not in ("CW", "OOK"))
# Keyed classes, and the analogue ones that make much the same waveform but have no symbol clock.
KEYED_OR_ANALOGUE = ((("GFSK", "FSK4", "MFSK"), ("NBFM", "WBFM")), (("OOK",), ("AM-DSB",)))
CONTENDER = 0.15  # the least probability of each side, for the doubt to be real
CLOCK_SNR_DB = 10  # below it, a clock can be there and not be found
# A bare carrier that is this brief, in seconds, may be one pulse of OOK. So much of its probability goes there.
LONGEST_PULSE, PULSE_SHARE = 0.01, 0.2
WHITE, MOST_STEPS = 0.9, 0.1  # of the rate, and of the samples; more steps make noise such as the model has learnt
CLOCKLESS_SHARE = 0.75  # of the keyed classes' probability goes; the rest stays for keying too blurred to show a clock


def _is_under_one_bit(samples: Samples) -> bool:
    """Whether a converter rests on one value, but for lone steps to the next, in I or Q or both."""
    steps = np.abs(samples - np.sort(samples[:64])[len(samples[:64]) // 2])
    steps = steps[steps > 0]
    return len(steps) < MOST_STEPS * len(samples) and steps.max(initial=0) < 1.5 * steps.min(initial=np.inf)


def settle_doubts(model: FieldModel, draws: Floats, observation: Observation, is_off_dc: bool) -> None:
    extract, band = observation.signal.extract, observation.signal.band
    if extract.factor == 1 and band.width > WHITE and _is_under_one_bit(extract.samples):
        model.move(draws, (*model.model.classes, UNKNOWN), NOISE)
        return
    if band.is_line and band.power > WEAKEST_CARRIER * extract.stream_noise and is_off_dc:
        model.move(draws, [NOISE], "CW")  # only its power tells a carrier from a spur
    if extract.stop - extract.start < LONGEST_PULSE * (extract.sample_rate or NOMINAL_RATE):
        model.move(draws, ["CW"], "OOK", PULSE_SHARE)
    if (snr_db := float(10 * np.log10(band.power / band.noise))) > CLOCK_SNR_DB:
        chances = dict(zip(model.model.classes, draws.mean(axis=0)[:, 0].tolist(), strict=False))
        for keyed, analogue in KEYED_OR_ANALOGUE:
            if min(sum(chances.get(label, 0) for label in side) for side in (keyed, analogue)) > CONTENDER:
                likeliest = max(keyed, key=lambda label: chances.get(label, 0))
                if not estimate(observation.tuned.samples, likeliest, family_of(likeliest), snr_db).symbol_rate:
                    model.move(draws, keyed, max(analogue, key=chances.__getitem__), CLOCKLESS_SHARE)
    if (symbols := band.width * len(extract.samples)) < FEWEST_SYMBOLS:
        model.move(draws, SLOW_TO_TELL, UNKNOWN, 1 - symbols / FEWEST_SYMBOLS)
