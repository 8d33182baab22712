"""The life of one transmission: when it is looked at, and what is known of it so far."""

from typing import Any

from abrnet.dsp.spectrum import wrap
from abrnet.inference.doubts import FEWEST_SYMBOLS
from abrnet.inference.evidence import SURE, Evidence
from abrnet.inference.field_model import FieldModel
from abrnet.inference.look import Look, look_at
from abrnet.inference.signs import has_long_prefix
from abrnet.labels import NOISE, UNKNOWN
from abrnet.recognise.band import measure_band
from abrnet.signals.baseband import Baseband
from abrnet.signals.extract import Extractor
from abrnet.signals.outline import WIDE
from abrnet.signals.track import Track
from abrnet.signals.tracker import Tracker

FIRST_SYMBOLS, FIRST_SECONDS = 300, 1.0  # a first label waits for either
FULL_SYMBOLS, FULL_SECONDS = 2000, 2.0  # a look is complete with either; until then the first is taken again
LAST_SYMBOLS = 200  # an unseen end that is shorter tells nothing new
LONGEST_WAIT = 8  # report intervals between the looks at a signal that is sure
MOST_LOOKS = 4  # at once, back through what is unseen of a signal that stays unsure
LEAST_UNKNOWN_SNR = 2  # of a fainter hump with no sure name, not even its being a signal is known
DOUBTFUL = 0.15  # a first look that leaves noise a greater chance than this announces no signal yet
DC_HUMP = 0.05  # of the rate; a receiver's drift and flicker noise round DC are no wider
LONGEST_DOUBT = 0.25  # of the tape; waiting doubles a look's length, and its start must still be held
NOISE_LOOKS = 2  # in a row, after which only noise is left in a transmission's band


class Transmission:
    def __init__(self, model: FieldModel, tracker: Tracker, track: Track) -> None:
        self._model, self._tracker, self.track = model, tracker, track
        self.extractor = Extractor(tracker, track)
        self.evidence: Evidence | None = None
        self.signal_id: int | None = None  # given when it is first reported
        self.baseband: Baseband | None = None
        self.doubt: Look | None = None  # a look that contradicts the rest, until the next confirms or refutes it
        self.successor: Track | None = None
        self._seen = track.start  # up to where complete looks reach
        self._next_look = self._wait = self._noise_looks = 0
        self._drift = 0.0  # the track's, at the latest look
        self._clipped, self._counted = 0, track.start

    @property
    def offset(self) -> float:
        """Where it is now."""
        assert self.evidence
        return float(wrap(self.evidence.latest.offset + self.track.drift - self._drift))

    def advance(self, is_strongest: bool = False) -> None:
        """Take in the latest step, with a look if one is due. The strongest signal gets one in every interval."""
        track, tracker = self.track, self._tracker
        self._clipped += tracker.intake.clipped(self._counted, track.stop)
        self._counted = track.stop
        if track.is_muted:
            return
        if self._is_due(is_strongest):
            self._look()
        if track.is_open:
            self.extractor.keep_up()

    def values(self, is_whole: bool = False) -> dict[str, Any]:
        assert self.evidence
        values = self.evidence.values(self._tracker.intake.gain, is_whole) | {"signal_id": self.signal_id}
        return values if is_whole else values | {"offset": self.offset}

    @property
    def clipped_share(self) -> float:
        return self._clipped / max(self._counted - self.track.start, 1)

    def _is_complete(self, samples: int) -> bool:
        """A bare carrier has no symbols to count, and may yet turn out to be Morse."""
        assert self.evidence
        width = min(self.evidence.bandwidth, self.track.band.width) * (self.evidence.verdict.label != "CW")
        return samples * width >= FULL_SYMBOLS or samples >= FULL_SECONDS * self._tracker.plan.second

    def _is_due(self, is_strongest: bool) -> bool:
        track, evidence, now = self.track, self.evidence, self._tracker.tape.stop
        if evidence is None:
            return now >= self._next_look or not track.is_open
        unseen = track.stop - evidence.latest.stop
        if not track.is_open:
            enough = evidence.samples if evidence.is_sure and not self.doubt else evidence.samples // 4
            is_first = self._seen == track.start
            return unseen > enough and (is_first or unseen * evidence.bandwidth >= LAST_SYMBOLS)
        if self._seen == track.start:
            return unseen >= evidence.samples or self._is_complete(track.length)
        due = evidence.latest.stop + self._tracker.plan.patience if is_strongest else self._next_look
        return (now >= due or bool(self.doubt)) and self._is_complete(track.stop - self._seen)

    def _look(self) -> None:
        track, plan, now = self.track, self._tracker.plan, self._tracker.tape.stop
        is_first, stop = self._seen == track.start, track.stop
        known = min(self.evidence.bandwidth, track.band.width) if self.evidence and not is_first else None
        extract = self.extractor.extract(self._seen, stop, known)
        if track.is_rippled and self.evidence is None and not has_long_prefix(extract.samples):
            self._tracker.dismiss(track)  # only a cyclic prefix shows that the humps are one signal
            return
        band = measure_band(extract)
        width = min(band.width / extract.factor, track.band.width)
        if self.evidence is None and track.is_open and (stop - track.start) * width < FIRST_SYMBOLS:
            self._next_look = track.start + int(min(1.1 * FIRST_SYMBOLS / width, FIRST_SECONDS * plan.second))
            if now < self._next_look:
                return
        look = look_at(self._model, extract, band)
        if self.evidence is None and look.verdict.label != NOISE and self._may_be_noise(look):
            self._next_look = now + (stop - track.start)
            return
        if look.verdict.label == NOISE or (self.evidence is None and self._is_the_receivers(look)):
            self._noise_looks, self._seen = self._noise_looks + 1, stop
            if self.evidence is None or self._noise_looks >= NOISE_LOOKS:
                self._tracker.dismiss(track)
            return
        self._noise_looks, self._drift = 0, track.drift_in(look.stop - look.start)
        if self.evidence is None or is_first:
            self.evidence = Evidence(self._model, look)
        elif not self._weigh(self.evidence, look):
            return
        evidence, earliest = self.evidence, look.start
        for _ in range(MOST_LOOKS - 1):
            tape = self.extractor.tape_from(self._seen)
            if evidence.is_sure or (earliest - max(self._seen, tape.start)) * width < FULL_SYMBOLS:
                break
            extract = self.extractor.extract(self._seen, earliest, width)
            earlier = look_at(self._model, extract, measure_band(extract))
            earliest = earlier.start
            if earlier.verdict.label != NOISE:
                evidence.add(earlier)
        if self._is_complete(stop - self._seen) or not is_first:
            self._seen = stop
        self._wait = min(2 * self._wait or 1, LONGEST_WAIT) if evidence.is_sure else 1
        self._next_look = now + self._wait * plan.patience
        if look.has_carrier_at_dc and look.verdict.label != "OOK" and self._tracker.search.hang is None:
            track.hang = max(track.hang, plan.voice_hang)  # its carrier cannot be told from the receiver's spike

    def _may_be_noise(self, look: Look) -> bool:
        """Whether to wait for a longer first look, since a signal that is announced cannot be taken back."""
        track = self.track
        is_young = track.length < LONGEST_DOUBT * self._tracker.plan.memory
        return track.is_open and is_young and not track.is_passband and look.noise_chance > DOUBTFUL

    def _is_the_receivers(self, look: Look) -> bool:
        """Whether a first look is of a faint hump, the DC spike, or what may be noise in a suspect place."""
        label, is_unsure = look.verdict.label, look.verdict.family_confidence < SURE
        is_faint = (label == UNKNOWN or is_unsure) and look.power < LEAST_UNKNOWN_SNR * look.noise
        is_dc_spike = label == "CW" and look.is_at_dc
        is_passband = self.track.is_passband and label == "OFDM" and is_unsure
        return is_faint or is_dc_spike or is_passband or (look.noise_chance > DOUBTFUL and self._is_suspect(look))

    def _is_suspect(self, look: Look) -> bool:
        """Whether it lies where there is far more often noise than in the examples that taught the model."""
        track = self.track
        if track.is_passband or self._tracker.is_on_a_skirt(track):
            return True
        is_dc_drift = look.bandwidth < DC_HUMP and (look.is_at_dc or track.band.holds_dc)
        is_click = (look.stop - look.start) * look.bandwidth < FEWEST_SYMBOLS
        is_other_gain = look.bandwidth > WIDE and not look.verdict.family
        return look.verdict.label == UNKNOWN and (is_dc_drift or is_click or is_other_gain)

    def _weigh(self, evidence: Evidence, look: Look) -> bool:
        """Add a later look. Two in a row that contradict the rest are of a new transmission, and return False."""
        doubt, self.doubt = self.doubt, None
        if not evidence.is_contradicted_by(look):
            for agreed in (doubt, look) if doubt else (look,):
                evidence.add(agreed)
            return True
        if doubt and doubt.verdict.family == look.verdict.family:
            self.successor = self._tracker.cut(self.track, doubt.start)
        else:
            self.doubt, self._seen = look, look.stop
        return False
