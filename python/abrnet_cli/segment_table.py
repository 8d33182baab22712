"""The table that `abrnet classify` prints."""

from abrnet.io.messages import Result
from abrnet.io.recordings import Recording
from abrnet.io.segments import Segment, SegmentMerger
from abrnet.presentation import band_texts, certainty_text, frequency_text, label_text, parameter_texts, printable
from abrnet.schema import UPDATE

_ROW = "{:>10} {:>10}  {:<13} {:>10} {:>15} {:>10} {:>8} {:>11} {:>10} {:>5}"
# A signal that never ends would never get a row, so one that has lasted this long in a pipe gets one early.
_LIVE_ROW_SECONDS = 2.0
_LIVE_ROW_SAMPLES = 1 << 21  # where the sample rate is unknown


class SegmentTable:
    """Gives the lines to print: a pipe's rows as they end, and a file's at its end, in order of their starts."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._live = recording.sample_count is None
        self._live_row_samples = _LIVE_ROW_SECONDS * recording.sample_rate or _LIVE_ROW_SAMPLES
        self._merger = SegmentMerger()
        self._waiting: list[tuple[int, float, str]] = []
        self._on_air: dict[object, str] = {}  # the label in each early row
        self._last_cut = recording.first_sample
        self._headed = False
        self._centre = next((capture.center_freq for capture in recording.captures if capture.center_freq), 0.0)

    def add(self, result: Result) -> list[str]:
        # Noise and the every-window setting have no transmissions, so a pipe's rows of `out` are cut.
        starts_report = "event" not in result and not result.get("rank")
        if self._live and starts_report and result["sample_start"] - self._last_cut >= self._live_row_samples:
            self._last_cut = result["sample_start"]
            self._add_rows(self._merger.flush())
        self._add_rows(self._merger.add(result))
        if self._live and result.get("event") == UPDATE and result["sample_count"] >= self._live_row_samples:
            segment = Segment.of(result)
            if self._on_air.get(segment.identity) != segment.label:
                self._on_air[segment.identity] = segment.label
                self._add_row(segment, "on air")
        return self._lines() if self._live and self._waiting else []

    def finish(self) -> list[str]:
        self._add_rows(self._merger.flush())
        return self._lines() if self._waiting or self._headed else [self._title(), "No transmission was found."]

    def _add_rows(self, segments: list[Segment]) -> None:
        for segment in segments:
            self._on_air.pop(segment.identity, None)
            self._add_row(segment, self._time(segment.sample_end))

    def _add_row(self, segment: Segment, end: str) -> None:
        result, in_hertz = segment.as_result(), bool(self._recording.sample_rate)
        verdict = label_text(result), certainty_text(result)
        measured = *band_texts(result, in_hertz), *parameter_texts(result, in_hertz)
        row = _ROW.format(
            self._time(segment.sample_start), end, *verdict, *measured, result.get("signal_id", "")
        ).rstrip()
        self._waiting.append((segment.sample_start, result.get("offset", 0.0), row))

    def _time(self, sample: int) -> str:
        return f"{sample / self._recording.sample_rate:.4f}" if self._recording.sample_rate else str(sample)

    def _lines(self) -> list[str]:
        lines = [] if self._headed else [self._title(), self._heading()]
        lines += [row for *_, row in sorted(self._waiting)]
        self._headed, self._waiting = True, []
        return lines

    def _title(self) -> str:
        recording, rate = self._recording, self._recording.sample_rate
        facts = [recording.datatype]
        if recording.sample_count is not None:
            facts.append(f"{recording.sample_count:,} samples")
        facts.append(frequency_text(rate, digits=9).replace("Hz", "S/s") if rate else "sample rate (fs) unknown")
        if self._centre:
            facts.append(f"centred on {frequency_text(self._centre, digits=10)}")
        return f"{printable(str(recording.path))}: {', '.join(facts)}"

    def _heading(self) -> str:
        rate = self._recording.sample_rate
        span = ("start (s)", "end (s)") if rate else ("start", "end")
        place = "frequency" if self._centre and rate else "offset"
        return _ROW.format(*span, "label", "confidence", place, "bandwidth", "SNR", "symbol rate", "deviation", "id")
