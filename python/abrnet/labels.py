"""The names of the classes, and the length of the window that they are read from."""

WINDOW = 128

NOISE = "noise"
UNKNOWN = "unknown"

RADIOML_CLASSES = ("8PSK", "AM-DSB", "AM-SSB", "BPSK", "CPFSK", "GFSK", "PAM4", "QAM16", "QAM64", "QPSK", "WBFM")
FIELD_CLASSES = (*RADIOML_CLASSES, "FSK4", "NBFM", "OOK", "OFDM", "CHIRP", "CW")
