"""Turn hits into transmissions, each with its own start, end and band.

A new signal is only watched at first. Once it has ended, or has lasted for a while, it is outlined again with all
that has been seen of it, joined with its kin, and from then on followed.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import wrap
from abrnet.signals.activity import Gate
from abrnet.signals.bands import Band, wide_band
from abrnet.signals.box import Box, covers
from abrnet.signals.detect import HIT, Detector, Hits
from abrnet.signals.floor import MOST_CELLS, Floor
from abrnet.signals.intake import Intake
from abrnet.signals.kinship import Kin, Kinship
from abrnet.signals.outline import WIDE, Outliner, Seed
from abrnet.signals.plan import Plan, Search
from abrnet.signals.spectrogram import Spectrogram
from abrnet.signals.tape import Tape
from abrnet.signals.track import Track

MOST_SIGNALS = 128  # followed at once; past this the weakest are passed over
MOST_OUTLINES = 1024  # in a step, which bounds its cost
LEAST_SAMPLES = 128  # fewer have no spectrum to speak of
WARM_UP, FLOOR_SAMPLES = 2**12, 2**14  # samples before the first search, and in each floor at the least
LEAST_SYMBOLS = 24  # a shorter signal is a click
SYMBOLS_TO_DECIDE = 200  # a slow signal is watched for so many, within a second, so that its tones can be joined
LEAST_LINE = 0.003  # of all the noise; receivers are full of weaker spurs
DC_HERTZ, DC_SHARE = 1000, 0.001  # what lies wholly within both of DC is the receiver's hum and drift
CLIPPED_SHARE = 0.01  # of the samples; with more at the limit, the receiver makes harmonics
CLUTTER_SECONDS = 4  # after which a hump that was called noise gets another look
PASSBAND_RISE = 1.5  # times; a floor that rises so much may be a new signal that fills the band
LONGEST_PASSBAND_WAIT = 32  # report intervals between looks at a passband that holds only noise
OUTWEIGHS = 0.5  # of a wide band's power; if narrower signals in it have more, the rest is only their background


class Tracker:
    def __init__(self, plan: Plan, search: Search) -> None:
        self.plan, self.tape = plan, Tape(plan.memory)
        self._spectrograms = {size: Spectrogram(self.tape, size, plan.memory) for size in plan.sizes}
        self._outliner = Outliner(self.tape, self._spectrograms, plan, search)
        self._kinship = Kinship(self._spectrograms, plan)
        self.restart(search)

    def restart(self, search: Search) -> None:
        """Forget the stream so far."""
        self.search = self._outliner.search = search
        self.tape.rewind()
        for spectrogram in self._spectrograms.values():
            spectrogram.rewind()
        self.intake, self._detector = Intake(), Detector(self._spectrograms, self.plan)
        self.floor: Floor | None = None
        self.tracks: list[Track] = []  # followed, or lately closed
        self.passed_over = 0
        self._closed: set[Track] = set()
        self._watched: list[Track] = []
        self._clutter: list[Box] = []
        self._hits: Hits = np.empty(0, HIT)
        self._numbers = count(1)
        self._passband_noise: Floor | None = None  # when the passband was last found to hold none but noise
        self._passband_checked = self._passband_wait = 0

    @property
    def settled(self) -> int:
        """Up to where no transmission will be found to start or stop."""
        edges = [track.start for track in self._watched]
        edges += [track.stop for track in self.tracks if track.is_open and not track.is_muted]
        lag = min(self._detector.lag, self.plan.interval) if self._passband_checked else self.plan.memory
        return min([self.tape.stop - lag, *edges])

    @property
    def closed(self) -> list[Track]:
        """The tracks that have closed since this was last asked."""
        before, self._closed = self._closed, {track for track in self.tracks if not track.is_open}
        return [track for track in self.tracks if track in self._closed and track not in before]

    def advance(self, samples: Samples, is_last: bool = False) -> Iterator[Track]:
        """Take one step's samples, or fewer if they are the last, and yield each track that is now followed.

        The caller may `dismiss` a track before it asks for the next, which lets what lay under it be found.
        """
        if len(samples):
            self.tape.append(self.intake.admit(samples, self.tape.stop))
        now = self.tape.stop
        if now < (LEAST_SAMPLES if is_last else WARM_UP):
            return
        self.floor = floor = Floor.of(self.tape, self._spectrograms, max(now - max(self.plan.step, FLOOR_SAMPLES), 0))
        self._follow(floor, is_last)
        has_wide = any(track.is_open and track.band.width > WIDE for track in self.tracks)
        if not has_wide and (passband := self._passband(floor, is_last)):
            self._admit(passband)
            yield passband
            has_wide = not passband.is_muted
        hits = self._detector.search(floor, self.search, now, is_last, stop_band=not has_wide)
        self._hits = np.concatenate([self._hits, hits]) if len(self._hits) else hits
        self._assign_hits([*self.tracks, *self._clutter], self._watched)
        outlines = 0
        while True:
            while outlines < MOST_OUTLINES and self._watch_next(floor, is_last):
                outlines += 1
            ripe = [track for track in self._watched if self._is_ripe(track)]
            if not ripe:
                break
            track = max(ripe, key=lambda track: track.band.power)
            if self._decide(track, is_last):
                yield track
        self._hits = self._hits[self._hits["owner"] > 0]

    def dismiss(self, track: Track) -> None:
        """The track holds no signal. If it goes on, it joins the floor for a while, so as to hide no stronger one."""
        now = self.tape.stop
        if track.is_passband:
            self.tracks.remove(track)
        elif track.is_open:
            self._clutter.append(Box(replace(track.band, power=0), now, now + CLUTTER_SECONDS * self.plan.second, 0))
            self._clutter[-1].cast(track.band)
        track.is_muted, track.is_open = True, False

    def cut(self, track: Track, position: int) -> Track:
        """Another transmission has followed this one at once, in the same band. Returns that one."""
        following = replace(track, number=next(self._numbers), start=position, shadows=[], drift=0.0)
        track.stop, track.is_open = position, False
        self.tracks.append(following)
        return following

    def neighbours(self, track: Track) -> list[Track]:
        others = (other for other in (*self.tracks, *self._watched) if other is not track and not other.is_muted)
        return [other for other in others if other.shares_time(track.start, track.stop)]

    def _follow(self, floor: Floor, is_last: bool) -> None:
        now = self.tape.stop
        self.tracks = [track for track in self.tracks if track.is_open or track.stop > self.tape.start]
        self._clutter = [box for box in self._clutter if box.stop > now and self._is_still_there(box)]
        on_air = [track for track in self.tracks if track.is_open]
        for track in on_air + self._watched:
            track.follow(self._spectrograms, self.plan, on_air, now)
            if is_last:
                track.close(now)
        for track in on_air:
            if track.is_open:
                track.refit(self._spectrograms, self.plan, floor, [other for other in on_air if other is not track])

    def _is_still_there(self, clutter: Box) -> bool:
        now, gate = self.tape.stop, Gate(self._spectrograms, self.plan, clutter.shadows[0])
        return bool(gate.runs(now - self.plan.step - gate.blur, now, 0))

    def _assign_hits(self, followed: list[Box], watched: list[Track]) -> None:
        """Drop the free hits that followed signals account for, and set aside those of watched ones."""
        is_free = self._hits["owner"] == 0
        free, kept = self._hits[is_free], [self._hits[~is_free]]
        for box in (*followed, *watched):
            if not len(free):
                break
            if not box.is_open and box.stop + box.hang < free["start"].min():
                continue
            if box.band.power:
                taken = box.accounts_for(free)
            else:
                taken = free["margin"] < box.spill(free["centre"], free["reach"] + free["blur"])
            if box in watched:
                kept.append(free[taken])
                kept[-1]["owner"] = box.number  # type: ignore[attr-defined]
            free = free[~taken]
        self._hits = np.concatenate([*kept, free])

    def _release(self, track: Track) -> None:
        self._watched.remove(track)
        self._hits["owner"][self._hits["owner"] == track.number] = 0

    def _known(self, seed: Seed, itself: Track | None = None) -> list[Box]:
        """A watched signal that began with this one may be part of it, so it does not count as known."""
        start = itself.start if itself else seed.start
        slack = self.plan.step // 4
        apart = (t for t in self._watched if t is not itself and (abs(t.start - start) > slack or not t.is_open))
        clutter = (Box(box.band, 0, self.tape.stop, 0, shadows=box.shadows) for box in self._clutter)
        return [*(t for t in self.tracks if not (t.is_muted and t.band.width > WIDE)), *apart, *clutter]

    def _watch_next(self, floor: Floor, is_last: bool) -> bool:
        """Outline the strongest hit that nothing accounts for, if there is one."""
        hits = self._hits
        strength = np.where(hits["owner"] == 0, hits["density"], 0)
        if not strength.any():
            return False
        best = int(strength.argmax())
        seed = Seed(*(hits[name][best].item() for name in ("start", "stop", "centre", "reach", "density")))
        box = self._outliner.outline(seed, floor, self._known(seed))
        alike = (np.abs(wrap(hits["centre"] - seed.centre)) <= seed.reach + hits["reach"]) & (hits["owner"] == 0)
        alike &= (hits["start"] < seed.stop) & (hits["stop"] > seed.start)
        if box:  # only the seed's own hit is sure to be spent
            alike[:] = False
            alike[best] = True
        self._hits = hits[~alike]
        if box:
            track = Track(**vars(box), number=next(self._numbers), seed=seed, floor=floor, outlined=self.tape.stop)
            if is_last:
                track.close(self.tape.stop)
            self._watched.append(track)
            self._assign_hits([], [track])
        return True

    def _is_ripe(self, track: Track) -> bool:
        longest = min(self.plan.second, self.plan.memory - 4 * self.plan.step)
        patience = max(self.plan.patience, min(SYMBOLS_TO_DECIDE / track.band.width, longest))
        return not track.is_open or self.tape.stop - track.start >= patience

    def _reoutline(self, track: Track, is_last: bool) -> None:
        known = [
            box for box in self._known(track.seed, track) if not (box in self._watched and box.gap_to(track.band) < 0)
        ]
        if box := self._outliner.outline(track.seed, track.floor, known, track.whole):
            track.set_band(box.band)
            track.start, track.stop, track.hang, track.is_open = box.start, box.stop, box.hang, box.is_open
            if is_last:
                track.close(self.tape.stop)
        track.outlined = self.tape.stop

    def _decide(self, track: Track, is_last: bool) -> bool:
        """Join a ripe track with its kin. Returns whether it is now followed, as a transmission of its own."""
        if track.stop - track.outlined > 0.2 * (track.stop - track.start):
            self._reoutline(track, is_last)
            if not self._is_ripe(track):
                return False
        while relative := self._relative(track):
            other, kin = relative
            if other in self._watched and (kin is Kin.PART or other.band.power < track.band.power):
                self._release(other)
                if kin is Kin.PART:
                    track.whole = _joined(track.band, other.band)
                    track.set_band(track.whole)
                    self._reoutline(track, is_last)
                else:
                    track.cast(other.band)
                    self._mute(other)
                self._assign_hits([other] if other.is_muted else [], [track])
                if not self._is_ripe(track):
                    return False
                continue
            self._release(track)
            if kin is Kin.PART and other.is_open:
                other.set_band(_joined(other.band, track.band))
                other.hang = self._outliner.hang(other.band)
            else:
                other.cast(track.band)
            self._mute(track)
            self._assign_hits([track], self._watched)
            return False
        self._release(track)
        track.is_muted = not self._is_wanted(track)
        self._admit(track)
        if track.is_muted and not self._is_left_out(track.band):
            self.dismiss(track)
        self._assign_hits([track], self._watched)
        return not track.is_muted

    def _mute(self, track: Track) -> None:
        track.is_muted, track.is_open = True, False
        self.tracks.append(track)

    def _relative(self, track: Track) -> tuple[Track, Kin] | None:
        now, others = self.tape.stop, self.neighbours(track)
        others += [t for t in self.tracks if t.is_muted and t.is_open and t.gap_to(track.band) < 0]
        if not others:
            return None
        is_clipped = self.intake.clipped(track.start, track.stop) > CLIPPED_SHARE * (track.stop - track.start)
        away = {other: wrap(other.band.centre - track.band.centre) for other in others}
        comparable = [other for other in others if 0.08 < other.band.power / track.band.power < 12]
        nearest = [
            min((o for o in comparable if side * away[o] > 0), key=lambda o: abs(away[o]), default=None)
            for side in (-1, 1)
        ]
        for other in sorted(others, key=lambda other: abs(away[other])):
            is_followed = other not in self._watched
            # A signal that is already reported stays one of its own, so it takes in even a stronger part.
            pair = (other, track) if other.band.power >= track.band.power else (track, other)
            kin = self._kinship.of(*pair, now, is_clipped, other in nearest)
            if kin is Kin.PART or (kin is Kin.ARTEFACT and not (is_followed and pair[0] is track)):
                return other, kin
        return None

    def _is_wanted(self, track: Track) -> bool:
        """False for what a receiver itself makes, and for what the user's settings leave out."""
        band = track.band
        if band.is_line:
            if band.power < LEAST_LINE * track.floor.cells.mean():
                return False
        elif (track.stop - track.start) * band.width < LEAST_SYMBOLS:
            return False
        if abs(band.centre) + band.main_lobe / 2 < min(DC_SHARE, DC_HERTZ / self.plan.second) + 1 / self.plan.sizes[-1]:
            return False
        if self._is_left_out(band):
            return False
        inside = sum(t.band.power for t in self.neighbours(track) if t.gap_to(band) < -t.band.width / 2)
        return band.width < WIDE or inside < OUTWEIGHS * band.power

    def _is_left_out(self, band: Band) -> bool:
        """With an offset alone, the user wants only the signal that is there."""
        offset = self.search.offset
        return offset is not None and not self.search.named and not covers(band, np.array(offset), band.width / 2)

    def _admit(self, track: Track) -> None:
        followed = [other for other in self.tracks if other.is_open and not other.is_muted]
        self.tracks.append(track)
        if track.is_open and not track.is_muted and len(followed) >= MOST_SIGNALS:
            weakest = min([*followed, track], key=lambda other: other.band.power)
            if weakest is not track:  # its transmission ends here, and it is followed on unseen
                weakest = self.cut(weakest, weakest.stop)
            weakest.is_muted = True
            self.passed_over += 1

    def _passband(self, floor: Floor, is_last: bool) -> Track | None:
        """The floor follows a signal that fills the band, so now and then the floor itself is a candidate."""
        now, before = self.tape.stop, self._passband_noise
        has_risen = before is not None and floor.cells.mean() > PASSBAND_RISE * before.cells.mean()
        if before and floor.cells.mean() < before.cells.mean() / PASSBAND_RISE:
            self._passband_noise = floor
        due = self._passband_checked + self._passband_wait if before else min(FLOOR_SAMPLES, self.plan.interval)
        if not (now >= due or has_risen or (is_last and not before)):
            return None
        if any(track.band.width > WIDE for track in self._watched):
            return None
        earliest, self._passband_noise, self._passband_checked = self._passband_checked, floor, now
        intervals = min(max(2 * self._passband_wait // self.plan.interval, 2), LONGEST_PASSBAND_WAIT)
        self._passband_wait = intervals * self.plan.interval
        raised = np.flatnonzero(floor.cells > floor.cells.max() / 3)
        flattened = np.minimum(floor.level, 8 * floor.cells)
        band = wide_band(flattened, raised[0] / MOST_CELLS - 0.5, (raised[-1] + 1) / MOST_CELLS - 0.5)
        frequencies = (np.arange(MOST_CELLS) + 0.5) / MOST_CELLS - 0.5
        inside = covers(band, frequencies)
        narrower = float((floor.level - floor.cells)[inside].sum()) / MOST_CELLS
        if narrower > OUTWEIGHS * band.power or self.search.allows(frequencies[inside]).mean() < 0.8:
            return None
        noise = before.within(band.low, band.high) if before and has_risen else min(band.noise, band.peak / 8)
        seed = Seed(max(floor.start, now - self.plan.step), now, band.centre, band.width / 2, band.peak)
        box = self._outliner.extent(replace(band, noise=noise), self._outliner.hang(band), seed, [])
        if box is None or box.start > floor.start + (now - floor.start) * 0.9:
            return None
        box.start = max(box.start, earliest if not has_risen else 0, self.tape.start)
        track = Track(**vars(box), number=next(self._numbers), seed=seed, floor=floor, outlined=now, is_passband=True)
        track.set_band(replace(band, noise=min(band.noise, noise) if not has_risen else noise))
        if is_last:
            track.close(now)
        return track


def _joined(first: Band, second: Band) -> Band:
    shift = first.centre + wrap(second.centre - first.centre) - second.centre
    low, high = min(first.low, second.low + shift), max(first.high, second.high + shift)
    power, peak = first.power + second.power, max(first.peak, second.peak)
    return Band(low, high, power, first.noise, peak, 0.8 * (high - low), first.carrier, skirt=first.skirt)
