"""Modulation classification with ABRNet. Nothing in this package imports GNU Radio."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from os import PathLike

    from numpy.typing import ArrayLike

__version__ = "0.1.0"


def classify(samples: ArrayLike, model: str | PathLike[str] = "field", **settings: Any) -> list[dict[str, Any]]:
    """Classify a whole recording.

    Parameters
    ----------
    samples
        Complex samples, at any gain.
    model
        "field" finds and names the signal, "radioml" labels every 128 samples; or the path of a model file.
    **settings
        Any field of `abrnet.inference.settings.Settings`, such as `sample_rate`, `offset` or `max_signals`.

    Returns
    -------
    One dictionary for each result, with the keys of the block's message and `probabilities`.
    For a stream, or for columns in place of dictionaries, use `abrnet.inference.stream.StreamClassifier`.
    """
    # Imported here so that the command line starts without NumPy and OpenVINO.
    from abrnet.inference.results import as_dicts
    from abrnet.inference.stream import StreamClassifier

    stream = StreamClassifier(model, **settings)
    return as_dicts(stream.push(samples) + stream.flush())
