"""Gather the transmissions of a whole recording."""

from collections import defaultdict
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from abrnet.errors import SettingError
from abrnet.inference.results import Results, as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.schema import BASEBAND, END, SIGNALS


def transmissions_in(
    samples: ArrayLike, model: str | PathLike[str], extracts: bool, settings: dict[str, Any]
) -> list[dict[str, Any]]:
    stream = StreamClassifier(model, (SIGNALS, BASEBAND) if extracts else (SIGNALS,), **settings)
    if stream.model.mode != "field":
        raise SettingError(f"transmissions need a field model, and {model} labels every window")
    batches = stream.push(samples) + stream.flush()
    found = as_dicts(batch for batch in batches if batch.port == SIGNALS and batch.shared["event"] == END)
    pieces = defaultdict(list)
    for batch in batches:
        if batch.port == BASEBAND:
            pieces[batch.shared["signal_id"]].append(batch)
    for transmission in found if extracts else ():
        transmission |= _joined(pieces[transmission["signal_id"]])
    return sorted(found, key=lambda transmission: (transmission["sample_start"], transmission["offset"]))


def _joined(pieces: list[Results]) -> dict[str, Any]:
    parts = [piece.samples for piece in pieces if piece.samples is not None]
    centres: list[tuple[int, float]] = []
    for piece, start in zip(pieces, np.cumsum([0, *map(len, parts[:-1])]).tolist(), strict=True):
        if not centres or centres[-1][1] != piece.shared["center_frequency"]:
            centres.append((start, piece.shared["center_frequency"]))
    return {
        "extract": np.concatenate(parts),
        "extract_rate": pieces[0].shared["sample_rate"],
        "extract_start": int(pieces[0].columns["sample_start"][0]),
        "extract_centers": centres,
    }
