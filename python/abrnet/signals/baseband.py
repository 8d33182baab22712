"""A transmission's own samples: centred, filtered and at a lower rate, in pieces that join without a seam."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.channel_filter import MARGIN, filter_channel
from abrnet.dsp.downconversion import FLAT, margin_of
from abrnet.dsp.oscillator import tone
from abrnet.dsp.spectrum import wrap
from abrnet.signals.extract import Extractor
from abrnet.signals.track import Track
from abrnet.signals.tracker import Tracker

MOST_OVERSAMPLING = 7.5  # times the bandwidth, which leaves room under 8 for a later, narrower measurement
SAMPLES_A_SYMBOL = 4.05  # at the least, where the stream has so many
TIGHTEST = 0.58  # bandwidths from the centre to the filter's edge, however near a neighbour is
WIDEST_CUTOFF = 0.4  # of a decimated rate, beyond which the filter would let aliases in
MOST_AT_ONCE = 16  # a higher factor is left to the polyphase decimator, which then costs less than long transforms
QUIET_SYMBOLS = 32  # before and after a burst, which covers the uncertainty of its edges
MOST_PIECE = 2**21  # samples of payload, or 16 MB
STREAMED_PIECE = 2**17  # likewise, of what is no burst. Larger ones, second after second, would fragment the heap
# Converted at once: samples of the stream, and at the least of the extract.
CHUNK, LEAST_CHUNK = 2**17, 2**13
# Bandwidths by which a signal moves before a new piece follows it: at first, when the move may be only the scatter of
# the measurement, and once it is known to drift.
FIRST_MOVE, LATER_MOVE = 0.2, 0.08


@dataclass
class Channel:
    """What the extract must hold. Frequencies are fractions of the stream's rate."""

    centre: float  # at the latest look
    drift: float  # since that look
    width: float
    reach: float  # from the centre to the filter's edge, where no neighbour is in the way
    symbol_rate: float = 0.0  # 0 if unknown
    quiet: int = 0  # samples before and after, if more are wanted than usual

    def factor(self, finest: int) -> int:
        """The multiple of `finest` by which to decimate: the highest that leaves room for the symbols and the reach."""
        symbols = int(1 / (SAMPLES_A_SYMBOL * (self.symbol_rate or self.width) * finest))
        least = math.ceil(1 / (MOST_OVERSAMPLING * self.width * finest))
        return max(min(symbols, max(int(FLAT / (self.reach * finest)), least)), 1) * finest


@dataclass
class Piece:
    samples: Samples
    start: int  # in the stream
    stop: int
    centre: float
    factor: int  # the stream's rate over the piece's
    is_last: bool


class Baseband:
    """The first `channel` fixes the rate. Later ones move the filter's edge, and the centre if the signal drifts."""

    def __init__(self, tracker: Tracker, track: Track, extractor: Extractor, channel: Channel) -> None:
        self._tracker, self._track, self._extractor = tracker, track, extractor
        self._quiet = max(int(QUIET_SYMBOLS / max(track.band.width, channel.width)), min(channel.quiet, track.hang))
        start = max(track.start - self._quiet, 0)
        tape = extractor.tape_from(start)
        self._factor = factor = channel.factor(tape.factor)
        self._start = self._stop = -(-max(start, tape.start) // factor) * factor
        self._longest = max(min(tracker.plan.second // factor, MOST_PIECE), 1) * factor
        self._chunk = max(CHUNK // factor, LEAST_CHUNK) * factor
        self._centre, self._drift, self._turn = channel.centre, track.drift, 0.0
        self._width, self._reach = channel.width, channel.reach
        self._least_move = FIRST_MOVE
        self._is_provisional = True  # the centre, until a piece has been sent
        self._held: list[Samples] = []

    def pieces(self, channel: Channel) -> list[Piece]:
        """Those that are complete. Call it after each step, up to the one that closes the track."""
        track, factor = self._track, self._factor
        self._width, self._reach = channel.width, max(self._reach, channel.reach)
        margin = MARGIN * factor + margin_of(factor)
        end = min(track.stop + self._quiet, self._tracker.tape.stop - margin * track.is_open) // factor * factor
        end = max(end, self._stop + factor * (not track.is_open and not self._held))
        pieces = []
        while self._stop < end:
            has_moved = self._has_moved(channel)
            if has_moved:
                self._is_provisional = False
            if self._held and (has_moved or self._stop - self._start == self._longest):
                pieces += self._send(channel, False)
            if has_moved:
                centre = wrap(channel.centre + channel.drift)
                self._turn = (self._turn + (centre - self._centre) * self._stop) % 1  # so that the phase runs on
                self._centre, self._drift, self._least_move = centre, track.drift, LATER_MOVE
            self._convert(min(end, self._start + self._longest, self._stop + self._chunk), margin)
        return pieces if track.is_open else pieces + self._send(channel, True)

    def _has_moved(self, channel: Channel) -> bool:
        """The looks and the track must agree, since speech and data move each of them alone."""
        seen, followed = wrap(channel.centre + channel.drift - self._centre), self._track.drift - self._drift
        least = self._least_move * channel.width
        return bool(abs(seen) > least and followed * math.copysign(2, seen) > least)

    def _cutoff(self) -> float:
        """Halfway to the nearest neighbour, if that is within reach; as a fraction of the extract's rate."""
        track, reach = self._track, self._reach
        for other in self._tracker.neighbours(track):
            near_edge = abs(wrap(other.band.centre - self._centre)) - other.band.width / 2
            if near_edge > self._width / 4:  # no filter parts signals that lie across each other
                reach = min(reach, max((near_edge + self._width / 2) / 2, TIGHTEST * self._width))
        return min(reach * self._factor, 0.5 if self._factor == 1 else WIDEST_CUTOFF)

    def _convert(self, stop: int, margin: int) -> None:
        factor, cutoff = self._factor, self._cutoff()
        tape = self._extractor.tape_from(self._stop - margin)
        tape = self._tracker.tape if factor % tape.factor else tape
        span = self._stop - MARGIN * factor, stop + MARGIN * factor
        gain = cmath.exp(2j * math.pi * self._turn) / self._tracker.intake.gain
        if factor > MOST_AT_ONCE * tape.factor:
            samples = filter_channel(tape.tune(*span, self._centre, factor), 0, 0, 1, cutoff, gain)
        else:
            start, centre = self._stop // tape.factor, (self._centre - tape.centre) * tape.factor
            samples = filter_channel(tape.read(*span), start, centre, factor // tape.factor, cutoff, gain)
        self._held.append(samples)
        self._stop = stop

    def _send(self, channel: Channel, is_last: bool) -> list[Piece]:
        """All that is held: a whole burst in one piece, and anything else in small ones."""
        if self._is_provisional and (error := channel.centre - self._centre):
            # The first look may have seen only a preamble, or one tone. The later ones know better.
            start = self._start
            for part in self._held:
                part *= tone(-error * self._factor, len(part), -error * start % 1)
                start += len(part) * self._factor
            self._centre = channel.centre
        self._is_provisional = False
        if not is_last:
            self._longest = min(self._longest, STREAMED_PIECE * self._factor)
        pieces = []
        while self._held:
            lengths = np.cumsum([len(part) * self._factor for part in self._held])
            count = max(int(lengths.searchsorted(self._longest, "right")), 1)
            parts, self._held = self._held[:count], self._held[count:]
            start, self._start = self._start, self._start + int(lengths[count - 1])
            samples = np.concatenate(parts) if count > 1 else parts[0]
            pieces.append(Piece(samples, start, self._start, self._centre, self._factor, is_last and not self._held))
        return pieces
