"""Correct a look's draws where a plain measurement knows better than the model."""

from collections.abc import Collection

import numpy as np

from abrnet.estimate import Parameters, estimate
from abrnet.inference.field_model import FieldModel
from abrnet.inference.signs import has_long_prefix, is_under_one_bit, swings_as_a_sine
from abrnet.inference.uncertainty import Floats
from abrnet.labels import FAMILIES, FIELD_CLASSES, NOISE, UNKNOWN, VERDICTS, WEAKEST_CARRIER, family_of
from abrnet.recognise.observation import Observation
from abrnet.signals.plan import NOMINAL_RATE

FM, FSK = FAMILIES["FM"], FAMILIES["FSK"]
FEWEST_SYMBOLS = 90  # the recipe has hardly a shorter signal, so the model's confidence in one is discounted
SLOW_TO_TELL = tuple(label for label in FIELD_CLASSES if label not in ("CW", "OOK"))
WHITE = 0.9  # of the rate; a converter's own steps fill so wide a band
# A bare carrier that is this brief, in seconds, may be one pulse of OOK. So much of its probability goes there.
LONGEST_PULSE, PULSE_SHARE = 0.01, 0.2
CONTENDER = 0.15  # the least probability of each side, for a doubt to be real
CLOCK_SNR_DB = 10  # below it, a clock can be there and not be found
# From this SNR the clock of four or more tones is hardly ever missed, so FM needs only this probability to contend.
CLEAR_SNR_DB, OUTSIDER = 20, 0.02
CLOCKLESS_SHARE = 0.75  # of the keyed classes' probability goes; the rest stays for keying too blurred to show a clock
CLOCKED_SHARE = 0.5  # of FM's probability goes if it has a clock and tones; the rest stays for data sent as audio


class _Doubts:
    def __init__(self, model: FieldModel, draws: Floats, observation: Observation) -> None:
        self._model, self._draws, self._observation = model, draws, observation
        self._extract, self._band = observation.signal.extract, observation.signal.band
        self._chances = dict(zip((*model.model.classes, *VERDICTS), draws.mean(axis=0)[:, 0].tolist(), strict=True))
        self._snr_db = float(10 * np.log10(self._band.power / self._band.noise))

    def signal_or_noise(self, is_off_dc: bool) -> None:
        extract, band = self._extract, self._band
        if extract.factor == 1 and is_under_one_bit(extract.samples, band.width > WHITE):
            self._move((*self._model.model.classes, UNKNOWN), NOISE)
        elif extract.is_passband and self._chance(["OFDM"]) > CONTENDER and has_long_prefix(band.samples):
            self._move([NOISE], "OFDM")
        elif band.is_line and band.power > WEAKEST_CARRIER * extract.stream_noise and is_off_dc:
            self._move([NOISE], "CW")  # only its power tells a carrier from a spur

    def signal_or_sidelobe(self) -> None:
        """Beside a strong neighbour the model suspects a sidelobe, which has no clock of its own."""
        likeliest = self._likeliest(self._model.model.classes)
        is_in_doubt = self._chances[likeliest] > 0.5 and self._chance([NOISE]) > CONTENDER
        is_clear = self._snr_db >= CLOCK_SNR_DB and not self._extract.is_passband
        if is_in_doubt and is_clear and self._measured(likeliest).symbol_rate:
            self._move([NOISE], likeliest)

    def keyed_or_analogue(self) -> None:
        """They make much the same waveforms, but only one has a symbol clock."""
        if self._snr_db < CLOCK_SNR_DB:
            return
        if min(self._chance(["OOK"]), self._chance(["AM-DSB"])) > CONTENDER and not self._measured("OOK").symbol_rate:
            self._move(["OOK"], "AM-DSB", CLOCKLESS_SHARE)
        blurred, keyed = ("GFSK", "FSK4", "MFSK"), self._likeliest(FSK)
        is_clear = self._snr_db > CLEAR_SNR_DB and keyed in ("FSK4", "MFSK")
        if self._chance(FM) > (OUTSIDER if is_clear else CONTENDER):
            found = self._measured(keyed)
            if found.symbol_rate and found.deviation:
                self._move(FM, keyed, CLOCKED_SHARE)
            elif not found.symbol_rate and self._chance(blurred) > CONTENDER:
                self._move(blurred, self._likeliest(FM), CLOCKLESS_SHARE)

    def sweep_or_tone(self) -> None:
        is_in_doubt = min(self._chance(FM), self._chance(["CHIRP"])) > CONTENDER
        if is_in_doubt and swings_as_a_sine(self._observation.signal.frequency):
            self._move(["CHIRP"], self._likeliest(FM))

    def too_brief(self) -> None:
        extract = self._extract
        if extract.stop - extract.start < LONGEST_PULSE * (extract.sample_rate or NOMINAL_RATE):
            self._move(["CW"], "OOK", PULSE_SHARE)
        if (symbols := self._band.width * len(extract.samples)) < FEWEST_SYMBOLS:
            self._move(SLOW_TO_TELL, UNKNOWN, 1 - symbols / FEWEST_SYMBOLS)

    def _chance(self, labels: Collection[str]) -> float:
        """As the model gave it, before any correction."""
        return sum(self._chances.get(label, 0) for label in labels)

    def _likeliest(self, labels: Collection[str]) -> str:
        return max(labels, key=lambda label: self._chances.get(label, -1))

    def _measured(self, label: str) -> Parameters:
        return estimate(self._observation.tuned.samples, label, family_of(label), self._snr_db)

    def _move(self, sources: Collection[str], target: str, share: float = 1.0) -> None:
        self._model.move(self._draws, sources, target, share)


def settle_doubts(model: FieldModel, draws: Floats, observation: Observation, is_off_dc: bool) -> None:
    doubts = _Doubts(model, draws, observation)
    doubts.signal_or_noise(is_off_dc)
    doubts.signal_or_sidelobe()
    doubts.keyed_or_analogue()
    doubts.sweep_or_tone()
    doubts.too_brief()
