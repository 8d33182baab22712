"""GNU Radio blocks that name the modulation of a signal, and say how sure they are."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import lifetime as lifetime
from .abrnet_python import pdu_to_dict
from .burst_classifier import burst_classifier
from .classifier import classifier
from .json_sink import json_sink
from .result_filter import result_filter

if TYPE_CHECKING:
    from .annotation_sink import annotation_sink
    from .display import display
    from .radioml_source import radioml_source
    from .recorder import recorder
    from .waterfall_display import waterfall_display

__all__ = [
    "annotation_sink",
    "burst_classifier",
    "classifier",
    "display",
    "json_sink",
    "pdu_to_dict",
    "radioml_source",
    "recorder",
    "result_filter",
    "waterfall_display",
]


class _Package(ModuleType):
    """Imports a block when it is first named. SigMF and SciPy would double the start-up of a graph without them."""

    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{name}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a block's file binds the file here, under the name that belongs to the block.
        is_file = name in __all__ and isinstance(value, ModuleType)
        super().__setattr__(name, getattr(value, name) if is_file else value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Package
