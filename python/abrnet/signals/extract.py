"""Cut a transmission out of the stream, loosely, for a look at it."""

from dataclasses import dataclass

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.downconversion import FLAT, margin_of
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import wrap
from abrnet.signals.tape import Tape
from abrnet.signals.track import Track
from abrnet.signals.tracker import Tracker

OVERSAMPLING = 8  # at the least, of the band in an extract, which then shows its surroundings too
LEAST_FACTOR = 3  # decimating by less costs more than it saves
MOST_SYMBOLS = 7000  # in one extract, which is all that a model takes
WIDE_BAND, WIDE_SAMPLES = 0.25, 2**16  # so wide a band gets so many samples, since OFDM's symbols can be long
ARCHIVED_SYMBOLS = 2000  # a signal that has fewer on the stream's tape gets a slower tape of its own
ARCHIVE_SECONDS = 2.5
ARCHIVE_OVERSAMPLING = 24


@dataclass
class Extract:
    """Frequencies are fractions of the extract's own rate, from its centre."""

    samples: Samples
    start: int  # in the stream
    stop: int
    factor: int  # the stream's rate over the extract's
    centre: float  # in the stream, as a fraction of its rate
    width: float  # of the band that the tracker found
    room: tuple[float, float]  # up to halfway to the neighbours
    notches: tuple[tuple[float, float], ...]  # what is ignored, and narrow signals that lie across this one
    noise: float  # the floor's density
    stream_noise: float  # the power of the noise in the whole stream
    sample_rate: float  # of the stream, in Hz; 0 if unknown
    is_passband: bool

    @property
    def offset(self) -> float:
        """Where the band lies. Samples that are not decimated are not mixed either."""
        return self.centre if self.factor == 1 else 0.0


class Extractor:
    """One for each transmission."""

    def __init__(self, tracker: Tracker, track: Track) -> None:
        self._tracker, self._track = tracker, track
        self._archive: Tape | None = None

    def keep_up(self) -> None:
        """Save a narrow signal's samples before the stream's tape drops them. Call it after each step."""
        tape, plan, band = self._tracker.tape, self._tracker.plan, self._track.band
        if band.width * plan.memory > ARCHIVED_SYMBOLS or plan.memory > ARCHIVE_SECONDS * plan.second:
            self._archive = None
            return
        archive = self._archive
        if archive and (abs(band.centre - archive.centre) + 2 * band.width) * archive.factor > FLAT:
            archive = None  # the signal has outgrown it
        oldest = archive.stop if archive else max(self._track.start - int(32 / band.width), tape.start)
        if oldest > tape.stop - plan.memory + 2 * plan.step:
            return
        if archive is None:
            factor = max(int(1 / (ARCHIVE_OVERSAMPLING * band.width)), 1)
            capacity = int(ARCHIVE_SECONDS * plan.second + plan.memory) // factor
            archive = Tape(capacity, band.centre, factor, oldest)
        self._archive = archive
        self._fill(archive)

    def tape_from(self, start: int) -> Tape:
        """The tape that reaches back so far, or else as far as any does."""
        if self._archive is None or start >= self._tracker.tape.start:
            return self._tracker.tape
        self._fill(self._archive)
        return self._archive

    def extract(self, start: int, stop: int, width: float | None = None) -> Extract:
        """The latest of these samples. `width` is the signal's, where it is known better than the track knows it."""
        tracker, track, band = self._tracker, self._track, self._track.band
        width = width or band.width
        start, stop = track.clearest(start, stop, neighbours := tracker.neighbours(track))
        start = max(start, stop - max(int(MOST_SYMBOLS / width), WIDE_SAMPLES * (width > WIDE_BAND)))
        tape = self.tape_from(start)
        factor = max(int(1 / (OVERSAMPLING * band.width)) // tape.factor, 1) * tape.factor
        factor = factor if factor >= LEAST_FACTOR else 1
        start = -(-max(start, tape.start) // factor) * factor
        stop = max(min(stop, tape.stop) // factor * factor, start + factor)
        centre = wrap(band.centre)
        samples = tape.read(start, stop) if factor == 1 else tape.tune(start, stop, band.centre, factor)
        if track.slope:
            samples = samples * phasor(
                -np.pi * track.slope * np.arange(start - track.stop, stop - track.stop, factor) ** 2.0
            )

        def relative(low: float, high: float) -> tuple[float, float]:
            middle = wrap((low + high) / 2 - centre)
            return (middle - (high - low) / 2) * factor, (middle + (high - low) / 2) * factor

        others = [other for other in neighbours if other.shares_time(start, stop)]
        heard = (other for other in others if other.stop > start)
        across = [o.band for o in heard if o.band.width < band.width / 8 and o.gap_to(band) < 0.3 * band.width]
        notches = (*tracker.search.ignore, *((other.low, other.high) for other in across))
        below, above = track.room(others)
        if named := tracker.search.named:
            below, above = max(below, min(named[0], band.low)), min(above, max(named[1], band.high))
        return Extract(
            samples,
            start,
            stop,
            factor,
            centre,
            band.width * factor,
            ((below - band.centre) * factor, (above - band.centre) * factor),
            tuple(relative(*notch) for notch in notches),
            band.noise / factor,
            (tracker.floor if band.is_line and tracker.floor else track.floor).power,  # a line cannot have raised it
            tracker.plan.sample_rate,
            track.is_passband,
        )

    def _fill(self, archive: Tape) -> None:
        tape, factor = self._tracker.tape, archive.factor
        stop = (tape.stop - margin_of(factor) * self._track.is_open) // factor * factor
        if stop > archive.stop:
            archive.append(tape.tune(archive.stop, stop, archive.centre, factor))
