"""The time scales on which a stream is analysed, and where in it the user wants signals looked for."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from abrnet.dsp.spectrum import wrap

NOMINAL_RATE = 1e6  # Hz; a stream of unknown rate is analysed as if it had this one
STEP_SECONDS = 0.066  # at the most; an end is noticed up to one step late
LEAST_STEP, MOST_STEP = 2**9, 2**20  # samples
REPORT_SECONDS = 1 / 3
LEAST_INTERVAL, MOST_INTERVAL = 2**12, 2**22  # samples, by default: fewer tell too little, and more come too seldom
INTERVAL_WITHOUT_RATE = 2**17
MOST_UNDECIDED = 2**21  # samples for which a signal is watched before it is followed; they are all held in memory
LEAST_MEMORY = 2**18  # samples; at low rates, several seconds of a slow signal
FINEST_BIN = 100  # Hz; finer bins would part one signal into its lines
FRAME_SIZES = (64, 256, 1024, 4096, 16384, 65536)
SHORT_SIZE = 256  # the frames in which every sample is searched
HANG_SYMBOLS = 48
SPUR_SHARE, SPUR_HERTZ = 0.003, 3000  # a line with less power than the noise in both of these widths is a spur
# Seconds: what has lasted so long may pause for so long. DAB falls silent for 1.3 ms in every 96.
LASTING, LASTING_HANG = 0.05, 0.002
VOICE_BANDWIDTH, VOICE_HANG = 4000, 0.5  # Hz and seconds: speech and Morse pause for longer than their symbols say


@dataclass(frozen=True)
class Plan:
    sample_rate: float  # Hz, or 0 if unknown
    step: int  # samples that are analysed at once
    interval: int  # samples between the reports of a steady signal
    patience: int  # samples for which a new signal is watched before it is followed, unless it ends sooner
    memory: int  # samples that are held
    sizes: tuple[int, ...]  # of the spectrograms' frames, rising

    @classmethod
    def of(cls, sample_rate: float = 0, report_interval: float | None = None) -> Self:
        rate = sample_rate or NOMINAL_RATE
        usual = int(np.clip(REPORT_SECONDS * rate, LEAST_INTERVAL, MOST_INTERVAL))
        interval = usual if sample_rate else INTERVAL_WITHOUT_RATE
        if sample_rate and report_interval:
            interval = max(round(report_interval * rate), LEAST_STEP)
        step = 2 ** int(np.log2(np.clip(min(STEP_SECONDS * rate, interval), LEAST_STEP, MOST_STEP)))
        patience = min(usual, max(interval, usual // 8), MOST_UNDECIDED)
        memory = -(-max(patience + 5 * step, LEAST_MEMORY) // step) * step
        sizes = tuple(size for size in FRAME_SIZES if size <= np.clip(rate / FINEST_BIN, 1024, memory / 16))
        return cls(sample_rate, step, interval, patience, memory, sizes)

    @property
    def second(self) -> int:
        return round(self.sample_rate or NOMINAL_RATE)

    @property
    def voice_hang(self) -> int:
        return int(VOICE_HANG * self.sample_rate)

    @property
    def weakest_line(self) -> float:
        """Its power over the floor's density. Receivers are full of weaker spurs."""
        return min(SPUR_SHARE, SPUR_HERTZ / self.second)

    def size_for(self, width: float, bins: float) -> int:
        """The shortest frame that gives a band so many bins, or else the longest."""
        return next((size for size in self.sizes if size * width >= bins), self.sizes[-1])

    def hang(self, symbol_rate: float, width: float, length: int) -> int:
        """How long a pause may last within one transmission, by default."""
        is_voice = width * self.sample_rate < VOICE_BANDWIDTH
        return max(int(HANG_SYMBOLS / symbol_rate), is_voice * self.voice_hang, self.least_hang(length))

    def least_hang(self, length: int) -> int:
        """By default, for a transmission that has lasted so long."""
        return int(LASTING_HANG * self.sample_rate) * (length > LASTING * self.sample_rate)


@dataclass(frozen=True)
class Search:
    """What the user's settings ask for."""

    offset: float | None = None
    bandwidth: float | None = None
    ignore: tuple[tuple[float, float], ...] = ()
    hang: int | None = None  # samples

    @property
    def named(self) -> tuple[float, float] | None:
        """The band outside which nothing is looked at."""
        if self.offset is None or self.bandwidth is None:
            return None
        return self.offset - self.bandwidth / 2, self.offset + self.bandwidth / 2

    @property
    def is_narrowed(self) -> bool:
        return bool(self.named or self.ignore)

    def allows(self, frequencies: Any, reach: Any = 0.0) -> Any:
        """Which frequencies are searched. With a `reach`, those that come so near to a searched one count too."""
        allowed = np.ones(np.shape(frequencies), bool)
        if self.offset is not None and self.bandwidth is not None:
            allowed &= np.abs(wrap(frequencies - self.offset)) <= self.bandwidth / 2 + reach
        for low, high in self.ignore:
            allowed &= np.abs(wrap(frequencies - (low + high) / 2)) > (high - low) / 2 - reach
        return allowed

    def ranges(self) -> list[float]:
        """Low, high, low, high, ...: the frequencies that are searched. With an offset alone, that is one."""
        low, high = self.named or ((-0.5, 0.5) if self.offset is None else (self.offset, self.offset))
        edges = [max(low, -0.5), min(high, 0.5)]
        for below, above in self.ignore:
            before, after = [edge for edge in edges if edge < below], [edge for edge in edges if edge > above]
            edges = before + [below] * (len(before) % 2) + [above] * (len(after) % 2) + after
        return edges
