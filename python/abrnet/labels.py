"""The names of the classes, and the length of the window that they are read from."""

WINDOW = 128

NOISE = "noise"
UNKNOWN = "unknown"

RADIOML_CLASSES = ("8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "WBFM")
FIELD_CLASSES = (
    *RADIOML_CLASSES,
    *("FSK4", "NBFM", "OOK", "OFDM", "CHIRP", "CW"),
    *("16PSK", "OQPSK", "PI4QPSK", "QAM32", "QAM128", "QAM256", "APSK16", "APSK32", "PAM8", "MFSK"),
)
VERDICTS = (UNKNOWN, NOISE)  # a field model's outputs are its classes and then these
WEAKEST_CARRIER = 0.032  # of the stream's noise power; a weaker bare line is a spur, not CW

FAMILIES = {
    "PSK": ("BPSK", "QPSK", "8PSK", "16PSK", "OQPSK", "PI4QPSK"),
    "QAM": ("QAM16", "QAM32", "QAM64", "QAM128", "QAM256", "APSK16", "APSK32"),
    "ASK": ("OOK", "PAM4", "PAM8"),
    "FSK": ("GFSK", "CPFSK", "FSK4", "MFSK"),
    "AM": ("AM-DSB", "AM-SSB"),
    "FM": ("NBFM", "WBFM"),
}
_FAMILY_OF = {label: family for family, labels in FAMILIES.items() for label in labels}


def family_of(label: str) -> str:
    """A class that is in no family, such as OFDM or one that a user taught, is a family of its own."""
    return _FAMILY_OF.get(label, label)
