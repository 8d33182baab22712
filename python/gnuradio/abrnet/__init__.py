"""GNU Radio blocks that name the modulation of a signal, and say how sure they are."""

from . import lifetime as lifetime
from .abrnet_python import pdu_to_dict as pdu_to_dict
from .annotation_sink import annotation_sink as annotation_sink
from .burst_classifier import burst_classifier as burst_classifier
from .classifier import classifier as classifier
from .display import display as display
from .json_sink import json_sink as json_sink
from .radioml_source import radioml_source as radioml_source
from .recorder import recorder as recorder
from .result_filter import result_filter as result_filter
from .waterfall_display import waterfall_display as waterfall_display
