"""Every key of a result, once. Messages, JSON, annotations and the manual follow this table."""

from dataclasses import dataclass
from enum import Enum

# The classifier's message ports.
OUT, SIGNALS, BASEBAND = "out", "signals", "baseband"
PORTS = (OUT, SIGNALS, BASEBAND)

# The values of `event`.
START, UPDATE, END, LISTENED = "start", "update", "end", "listened"


class Kind(Enum):
    """A value's PMT type."""

    SYMBOL = "symbol"
    BOOL = "bool"
    LONG = "long"
    UINT64 = "uint64"
    DOUBLE = "double"
    FLOATS = "f32vector"
    DOUBLES = "vector of doubles"
    SYMBOLS = "vector of symbols"
    TIME = "tuple of uint64 and double"


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    unit: str  # "Hz" stands for fractions of the sample rate while that is unknown
    meaning: str
    annotated: bool = False  # saved in SigMF annotations as abrnet:<name>


VERDICT = (
    Key("label", Kind.SYMBOL, "", "A class, `noise` or `unknown`"),
    Key("confidence", Kind.DOUBLE, "", "The top class's mean probability", True),
    Key("family", Kind.SYMBOL, "", "The class's family; for `unknown`, one that is more likely right than wrong", True),
    Key("family_confidence", Kind.DOUBLE, "", "That family's probability", True),
    Key("entropy", Kind.DOUBLE, "nats", "The whole uncertainty", True),
    Key("mutual_information", Kind.DOUBLE, "nats", "The part of it on which the Monte Carlo draws disagree"),
    Key("variance", Kind.DOUBLE, "", "Across the draws, summed over classes"),
    Key("class_variance", Kind.FLOATS, "", "The same for each class"),
    Key("probabilities", Kind.FLOATS, "", "The mean for each class. In a PDU this is the vector, except on `baseband`"),
    Key("classes", Kind.SYMBOLS, "", "The order of the probabilities. It never has `noise` or `unknown`"),
    Key("model", Kind.SYMBOL, "", "The model's name", True),
    Key("windows", Kind.LONG, "", "How many windows were fused"),
)
PLACE = (
    Key("sample_start", Kind.UINT64, "samples", "The first input sample described"),
    Key("sample_count", Kind.UINT64, "samples", "How many are described"),
    Key("skipped", Kind.UINT64, "samples", "Passed over since the last message, when any were"),
    Key("sample_rate", Kind.DOUBLE, "Hz", "The stream's, when known. On `baseband`, the payload's"),
    Key("rx_freq", Kind.DOUBLE, "Hz", "The stream's centre, when known"),
    Key("watched", Kind.DOUBLES, "Hz", "Low, high, low, high, ...: the offsets searched, when settings narrow them"),
    Key("rx_time", Kind.TIME, "s", "The time of `sample_start`, when known"),
    Key("true_label", Kind.SYMBOL, "", "The tag's value at `sample_start`, when the stream has it"),
    Key("true_snr", Kind.LONG, "dB", "Likewise"),
)
SIGNAL = (
    Key("signal_id", Kind.UINT64, "", "The transmission's number, which is not reused within a run"),
    Key("rank", Kind.LONG, "", "On `out`: 0 for the signal with the most power, or for `noise`; then 1, 2, ..."),
    Key("offset", Kind.DOUBLE, "Hz", "From the stream's centre to the signal's"),
    Key("frequency", Kind.DOUBLE, "Hz", "The centre plus the offset, when the centre and the rate are known", True),
    Key("bandwidth", Kind.DOUBLE, "Hz", "Holds 98% of the power, leaving aside a carrier and distant sidelobes"),
    Key("snr_db", Kind.DOUBLE, "dB", "Within the bandwidth", True),
    Key("power_db", Kind.DOUBLE, "dB", "Relative to full scale", True),
    Key("clipped", Kind.DOUBLE, "", "The share of the samples that sit at the converter's limit, when above 1%", True),
)
PARAMETERS = (
    Key(
        "symbol_rate", Kind.DOUBLE, "Hz", "Symbols a second. For OOK, one over the shortest regular pulse or gap", True
    ),
    Key("deviation", Kind.DOUBLE, "Hz", "FSK: from the centre to the outermost tone. FM: the peak", True),
    Key("rolloff", Kind.DOUBLE, "", "Of root-raised-cosine pulses", True),
    Key("sideband", Kind.SYMBOL, "", "`upper` or `lower`, for `AM-SSB`", True),
)
LIFE = (
    Key("event", Kind.SYMBOL, "", "`start`, `update`, `end` or `listened`"),
    Key("run_id", Kind.SYMBOL, "", "New for each start of each classifier"),
    Key("burst_id", Kind.UINT64, "", "From the burst classifier: the PDU's own, or else a count of its PDUs from 0"),
    Key("passed_over", Kind.LONG, "", "In `listened`: transmissions not followed, since too many were on at once"),
)
EXTRACT = (
    Key(
        "center_frequency", Kind.DOUBLE, "Hz", "The payload's centre; its offset, where the stream's centre is unknown"
    ),
    Key("input_sample_rate", Kind.DOUBLE, "Hz", "The stream's rate, when known"),
    Key("last", Kind.BOOL, "", "True on a transmission's final piece"),
)
LOG = (
    Key("receiver", Kind.SYMBOL, "", "The name given to the sink"),
    Key("host_time", Kind.DOUBLE, "s", "When the sink got the result, since 1970"),
    Key("sequence", Kind.UINT64, "", "Counts from 0. A gap is the number of results that a reader missed"),
    Key("format_version", Kind.UINT64, "", "Of the JSON object"),
)

KEYS = {key.name: key for group in (VERDICT, PLACE, SIGNAL, PARAMETERS, LIFE, EXTRACT, LOG) for key in group}


def names_of(kind: Kind) -> tuple[str, ...]:
    return tuple(name for name, key in KEYS.items() if key.kind is kind)
