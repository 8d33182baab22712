"""A SoapySDR radio, through GNU Radio's source, from which a scan takes a stretch of samples at each step."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pmt
from gnuradio import gr

from abrnet.dsp import Samples
from abrnet.errors import AbrnetError, SettingError
from abrnet.presentation import frequency_text

DEFAULT_RATE = 2.4e6  # the most at which an RTL-SDR loses no samples
DEFAULT_GAIN_SHARE = 0.6  # of the radio's range: 30 dB on an RTL-SDR. Automatic gain would move the noise floor
# Old samples follow a retune for as long as the tuner takes to lock, and then until an RTL-SDR's transfer is full.
LOCK_SECONDS, TRANSFER_SAMPLES = 0.05, 1 << 17
MAX_SILENCE_SECONDS = 10.0
_BUFFER_SECONDS = 0.25  # rides out the classifier's hold on the interpreter
_RETUNED = pmt.intern("rx_freq")  # the source also sends this tag after an overflow

_DRIVERS = (
    "install SoapySDR's driver for it (Debian and Ubuntu: apt install soapysdr-module-rtlsdr, or soapysdr-module-all; "
    "conda: conda install soapysdr-module-rtlsdr)"
)


@dataclass
class Dwell:
    """The samples of one step. `gaps` are the positions before which the radio lost some."""

    centre: float
    samples: Samples
    first: int  # in the stream
    filled: int = 0
    time: float = 0.0  # of the first sample
    gaps: list[int] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)


class _Tap(gr.sync_block):
    """Takes every sample at once, so that no old ones queue up, and keeps those of the present dwell."""

    def __init__(self, rate: float) -> None:
        gr.sync_block.__init__(self, name="abrnet_scan", in_sig=[np.complex64], out_sig=None)
        self.dwell: Dwell | None = None
        self.position, self._rate = 0, rate

    def work(self, input_items: list[Samples], output_items: list[Any]) -> int:
        samples, start, dwell = input_items[0], self.position, self.dwell
        self.position += len(samples)
        if dwell and not dwell.done.is_set() and self.position > dwell.first:
            if not dwell.filled:
                dwell.first = max(dwell.first, start)
                dwell.time = time.time() - (self.position - dwell.first) / self._rate
            wanted = samples[dwell.first + dwell.filled - start :][: len(dwell.samples) - dwell.filled]
            tags = self.get_tags_in_range(
                0, dwell.first + dwell.filled, dwell.first + dwell.filled + len(wanted), _RETUNED
            )
            dwell.gaps += [tag.offset - dwell.first for tag in tags]
            dwell.samples[dwell.filled :][: len(wanted)] = wanted
            dwell.filled += len(wanted)
            if dwell.filled == len(dwell.samples):
                dwell.done.set()
        return len(samples)


class Radio:
    """`ppm` is how fast its crystal runs, as rtl_test measures it. It streams while it is used as a context."""

    def __init__(self, device: str, rate: float | None, gain: float | None, ppm: float) -> None:
        self._source = source = _open(device)
        self._crystal = 1 + ppm * 1e-6
        rates = [(span.minimum(), span.maximum()) for span in source.get_sample_rate_range(0)]
        nearest = min(
            (np.clip(rate or DEFAULT_RATE, *span) for span in rates), key=lambda r: abs(r - (rate or DEFAULT_RATE))
        )
        if rate and nearest != rate:
            raise SettingError(f"--sample-rate: the radio has {_spans_text(rates).replace('Hz', 'S/s')}")
        source.set_sample_rate(0, float(nearest))
        self.rate = source.get_sample_rate(0) * self._crystal
        least, most = source.get_gain_range(0).minimum(), source.get_gain_range(0).maximum()
        if gain is not None and not least <= gain <= most:
            raise SettingError(f"--gain: the radio has {least:g} to {most:g} dB")
        self.gain = least + DEFAULT_GAIN_SHARE * (most - least) if gain is None else gain
        if source.has_gain_mode(0):
            source.set_gain_mode(0, False)
        source.set_gain(0, self.gain)
        self._ranges = [(span.minimum(), span.maximum()) for span in source.get_frequency_range(0)]
        self.settling_time = LOCK_SECONDS + TRANSFER_SAMPLES / self.rate
        self._graph, self._tap = gr.top_block(), _Tap(self.rate)
        source.set_min_output_buffer(int(self.rate * _BUFFER_SECONDS))
        self._graph.connect(source, self._tap)

    def __enter__(self) -> Self:
        self._graph.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._graph.stop()
        self._graph.wait()

    def reachable(self, low: float, high: float, centres: list[float]) -> list[float]:
        """The centres, with the outermost moved to where the radio can tune. Raises if it cannot cover the range."""
        for least, most in self._ranges:
            if least <= low and high <= most:
                return np.clip(centres, least * self._crystal + 1, most * self._crystal - 1).tolist()
        raise SettingError(
            f"the radio tunes only {_spans_text(self._ranges)}; --radio chooses another, if there is one"
        )

    def tune(self, centre: float, count: int) -> Dwell:
        """Retune, and begin to gather `count` samples once the old ones have passed."""
        try:
            self._source.set_frequency(0, centre / self._crystal)
            tuned = self._source.get_frequency(0) * self._crystal
        except (RuntimeError, ValueError) as error:
            raise AbrnetError(f"the radio cannot tune to {frequency_text(centre, digits=9)}: {error}") from error
        first = self._source.nitems_written(0) + round(self.settling_time * self.rate)
        dwell = self._tap.dwell = Dwell(tuned, np.empty(count, np.complex64), first)
        return dwell

    def wait(self, dwell: Dwell) -> None:
        position = self._tap.position
        while not dwell.done.wait(MAX_SILENCE_SECONDS):
            if position == (position := self._tap.position):
                raise AbrnetError("the radio has stopped sending samples; was it unplugged?")


def _open(device: str) -> Any:
    try:
        from gnuradio import soapy
    except ImportError as error:
        raise AbrnetError("this GNU Radio was built without gr-soapy; install Debian's or conda-forge's") from error
    try:
        return soapy.source(device, "fc32", 1, "", "", [""], [""])
    except (RuntimeError, ValueError) as error:
        which = f"radio {device!r}" if device else "radio"
        advice = f"Plug it in, close other programs that use it, and {_DRIVERS}"
        raise AbrnetError(f"no {which} could be opened ({error}). {advice}") from error


def _spans_text(spans: list[tuple[float, float]]) -> str:
    return ", ".join(" to ".join(frequency_text(end, digits=7) for end in dict.fromkeys(span)) for span in spans)
