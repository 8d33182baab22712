"""The table that `abrnet classify` prints."""

import time

from abrnet.io.messages import Result
from abrnet.io.recordings import Recording
from abrnet.io.segments import Segment, SegmentMerger
from abrnet.presentation import band_texts, confidence_text, frequency_text, printable

_ROW = "{:>10} {:>10}  {:<8} {:>10} {:>15} {:>10} {:>8}"
# A signal that never ends would never get a row, so a live stream's segments are cut this often.
_LIVE_ROW_SECONDS = 2.0


class SegmentTable:
    """Prints each segment as it ends. Nothing is printed before the first."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._merger = SegmentMerger()
        self._headed = False
        self._last_cut = time.monotonic()

    def add(self, result: Result) -> None:
        live = self._recording.sample_count is None
        if live and not result.get("rank") and time.monotonic() - self._last_cut > _LIVE_ROW_SECONDS:
            self.flush()
        for segment in self._merger.add(result):
            self._print(segment)

    def flush(self) -> None:
        self._last_cut = time.monotonic()
        for segment in self._merger.flush():
            self._print(segment)

    def _print(self, segment: Segment) -> None:
        if not self._headed:
            self._headed = True
            self._print_heading(segment.center_freq)
        rate = self._recording.sample_rate
        span = (f"{n / rate:.4f}" if rate else n for n in (segment.sample_start, segment.sample_end))
        confidence = confidence_text(segment.label, segment.means["confidence"])
        print(_ROW.format(*span, printable(segment.label), confidence, *band_texts(segment.means, bool(rate))).rstrip())

    def _print_heading(self, centre: float) -> None:
        recording, rate = self._recording, self._recording.sample_rate
        facts = [recording.datatype]
        if recording.sample_count is not None:
            facts.append(f"{recording.sample_count:,} samples")
        facts.append(frequency_text(rate, digits=9).replace("Hz", "S/s") if rate else "sample rate (fs) unknown")
        if centre:
            facts.append(f"centred on {frequency_text(centre, digits=10)}")
        print(f"{printable(str(recording.path))}: {', '.join(facts)}")
        span = ("start (s)", "end (s)") if rate else ("start", "end")
        print(
            _ROW.format(*span, "label", "confidence", "frequency" if centre and rate else "offset", "bandwidth", "SNR")
        )
