"""Cut a span of samples where its strongest signal starts and stops."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.activity import FRAME, Powers, channels_of, find_bursts, power_in, spectrogram, strongest_transient
from abrnet.dsp.bands import Band, Search, find_bands
from abrnet.dsp.spectrum import Spectrum

LEAST_SAMPLES = 64  # fewer have no spectrum to speak of
MAX_BURSTS = 24  # in a span; beyond it the shortest pauses are bridged, which bounds the cost
MAX_DEPTH = 3  # pauses are searched for weaker bursts, and their pauses too
HANG_SYMBOLS = 48
VOICE_BANDWIDTH, VOICE_HANG = 4000, 0.5  # Hz and seconds
FAINT_RATIO = 2  # of a band's mean power to its noise

Bursts = tuple[list[tuple[int, int]], int]  # where they start and stop, and their hang time, all in frames


@dataclass(frozen=True)
class Hang:
    """How long a pause may last within one transmission."""

    sample_rate: float = 0.0
    seconds: float | None = None

    def samples(self, width: float) -> int:
        if self.sample_rate and self.seconds is not None:
            return int(self.seconds * self.sample_rate)
        is_voice = width * self.sample_rate < VOICE_BANDWIDTH
        return int(max(HANG_SYMBOLS / width, is_voice * VOICE_HANG * self.sample_rate))


@dataclass
class Segment:
    start: int
    samples: Samples
    powers: Powers
    search: Search
    gain_db: float = 0.0  # by which the samples were scaled, to keep their squares within float32
    is_void: bool = False  # not one sample was finite
    hang: int = 0  # for a burst: for how many samples after its end it could still go on

    @classmethod
    def of(cls, samples: Samples, search: Search) -> "Segment":
        """Take samples at any gain. Those that are not finite count as silence."""
        values = np.ascontiguousarray(samples, np.complex64).view(np.float32)
        peak = np.maximum(values.max(initial=0), -values.min(initial=0))
        if not np.isfinite(peak):
            finite = np.isfinite(samples)
            return replace(cls.of(np.where(finite, samples, 0), search), is_void=not finite.any())
        doublings = 0 if 1e-4 < peak < 1e5 else -int(np.frexp(peak)[1])
        samples = (np.ldexp(values, doublings) if doublings else values).view(np.complex64)
        return cls(0, samples, spectrogram(samples), search, 20 * np.log10(2) * doublings)

    @property
    def stop(self) -> int:
        return self.start + len(self.samples)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.samples)

    @cached_property
    def bands(self) -> list[Band]:
        if len(self.samples) < LEAST_SAMPLES or self.spectrum.is_flat_line:
            return []
        return find_bands(self.samples, self.spectrum, self.search)

    @property
    def lead(self) -> Band | None:
        """The strongest band that stands above the floor."""
        return next((band for band in self.bands if not band.is_plateau), None)

    def part(self, first: int, last: int) -> "Segment":
        """From one frame up to another. The last frame takes the samples that follow it."""
        if (first, last) == (0, len(self.powers)):
            return self
        samples = self.samples[first * FRAME : last * FRAME if last < len(self.powers) else None]
        return replace(self, start=self.start + first * FRAME, samples=samples, powers=self.powers[first:last], hang=0)

    def first(self, count: int) -> "Segment":
        """Its first samples, with the spectrum and bands of the whole if they are most of it."""
        shorter = replace(self, samples=self.samples[:count], powers=self.powers[: count // FRAME])
        if count >= max(LEAST_SAMPLES, 0.8 * len(self.samples)):
            shorter.spectrum, shorter.bands = self.spectrum, self.bands
        return shorter


def _bursts_in(segment: Segment, band: Band, hang: Hang, most: int) -> Bursts:
    channels, frames = channels_of(band.centre, band.width), hang.samples(band.width) // FRAME
    floor = band.noise / band.width * channels.sum() / FRAME
    return find_bursts(power_in(segment.powers, channels), channels.sum(), floor, frames, most), frames


def _bursts_like_loudest(segment: Segment, channels: NDArray[np.bool_], hang: Hang, most: int) -> Bursts:
    """Brief bursts show poorly in a long segment's spectrum, so their band is taken from the loudest one."""
    power = power_in(segment.powers, channels)
    runs = find_bursts(power, channels.sum(), np.inf, 1, len(power))
    if not runs:
        return [], 0
    loudest = segment.part(*max(runs, key=lambda run: power[slice(*run)].sum()))
    seen = [band for band in loudest.bands if (channels_of(band.centre, band.width) & channels).any()]
    return _bursts_in(segment, replace(seen[0], noise=np.inf), hang, most) if seen else ([], 0)


def _bursts(segment: Segment, hang: Hang, most: int) -> Bursts:
    """The bursts of the strongest signal that has any."""
    search, lead = segment.search, segment.lead
    if lead and (found := _bursts_in(segment, lead, hang, most))[0]:
        if lead.power > FAINT_RATIO * lead.noise:
            return found
        return _bursts_like_loudest(segment, channels_of(lead.centre, lead.width), hang, most)

    allowed = channels_of(search.offset or 0, 1 if search.offset is None else search.bandwidth or 0)
    for low, high in search.ignore:
        allowed &= ~channels_of((low + high) / 2, high - low)
    if lead:
        allowed &= ~channels_of(lead.centre, 1.5 * lead.width)
    total = power_in(segment.powers, allowed)
    usual = np.median(total[:: len(total) // 1024 + 1])
    # A burst interrupts a steady signal only if it is the stronger, and is more than a click.
    rival = 2 * lead.power if lead else -np.inf
    if total.max() - usual <= rival or (channels := strongest_transient(segment.powers, allowed)) is None:
        return [], 0
    bursts, frames = _bursts_like_loudest(segment, channels, hang, most)
    return [(a, b) for a, b in bursts if not lead or (b - a > 3 and total[a:b].mean() - usual > rival)], frames


def split(segment: Segment, hang: Hang, resumes: bool = False, most: int = MAX_BURSTS, depth: int = 1) -> list[Segment]:
    """Segments that tile this one. With `resumes`, a transmission was under way when it began."""
    frames = len(segment.powers)
    bursts, hang_frames = _bursts(segment, hang, most) if frames > 3 and most and depth <= MAX_DEPTH else ([], 0)
    if not bursts:
        return [segment]
    # A frame more at each end keeps a burst's edges out of the pauses, where they would pass for signals.
    edges = np.clip(np.array(bursts) + np.array([-1, 1]), 0, frames).ravel()
    if edges[0] <= (hang_frames if resumes else 1):
        edges[0] = 0
    if edges[-1] >= frames - 1:
        edges[-1] = frames
    parts = []
    spare = (most - len(bursts)) // (len(bursts) + 1)
    for index, (first, last) in enumerate(pairwise(np.maximum.accumulate([0, *edges, frames]).tolist())):
        if first == last:
            continue
        part = segment.part(first, last)
        if index % 2:
            part.hang = (hang_frames + 1) * FRAME
            parts.append(part)
        else:
            parts += split(part, hang, most=spare, depth=depth + 1)
    return parts
