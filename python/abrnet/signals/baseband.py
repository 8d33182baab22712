"""A transmission's own samples: centred, filtered and at a lower rate, in pieces that join without a seam."""

import math
from dataclasses import dataclass

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.downconversion import FLAT, filtered, low_pass, margin_of
from abrnet.signals.extract import Extractor
from abrnet.signals.track import Track
from abrnet.signals.tracker import Tracker

MOST_OVERSAMPLING = 7.5  # times the bandwidth, which leaves room under 8 for a later, narrower measurement
SAMPLES_A_SYMBOL = 4.05  # at the least, where the stream has so many
TAPS = 129  # of the channel filter, whose edge is then about a quarter of the bandwidth wide
TIGHTEST = 0.58  # bandwidths from the centre to the filter's edge, however near a neighbour is
QUIET_SYMBOLS = 32  # before and after a burst, which covers the uncertainty of its edges
MOST_PIECE = 2**21  # samples of payload, or 16 MB
RECENTRE = 0.08  # bandwidths by which a signal drifts before a new piece follows it


@dataclass
class Channel:
    """What the extract must hold."""

    width: float
    reach: float  # from the centre to the filter's edge, where no neighbour is in the way
    symbol_rate: float = 0.0
    quiet: int = 0  # samples before and after, if more are wanted than usual


@dataclass
class Piece:
    samples: Samples
    start: int  # in the stream
    stop: int
    centre: float
    factor: int  # the stream's rate over the piece's
    is_last: bool


class Baseband:
    def __init__(self, tracker: Tracker, track: Track, extractor: Extractor, channel: Channel, centre: float) -> None:
        self._tracker, self._track, self._extractor, self._channel = tracker, track, extractor, channel
        self._quiet = max(int(QUIET_SYMBOLS / max(track.band.width, channel.width)), min(channel.quiet, track.hang))
        start = max(track.start - self._quiet, 0)
        tape = extractor.tape_from(start)
        factors = math.ceil(1 / (MOST_OVERSAMPLING * channel.width * tape.factor))
        if channel.symbol_rate:
            factors = min(factors, int(1 / (SAMPLES_A_SYMBOL * channel.symbol_rate * tape.factor)))
        self._factor = factor = max(factors, 1) * tape.factor
        self._start = self._stop = -(-max(start, tape.start) // factor) * factor
        self._longest = max(min(tracker.plan.second // factor, MOST_PIECE), 1) * factor
        self._centre, self._turn = centre, 0.0
        self._held: list[Samples] = []

    def pieces(self, centre: float) -> list[Piece]:
        """Those that are complete. Call it after each step, up to the one that closes the track."""
        track, factor, now = self._track, self._factor, self._tracker.tape.stop
        margin = TAPS // 2 * factor + margin_of(factor)
        end = (
            (min(track.stop, now - margin) if track.is_open else min(track.stop + self._quiet, now)) // factor * factor
        )
        end = max(end, self._stop + factor * (not track.is_open and not self._held))
        pieces = []
        while self._stop < end:
            has_moved = abs(centre - self._centre) > RECENTRE * self._channel.width
            if self._held and (has_moved or self._stop - self._start == self._longest):
                pieces.append(self._piece(False))
            if has_moved:
                self._turn = (self._turn + (centre - self._centre) * self._stop) % 1  # so that the phase runs on
                self._centre = centre
            self._convert(min(end, self._start + self._longest), margin)
        return pieces if track.is_open else [*pieces, self._piece(True)]

    def _convert(self, stop: int, margin: int) -> None:
        factor, channel = self._factor, self._channel
        tape = self._extractor.tape_from(self._stop - margin)
        tape = self._tracker.tape if factor % tape.factor else tape
        below, above = self._track.room(self._tracker.neighbours(self._track))
        room = max(min(self._centre - below, above - self._centre), TIGHTEST * channel.width)
        cutoff = min(min(channel.reach, room) * factor, 0.5 if factor == 1 else 1.5 * FLAT)
        samples = tape.tune(self._stop - TAPS // 2 * factor, stop + TAPS // 2 * factor, self._centre, factor)
        taps = low_pass(TAPS, round(cutoff, 3)) * np.complex64(np.exp(2j * np.pi * self._turn))
        self._held.append(filtered(samples, taps) / np.float32(self._tracker.intake.gain))
        self._stop = stop

    def _piece(self, is_last: bool) -> Piece:
        piece = Piece(np.concatenate(self._held), self._start, self._stop, self._centre, self._factor, is_last)
        self._start, self._held = self._stop, []
        return piece
