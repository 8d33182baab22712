"""GNU Radio blocks that name the modulation of a signal, and say how sure they are."""

from .abrnet_python import pdu_to_dict as pdu_to_dict
from .classifier import classifier as classifier
