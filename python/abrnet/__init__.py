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


def find_transmissions(
    samples: ArrayLike, model: str | PathLike[str] = "field", extracts: bool = False, **settings: Any
) -> list[dict[str, Any]]:
    """Find, name and measure every transmission in a recording.

    Parameters
    ----------
    samples, model, **settings
        As for `classify`.
    extracts
        Whether to cut each transmission out, too.

    Returns
    -------
    One dictionary for each transmission, in the order of their starts, with the keys of its `end` message. With
    `extracts` it also has `extract`, a complex array, with its rate in `extract_rate` and its first sample's place in
    the recording in `extract_start`. `extract_centers` has a (sample of the extract, frequency) pair for each centre.
    """
    from abrnet.inference.transmissions import transmissions_in

    return transmissions_in(samples, model, extracts, settings)
