"""The field classifier: gather a span of the stream, cut it at its bursts, and report on each part.

Spans are fixed by the samples alone, so the reports do not depend on how the stream arrives.
"""

import numpy as np
from threadpoolctl import ThreadpoolController

from abrnet.dsp import Samples
from abrnet.dsp.segments import Hang, Segment, split
from abrnet.inference.field_model import FieldModel
from abrnet.inference.field_reports import report_segment, search_of
from abrnet.inference.model_file import Model
from abrnet.inference.report import Report
from abrnet.inference.settings import Settings
from abrnet.labels import UNKNOWN, WINDOW

REPORT_SECONDS = 1 / 3
SPAN_WITHOUT_RATE = 2**17
MAX_DEFAULT_SPAN, MAX_SPAN = 2**22, 2**25
# Seen with a span and reported with the next, so that the end of a burst is never left as a sliver.
LOOKAHEAD = 0.125
LEAST_WINDOWS = 6  # a span grows to give a slow signal this many


def span_of(settings: Settings) -> int:
    """How many samples a report of a steady signal describes."""
    rate = settings.sample_rate
    if not rate:
        return SPAN_WITHOUT_RATE
    if settings.report_interval:
        return int(np.clip(settings.report_interval * rate, 4 * WINDOW, MAX_SPAN))
    # A slow stream trades reports for evidence, down to two a second.
    return int(np.clip(REPORT_SECONDS * rate, np.clip(0.45 * rate, 2**12, 2**15), MAX_DEFAULT_SPAN))


class FieldStream:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model = FieldModel(model, settings)
        self.position = 0  # of the next sample
        self._buffer = np.empty(0, np.complex64)
        self._held = 0
        self._resumes = False
        self._least_span = 0
        self._blas = ThreadpoolController()
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.model.configure(settings)
        self._hang = Hang(settings.sample_rate, settings.hang_time)

    def push(self, samples: Samples) -> list[Report]:
        reports: list[Report] = []
        while True:
            span = max(span_of(self.settings), self._least_span)
            needed = int(span * (1 + LOOKAHEAD))
            if len(self._buffer) < needed:
                self._buffer = np.concatenate([self._buffer[: self._held], np.empty(needed - self._held, np.complex64)])
            taken = min(len(samples), max(0, needed - self._held))
            self._buffer[self._held : self._held + taken] = samples[:taken]
            self._held, self.position, samples = self._held + taken, self.position + taken, samples[taken:]
            if self._held < needed:
                return reports
            reports += self._report(needed, span)

    def flush(self) -> list[Report]:
        """Report all that is held, and forget the past."""
        reports = self._report(self._held, None) if self._held else []
        self._resumes, self._least_span = False, 0
        return reports

    def classify_burst(self, samples: Samples) -> list[Report]:
        """Report on one whole burst, which may have silence around it."""
        with self._blas.limit(limits=1):
            parts = split(Segment.of(samples, search_of(self.settings)), self._hang)
            loudest = max(parts, key=lambda part: part.powers.sum())
            return self._describe(loudest, 0, len(samples))

    def _describe(self, part: Segment, start: int, count: int) -> list[Report]:
        if part.is_void:
            return [Report(start, count, UNKNOWN, self.model.unclassified())]
        return report_segment(self.model, part, self.settings, start, count)

    def _report(self, length: int, span: int | None) -> list[Report]:
        """Report on the first `length` samples, as far as what follows them cannot matter. No span means none do."""
        origin, reports = self.position - self._held, []
        # BLAS's worker threads would cost more than these small products, and spin afterwards.
        with self._blas.limit(limits=1):
            parts = split(Segment.of(self._buffer[:length], search_of(self.settings)), self._hang, self._resumes)
            end = length if span is None else self._settled(parts, span)
            for part in parts:
                if part.start < end:
                    count = min(part.stop, end) - part.start
                    reports += self._describe(part.first(count), origin + part.start, count)
        if end:
            self._held -= end
            self._buffer[: self._held] = self._buffer[end : end + self._held]
        return reports

    def _settled(self, parts: list[Segment], span: int) -> int:
        """How far these parts can be reported, which also settles how the next span begins."""
        length = parts[-1].stop
        # The part that may go on: a burst still within its hang time, or else whatever is last.
        going = next((part for part in parts if part.hang and part.stop + part.hang >= length), parts[-1])
        early = going.start <= span // 8
        longest = int(np.clip(self.settings.sample_rate or np.inf, 2**17, 2**20))
        if early and going.lead and span < longest:
            wanted = LEAST_WINDOWS * WINDOW * self.model.front_end.occupancy / going.lead.width
            if wanted > len(going.samples):
                self._least_span = int(min(max(2 * span, wanted), longest))
                return 0
        self._resumes, self._least_span = False, 0
        if going.hang and not early:
            return going.start  # so that the whole burst is seen together
        if going.hang and going.stop < length:
            self._resumes, self._least_span = True, min(going.hang, MAX_SPAN)
            return going.stop
        self._resumes = going.lead is not None
        return max(span, going.start)
