"""Turn hits into transmissions, each with its own start, end and band.

A new signal is only watched at first. Once it has ended, or has lasted for a while, it is outlined again with all
that has been seen of it, joined with its kin, and from then on followed.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from abrnet.dsp import Samples
from abrnet.signals.activity import Gate
from abrnet.signals.bands import MINOR_SHARE, Band, joined
from abrnet.signals.box import Box, covers
from abrnet.signals.detect import Detector
from abrnet.signals.floor import FLOOR_SAMPLES, Floor
from abrnet.signals.hits import HitPool, Seed
from abrnet.signals.intake import CLIPPED_SHARE, Intake
from abrnet.signals.kinship import Kin, Kinship
from abrnet.signals.outline import BINS_ACROSS, LEAST_FRAMES, WIDE, Outliner
from abrnet.signals.passband import OUTWEIGHS, Passband
from abrnet.signals.plan import Plan, Search
from abrnet.signals.spectrogram import Spectrogram
from abrnet.signals.spurious import is_click, is_rise_of_floor, is_spur
from abrnet.signals.tape import Tape
from abrnet.signals.track import Track

MOST_SIGNALS = 128  # followed at once; past this the weakest are passed over
MOST_OUTLINES = 1024  # in a step, which bounds its cost
LEAST_SAMPLES = 128  # fewer have no spectrum to speak of
WARM_UP = 2**12  # samples before the first search
SYMBOLS_TO_DECIDE = 200  # a slow signal is watched for so many, within a second, so that its tones can be joined
PULSE_GAP = 4  # times its length, within which a pulse has its fellows
OUTLASTS = 4  # times; the boxes of one sweep differ by less in length
GROWN = 0.2  # of its length; a signal that has grown by less since it was outlined keeps that outline
OVERDRIVEN = 0.1  # of the samples at the converter's limit, from which the floor sinks
CLUTTER_SECONDS = 4  # after which a hump or spur that was called noise gets another look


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
        self._hits, self._passband = HitPool(), Passband(self._outliner)
        self.floor: Floor | None = None
        self.tracks: list[Track] = []  # followed, or lately closed
        self.passed_over = 0
        self._closed: set[Track] = set()
        self._watched: list[Track] = []
        self._clutter: list[Box] = []  # each until its `stop`

    @property
    def settled(self) -> int:
        """Up to where no transmission will be found to start or stop."""
        edges = [track.start for track in self._watched]
        edges += [track.stop for track in self.tracks if track.is_open and not track.is_muted]
        lag = min(self._detector.lag, self.plan.interval) if self._passband.checked else self.plan.memory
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
        now, self._is_last = self.tape.stop, is_last
        if now < (LEAST_SAMPLES if is_last else WARM_UP):
            return
        self.floor = floor = self._latest_floor()
        self._follow(floor)
        loud = [t for t in self.tracks + self._watched if t.band.width > WIDE or t.band.power > floor.power]
        is_due = not any(track.is_open for track in loud) and self._passband.is_due(floor, is_last)
        if is_due and (found := self._passband.candidate(floor, max((track.stop for track in loud), default=0))):
            self._admit(passband := self._new_track(*found, floor, is_passband=True))
            yield passband
        on_air = [track for track in self.tracks if track.is_open]
        has_wide = any(track.band.width > WIDE for track in on_air)
        steady = [track.band for track in on_air if track.start <= now - self.plan.step]
        self._hits.add(self._detector.search(floor, self.search, now, is_last, steady, not has_wide))
        recent = now - self.plan.step - self._detector.lag
        self._hits.spend(track for track in self.tracks if track.is_open or track.stop > recent)
        for track in self._watched:
            if track.band.is_sweeping:  # it may have swept on, out of its box
                self._reoutline(track)
        self._hits.lend(self._watched)
        outlines = 0
        while True:
            while outlines < MOST_OUTLINES and (seed := self._hits.strongest()):
                self._watch(seed, floor)
                outlines += 1
            ripe = [track for track in self._watched if self._is_ripe(track)]
            if not ripe:
                break
            stale = [track for track in ripe if self._is_stale(track)]
            track = max(stale or ripe, key=lambda track: track.band.power)
            if stale:
                self._reoutline(track)
            elif self._decide(track):
                yield track
        self._hits.clear()

    def dismiss(self, track: Track) -> None:
        """The track holds no signal. If it goes on, it joins the floor for a while, so as to hide no stronger one."""
        if track.is_passband:
            self.tracks.remove(track)
        elif track.is_open:
            self._clutter.append(Box(track.band, 0, self.tape.stop + CLUTTER_SECONDS * self.plan.second, 0))
        track.is_muted, track.is_open = True, False

    def cut(self, track: Track, position: int) -> Track:
        """Another transmission has followed this one at once, in the same band. Returns that one."""
        following = replace(track, start=position, shadows=[], drift=0.0)
        track.stop, track.is_open = position, False
        self.tracks.append(following)
        return following

    def neighbours(self, track: Track, slack: int = 0) -> list[Track]:
        start, stop = track.start - slack, track.stop + slack
        others = self.tracks + self._watched
        return [
            other for other in others if not other.is_muted and other.shares_time(start, stop) and other is not track
        ]

    def is_on_a_skirt(self, track: Track) -> bool:
        """Whether, for most of its time, it lies close beside a far stronger signal or hump of noise."""
        quarter = track.length // 4
        others = [
            other.band
            for other in self.tracks + self._watched
            if other.start <= track.start + quarter and (other.is_open or other.stop >= track.stop - quarter)
        ]
        return any(
            track.band.power < MINOR_SHARE * band.power and track.gap_to(band) < band.width / 2
            for band in (*others, *(box.band for box in self._clutter))
        )

    def _new_track(self, box: Box, seed: Seed, floor: Floor, **more: Any) -> Track:
        track = Track(**vars(box), seed=seed, floor=floor, outlined=self.tape.stop, **more)
        if self._is_last:
            track.close(self.tape.stop)
        return track

    def _latest_floor(self) -> Floor:
        floor = Floor.of(self.tape, self._spectrograms, max(self.tape.stop - max(self.plan.step, FLOOR_SAMPLES), 0))
        if self.floor:
            is_overdriven = self.intake.clipped(floor.start, floor.stop) > OVERDRIVEN * (floor.stop - floor.start)
            floor.succeed(self.floor, is_overdriven, self.plan.patience)
        return floor

    def _follow(self, floor: Floor) -> None:
        now = self.tape.stop
        for box in self._clutter:  # under a signal, it cannot be looked at again
            if any(track.is_open and track.gap_to(box.band) < 0 for track in self.tracks + self._watched):
                box.stop = now + CLUTTER_SECONDS * self.plan.second
        self.tracks = [track for track in self.tracks if track.is_open or track.stop > self.tape.start]
        self._clutter = [box for box in self._clutter if box.stop > now and self._is_still_there(box.band)]
        floor.clutter = [
            (box.band.centre, box.band.width * (not box.band.is_line), box.band.power) for box in self._clutter
        ]
        on_air = [track for track in self.tracks if track.is_open]
        # A wide signal goes first, so that it is known for how long it masks the narrow ones.
        self._hear(sorted(on_air + self._watched, key=lambda track: -track.band.width), floor)
        # A line may drift out of its few bins while it is still watched.
        for track in on_air + [track for track in self._watched if track.band.is_line]:
            if track.is_open:
                track.refit(self._spectrograms, self.plan, floor, on_air)

    def _hear(self, tracks: list[Track], floor: Floor) -> None:
        on_air, step = [track for track in self.tracks if track.is_open], (floor.stop - self.plan.step, floor.stop)
        heard = [track for track in self.tracks + self._watched if track.shares_time(*step) and not track.is_muted]
        for track in tracks:
            if self.search.hang is None:
                track.hang = max(track.hang, self.plan.least_hang(track.length))
            track.follow(self._spectrograms, self.plan, floor, on_air, heard)
            if self._is_last:
                track.close(floor.stop)

    def _is_still_there(self, clutter: Band) -> bool:
        if clutter.is_line:
            return True  # it hides too little to be worth the long transforms
        now, gate = self.tape.stop, Gate(self._spectrograms, self.plan, clutter)
        return bool(gate.runs(now - self.plan.step - gate.blur, now, 0))

    def _known(self, start: int, itself: Track | None = None) -> list[Box]:
        """The other signals. A watched one that began with this one, lies across it or sweeps may be part of it."""
        own = itself.band if itself and itself.is_joined else None
        known: list[Box] = [
            track
            for track in self.tracks
            if not track.is_muted or not (track.band.width > WIDE or (own and track.gap_to(own) < 0))
        ]
        for other in self._watched:
            is_apart = abs(other.start - start) > self.plan.step // 4 or not other.is_open
            if itself:
                band = itself.band
                is_apart = other.drowns(band) or other.masks(band) or (is_apart and other.gap_to(band) > 0)
            if is_apart and other is not itself and not other.band.is_sweeping:
                known.append(other)
        return known

    def _watch(self, seed: Seed, floor: Floor) -> None:
        box = self._outliner.outline(seed, floor, self._known(seed.start))
        if box is None or any(box.repeats(other) for other in self._watched):
            self._hits.spend_around(seed)
            return
        track = self._new_track(box, seed, floor)
        if is_rise_of_floor(track.band) or (is_spur(track, self.plan) and 2 * track.length >= self.plan.step):
            self._hits.spend([track])
            self.tracks.append(track)
            self.dismiss(track)
        else:
            self._watched.append(track)
            self._hits.lend([track])
            self._unmask(track, floor)

    def _unmask(self, wide: Track, floor: Floor) -> None:
        """The narrow signals under a new one may have taken it for their own, so they are followed again."""
        step_start = floor.stop - self.plan.step
        since, others = max(wide.start, step_start), self.tracks + self._watched
        if masked := [t for t in others if t.stop > since and wide.masks(t.band) and not t.is_muted]:
            for track in masked:
                track.rewind(step_start)
            self._hear(masked, floor)

    def _is_ripe(self, track: Track) -> bool:
        plan, band = self.plan, track.band
        # What seems a band with a carrier may be several slow signals, until there are frames that resolve them.
        resolved = bool(band.carrier) * 2 * LEAST_FRAMES * plan.size_for(band.width, BINS_ACROSS)
        longest = min(plan.second, plan.memory - 4 * plan.step)
        patience = max(plan.patience, min(max(SYMBOLS_TO_DECIDE / band.width, resolved), longest))
        return not track.is_open or self.tape.stop - track.start >= patience

    def _is_stale(self, track: Track) -> bool:
        if abs(track.drift) > track.band.width / 2:
            return False  # it has left its seed behind
        return track.stop - track.outlined > GROWN * track.length

    def _reoutline(self, track: Track) -> None:
        band, length = track.band, track.length
        if box := self._outliner.outline(track.seed, track.floor, self._known(track.start, track), track):
            track.set_band(box.band)
            track.sweep_gap = box.sweep_gap
            track.start, track.stop, track.hang, track.is_open = box.start, box.stop, box.hang, box.is_open
            if self._is_last:
                track.close(self.tape.stop)
        track.outlined = self.tape.stop
        kept = min(-track.gap_to(band) / band.width, track.length / length)
        if kept < 1 - GROWN:  # what it no longer accounts for is looked at again
            self._hits.take_back(track)
            self._hits.spend(self.tracks)
            self._hits.lend(self._watched)
        else:
            self._hits.lend([track])

    def _decide(self, track: Track) -> bool:
        """Join a ripe track with its kin. Returns whether it is now followed, as a transmission of its own."""
        if relative := self._relative(track):
            other, kin = relative
            is_minor = other.band.power < track.band.power if kin is Kin.ARTEFACT else other.length < track.length
            self._take_in(*((track, other) if is_minor and other in self._watched else (other, track)), kin)
            return False
        self._unwatch(track)
        track.is_muted = not self._is_wanted(track)
        self._admit(track)
        if track.is_muted and not self._is_left_out(track.band):
            self.dismiss(track)
        return not track.is_muted

    def _take_in(self, track: Track, watched: Track, kin: Kin) -> None:
        self._unwatch(watched)
        if kin is Kin.PART and (track.is_open or track in self._watched):
            track.set_band(joined(track.band, watched.band))
            track.hang, track.is_joined = self._outliner.hang(track.band), True
            if track in self._watched:
                track.start, track.stop = min(track.start, watched.start), max(track.stop, watched.stop)
                self._reoutline(track)
                return
        elif kin is not Kin.PULSE:
            track.cast(watched.band)
        elif track in self._watched:
            track.start, track.stop = min(track.start, watched.start), max(track.stop, watched.stop)
        watched.is_muted, watched.is_open = True, False
        self.tracks.append(watched)

    def _unwatch(self, track: Track) -> None:
        self._watched.remove(track)
        self._hits.write_off(track)

    def _relative(self, track: Track) -> tuple[Track, Kin] | None:
        pause = min(PULSE_GAP * track.length, self.plan.step) * track.band.is_line
        others = self.neighbours(track, self._kinship.slack(track.band) + pause)
        others += [t for t in self.tracks if t.is_muted and t.is_open and t.gap_to(track.band) < 0]
        is_clipped = self.intake.clipped(track.start, track.stop) > CLIPPED_SHARE * track.length
        for other, kin in self._kinship.relatives(track, others, self.tape.stop, is_clipped):
            is_watched = other in self._watched
            if kin is Kin.ARTEFACT:  # a weaker one that is reported stays so, and a new one is judged in its turn
                is_taken = (is_watched and self._is_ripe(other)) or other.band.power >= track.band.power
            else:  # a brief one that is over, and reported, cannot stand for this one
                is_taken = is_watched or other.is_open or OUTLASTS * other.length > track.length
            if is_taken:
                return other, kin
        return None

    def _is_wanted(self, track: Track) -> bool:
        """False for what a receiver itself makes, and for what the user's settings leave out."""
        band = track.band
        if is_click(track) or is_spur(track, self.plan) or is_rise_of_floor(band) or self._is_left_out(band):
            return False
        if band.width < WIDE:
            return True
        inside = sum(t.band.power for t in self.neighbours(track) if t.gap_to(band) < -t.band.width / 2)
        return inside < OUTWEIGHS * band.power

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
