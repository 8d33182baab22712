"""A picture of one transmission: its spectrum, its keying against time and, for PSK and QAM, its constellation."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from scipy import signal

from abrnet.dsp import Samples
from abrnet.estimate.constellation import constellation
from abrnet.estimate.tuned import moving_mean
from abrnet.io.atomic import atomic_write
from abrnet.io.messages import Result
from abrnet.presentation import band_texts, label_colour, label_text, parameter_texts

MOST_SAMPLES = 1 << 19  # of a long transmission, its start is drawn
SHOWN_SYMBOLS = 100  # in the detail, where each can be read
SHOWN_SAMPLES = 2000  # there, when there are no symbols
CONSTELLATION_SYMBOLS = 4000
OVERVIEW_POINTS = 2000
SWEPT_FAMILIES = ("FSK", "FM", "CHIRP")  # whose message is in the frequency
INK = "#22303c"


class CloseUp:
    """Gathers the `baseband` pieces of one transmission, in bounded memory, and draws it."""

    def __init__(self) -> None:
        self._pieces: list[Samples] = []
        self._kept = 0
        self._result: Result = {}

    def add(self, piece: Result, samples: Samples) -> None:
        self._result = piece
        if self._kept < MOST_SAMPLES:
            self._pieces.append(samples[: MOST_SAMPLES - self._kept])
            self._kept += len(self._pieces[-1])

    def save(self, path: Path) -> None:
        """The name's ending chooses the format."""
        with atomic_write(path) as file:
            self.figure().savefig(file, format=path.suffix[1:].lower(), dpi=110)

    def figure(self) -> Figure:
        result, samples = self._result, np.concatenate(self._pieces)
        is_linear = result.get("family") in ("PSK", "QAM") or result["label"] in ("PAM4", "PAM8")
        corner = "symbols" if is_linear and "symbol_rate" in result else "whole"
        figure = Figure(figsize=(11, 6.5), layout="constrained")
        axes = figure.subplot_mosaic([["spectrum", "whole", corner], ["detail"] * 3])
        figure.suptitle(_title(result), parse_math=False)
        _draw_spectrum(axes["spectrum"], result, samples)
        _draw_keying(axes["whole"], axes["detail"], result, samples)
        if corner == "symbols":
            _draw_constellation(axes["symbols"], result, samples)
        return figure


def _in_hertz(result: Result) -> bool:
    return "input_sample_rate" in result


def _title(result: Result) -> str:
    place, width, snr = band_texts(result, _in_hertz(result))
    rate, deviation = parameter_texts(result, _in_hertz(result))
    parts = (
        f"{label_text(result)} at {place}",
        width and f"{width} wide",
        snr,
        rate,
        deviation and f"deviation {deviation}",
        "rolloff" in result and f"roll-off {result['rolloff']:.2f}",
        "sideband" in result and f"{result['sideband']} sideband",
    )
    return ", ".join(part for part in parts if part)


def _draw_spectrum(axes: Axes, result: Result, samples: Samples) -> None:
    size = min(len(samples), int(np.clip(len(samples) / 8, 64, 1024)))
    offsets, power = signal.welch(samples, result["sample_rate"], nperseg=size, detrend=False, return_onesided=False)
    levels = 10 * np.log10(np.maximum(power / (power.max() + 1e-30), 1e-7))
    axes.plot(np.fft.fftshift(offsets), np.fft.fftshift(levels), color=INK, linewidth=0.8)
    if width := result.get("bandwidth"):
        axes.axvspan(-width / 2, width / 2, color=label_colour(result["label"]), alpha=0.3, linewidth=0)
    axes.set(title="Spectrum", ylabel="dB", xlabel="From the centre" + ("" if _in_hertz(result) else " (fs)"))
    axes.locator_params("x", nbins=4)
    axes.margins(x=0)
    if _in_hertz(result):
        axes.xaxis.set_major_formatter(EngFormatter("Hz"))


def _draw_keying(whole: Axes, detail: Axes, result: Result, samples: Samples) -> None:
    """The envelope from end to end, and the first symbols of whatever carries the message."""
    rate, envelope = result["sample_rate"], np.abs(samples)
    per_symbol = rate / result["symbol_rate"] if "symbol_rate" in result else 0
    loud = envelope > 0.5 * float(envelope @ envelope) / (float(envelope.sum()) + 1e-30)
    length = int(SHOWN_SYMBOLS * per_symbol) or SHOWN_SAMPLES
    first = max(0, int(loud.argmax()) - length // 25)
    shown = slice(first, min(first + length, len(samples)))

    starts = np.arange(0, len(samples), len(samples) // OVERVIEW_POINTS + 1)
    lowest, highest = np.minimum.reduceat(envelope, starts), np.maximum.reduceat(envelope, starts)
    whole.fill_between(starts / rate, lowest, highest, color=INK, linewidth=0.6)
    whole.axvspan(shown.start / rate, shown.stop / rate, color=label_colour(result["label"]), alpha=0.3, linewidth=0)
    whole.set(title="Envelope", ylim=(0, None))
    whole.locator_params("x", nbins=5)

    if result.get("family") in SWEPT_FAMILIES:
        steps = moving_mean(samples * np.roll(samples, 1).conj(), int(per_symbol / 3))
        values = np.where(loud, np.angle(steps) * rate / (2 * np.pi), np.nan)
        for tone in (-result["deviation"], result["deviation"]) if "deviation" in result else ():
            detail.axhline(tone, color=label_colour(result["label"]), zorder=0)
        detail.set_title("Frequency, in the shaded stretch")
        if _in_hertz(result):
            detail.yaxis.set_major_formatter(EngFormatter("Hz"))
    else:
        values = envelope
        detail.set_title("Envelope, in the shaded stretch")
    detail.plot(np.arange(shown.start, shown.stop) / rate, values[shown], color=INK, linewidth=0.9)
    for axes in whole, detail:
        axes.margins(x=0)
        axes.set_xlabel("From the extract's start" + ("" if _in_hertz(result) else " (input samples)"))
        if _in_hertz(result):
            axes.xaxis.set_major_formatter(EngFormatter("s"))


def _draw_constellation(axes: Axes, result: Result, samples: Samples) -> None:
    rate = result["symbol_rate"] / result["sample_rate"]
    # Shaped pulses whose roll-off could not be told are still far narrower than rectangular ones.
    rolloff = result.get("rolloff", 0.35 if result.get("bandwidth", 0) < 1.5 * result["symbol_rate"] else None)
    symbols = constellation(samples[: int(CONSTELLATION_SYMBOLS / rate)], rate, rolloff, result["label"])
    axes.plot(symbols.real, symbols.imag, ".", color=INK, markersize=3, alpha=0.5, markeredgewidth=0)
    axes.set(title="Constellation", xlim=(-1.8, 1.8), ylim=(-1.8, 1.8), aspect="equal", xlabel="I", ylabel="Q")
