"""Choose the estimators for a transmission's family. Each tests its own evidence, so a wrong label yields nothing."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from abrnet.dsp import Samples
from abrnet.estimate import carrier, deviation, shape
from abrnet.estimate.clock import LEAST_SYMBOLS, Clock, frequency_clock, low_index_clock, pulse_clock
from abrnet.estimate.parameters import Parameters
from abrnet.estimate.runs import FREE_SAMPLES, find_keying
from abrnet.estimate.tuned import Tuned
from abrnet.labels import FAMILIES, WINDOW

CONSTANT_ENVELOPE = 0.04  # the most ripple of FSK and FM; shaped QPSK has 0.07 or more
COMPLEX_SYMBOLS = {*FAMILIES["PSK"], *FAMILIES["QAM"]} - {"BPSK"}
SAME_RATE = 0.15  # two estimates this close are of one clock
LOW_INDEX_RATE = 0.25  # FSK that is keyed faster than this fills its band with one lobe
# So many samples of a clean signal, if they hold so many symbols, time it well enough to read the whole of a look.
ENOUGH_SAMPLES, ENOUGH_SYMBOLS, CLEAN_SNR_DB = 3072, 400, 9.0
SWING_SNR_DB = 15.0  # below it, noise and not the signal sets how far the frequency swings
TONES = {"GFSK": 2, "CPFSK": 2, "FSK4": 4, "MFSK": 10}  # MFSK: 8 and 16 tones differ by only 6% in their outer reach


def _linear(tuned: Tuned, label: str) -> Parameters:
    clock = pulse_clock(tuned)
    if clock is None or label == "OQPSK":
        if pair := carrier.line_pair(tuned):
            centre, rate = pair[0], pair[1] / 2
            return Parameters(centre, rate, rolloff=shape.rolloff(tuned, rate, centre))
        if clock is None or label == "OQPSK":
            return Parameters(carrier.real_carrier(tuned))
    found = None if label in COMPLEX_SYMBOLS else carrier.real_carrier(tuned)
    mirrored = found is not None
    if found is None:
        found = carrier.suppressed_carrier(carrier.symbols_of(tuned, clock), clock.rate)
    return Parameters(found, clock.rate, rolloff=shape.rolloff(tuned, clock.rate, found or 0, mirrored))


def _amplitude_keyed(tuned: Tuned, label: str) -> Parameters:
    if label not in ("PAM4", "PAM8") and (keying := find_keying(np.abs(tuned.samples))):
        centre, rate = carrier.real_carrier(tuned), keying.rate
        # A narrow filter shifts the edges off their grid, and leaves the line where it is.
        is_blurred = not keying.on_grid or rate > 1 / FREE_SAMPLES
        if is_blurred and (clock := pulse_clock(tuned)) and abs(clock.rate / rate - 1) < SAME_RATE:
            rate = clock.rate
        return Parameters(carrier.pulsed_carrier(tuned) if centre is None else centre, rate)
    return _linear(tuned, label)


def _read_tones(tuned: Tuned, label: str, clock: Clock, delay: float = 0) -> Parameters:
    """`delay` is that of the symbols' centres after the clock's instants, in samples."""
    slow = clock.rate < deviation.SLOW_RATE
    frequencies = deviation.symbol_frequencies(tuned, clock.instants()[1:-1] + delay, (0.6 if slow else 1) / clock.rate)
    if len(frequencies) < LEAST_SYMBOLS or tuned.envelope_ripple > CONSTANT_ENVELOPE:
        return Parameters(symbol_rate=clock.rate)
    count = TONES.get(label, 0)
    tones = deviation.decided_tones(frequencies, 2) if count < 4 or slow else None
    tones = tones or (deviation.decided_tones(frequencies, 4) if count < 8 or slow else None)
    if tones is None and slow and count > 4:
        tones = deviation.outer_tones(frequencies)
    elif tones is None and count and tuned.is_whole:
        tones = deviation.random_tones(frequencies, count)
    return Parameters(tones.centre, clock.rate, tones.deviation) if tones else Parameters(symbol_rate=clock.rate)


def _frequency_keyed(tuned: Tuned, label: str) -> Parameters:
    clock = frequency_clock(tuned)
    found = _read_tones(tuned, label, clock) if clock else Parameters()
    if found.deviation is not None:
        return found
    if (keying := find_keying(tuned.frequency[tuned.steady])) and keying.carries_data and keying.on_grid:
        rate = clock.rate if clock and abs(clock.rate / keying.rate - 1) < SAME_RATE else keying.rate
        return Parameters((keying.low + keying.high) / 2, rate, (keying.high - keying.low) / 2)
    is_binary = TONES.get(label, 2) == 2
    pair = carrier.line_pair(tuned) if is_binary else None
    if pair and (clock is None or abs(clock.rate / pair[1] - 1) < SAME_RATE):
        return Parameters(*pair, deviation=pair[1] / 4)
    if clock:
        return found
    # In noise, FSK of a low index is better taken for a linear modulation, whose pulses peak between the symbols.
    if (clock := pulse_clock(tuned)) and clock.rate > LOW_INDEX_RATE:
        return _read_tones(tuned, label, clock, 0.5 / clock.rate - 0.5)
    if is_binary and (clock := low_index_clock(tuned)):
        found = _read_tones(tuned, label, clock, 0.5 / clock.rate - 0.5)
    # Multiplying the phase of tones makes lines too, so the index must be one of those that were sought.
    return found if clock and found.deviation and 0.1 < found.deviation / clock.rate < 0.3 else Parameters()


def _am(tuned: Tuned, label: str) -> Parameters:
    return Parameters(sideband=shape.sideband(tuned)) if label == "AM-SSB" else Parameters(carrier.real_carrier(tuned))


def _fm(tuned: Tuned, label: str) -> Parameters:
    return Parameters(deviation=deviation.peak_deviation(tuned) if tuned.envelope_ripple < CONSTANT_ENVELOPE else None)


def _unfamiliar(tuned: Tuned, label: str) -> Parameters:
    """Only the rate, since the other numbers mean nothing without a family."""
    clock = frequency_clock(tuned) if tuned.envelope_ripple < CONSTANT_ENVELOPE else None
    clock = clock or pulse_clock(tuned)
    return Parameters(symbol_rate=clock.rate if clock else None)


_ESTIMATORS: dict[str | None, Callable[[Tuned, str], Parameters]] = {
    "PSK": _linear,
    "QAM": _linear,
    "ASK": _amplitude_keyed,
    "FSK": _frequency_keyed,
    "AM": _am,
    "FM": _fm,
    "CW": lambda tuned, _: Parameters(carrier.bare_carrier(tuned)),
}


def _measure(tuned: Samples, label: str, family: str | None, snr_db: float, is_whole: bool) -> Parameters:
    power = float(np.vdot(tuned, tuned).real) / max(len(tuned), 1)
    if len(tuned) < WINDOW or not 0 < power < np.inf:
        return Parameters()
    scaled = Tuned(tuned * np.float32(power**-0.5), snr_db, is_whole)
    if family in ("FSK", "FM") and scaled.steady_count < WINDOW // 2:
        return Parameters()
    found = _ESTIMATORS.get(family, _unfamiliar)(scaled, label)
    # The middle of the band is far from the carrier when a repeated message makes the spectrum lopsided.
    may_swing = is_whole and family in ("FSK", None) and snr_db > SWING_SNR_DB
    if found.centre is None and may_swing and scaled.envelope_ripple < CONSTANT_ENVELOPE:
        return replace(found, centre=deviation.outer_tones(scaled.frequency[scaled.steady]).centre)
    return found


def estimate(tuned: Samples, label: str, family: str | None, snr_db: float) -> Parameters:
    """Measure one transmission, which is roughly centred and whose band fills 0.42 of the rate of `tuned`."""
    if family in ("OFDM", "CHIRP"):
        return Parameters()
    spare = len(tuned) - ENOUGH_SAMPLES
    if family in ("FSK", "PSK", "QAM", "ASK") and snr_db > CLEAN_SNR_DB and spare > ENOUGH_SAMPLES // 4:
        middle = tuned[spare // 2 :][:ENOUGH_SAMPLES]  # which is clear of any preamble
        found = _measure(middle, label, family, snr_db, is_whole=False)
        if (found.symbol_rate or 0) * ENOUGH_SAMPLES > ENOUGH_SYMBOLS and found.centre is not None:
            return found
    return _measure(tuned, label, family, snr_db, is_whole=True)
