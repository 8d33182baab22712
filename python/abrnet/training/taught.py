"""What a user taught, as short extracts. A taught model keeps some, from which a later model can learn too."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from abrnet.errors import FileError
from abrnet.inference.model_file import Model
from abrnet.io.labelled import Excerpt
from abrnet.io.tensor_file import Arrays
from abrnet.labels import NOISE
from abrnet.recognise.band import measure_band
from abrnet.signals.extract import Extract
from abrnet.signals.plan import Search
from abrnet.signals.recording import visit_extracts

PREFIX, FORMAT_VERSION = "extracts", 1
MOST_OF_AN_EXCERPT = 8
AS_STRONG = 0.2  # of the strongest transmission's power; the others that have so much are taken as the same signal
PASSBAND_WEIGHT = 0.005  # of its energy: the passband is mostly noise, unless little else is found
MOST_KEPT, MOST_KEPT_SAMPLES = 32, 2**15  # of each label, and of each extract: 4 MiB a label


@dataclass
class Taught:
    label: str
    recording: Path
    extract: Extract


def taught_by(excerpt: Excerpt) -> Iterator[Taught]:
    """The transmissions of the excerpt's strongest signal, or whatever is found in it if it is labelled noise."""
    found: list[tuple[float, Extract]] = []

    def is_signal(extract: Extract) -> bool:
        found.append((measure_band(extract).power, replace(extract, samples=extract.samples.copy())))
        return not extract.is_passband and excerpt.label != NOISE

    visit_extracts(excerpt.samples, excerpt.sample_rate, Search(*excerpt.band or ()), is_signal)
    if found and excerpt.label != NOISE:
        energy = [power * (e.stop - e.start) * (PASSBAND_WEIGHT if e.is_passband else 1) for power, e in found]
        strongest, main = found[int(np.argmax(energy))]
        found = [(p, e) for p, e in found if e.is_passband == main.is_passband and p >= AS_STRONG * strongest]
    for _, extract in sorted(found, key=lambda item: item[1].start - item[1].stop)[:MOST_OF_AN_EXCERPT]:
        yield Taught(excerpt.label, excerpt.path, extract)


def packed_extracts(taught: Sequence[Taught]) -> Arrays:
    """Recordings are numbered, not named. Each extract is scaled to unit peak, and held in 16-bit floats."""
    recordings = {path: number for number, path in enumerate(dict.fromkeys(item.recording for item in taught))}
    entries: list[dict[str, Any]] = []
    arrays = {}
    for label in dict.fromkeys(item.label for item in taught):
        own = [item for item in taught if item.label == label]
        for index in np.linspace(0, len(own) - 1, min(len(own), MOST_KEPT)).round().astype(int):
            fields = dict(vars(own[index].extract))
            samples = fields.pop("samples")[:MOST_KEPT_SAMPLES]
            peak = float(np.abs(samples).max()) or 1.0
            fields |= {name: fields[name] / peak**2 for name in ("noise", "stream_noise")}
            arrays[f"{PREFIX}/{len(entries)}"] = (samples / np.float32(peak)).view(np.float32).astype(np.float16)
            entries.append({"label": label, "recording": recordings[own[index].recording], "extract": fields})
    index = json.dumps({"format_version": FORMAT_VERSION, "extracts": entries}, default=np.generic.item)
    return arrays | {f"{PREFIX}/index": np.frombuffer(index.encode(), np.uint8)}


def kept_by(model: Model, source: Path) -> list[Taught]:
    """`source` is where the model was read from."""
    if not (arrays := model.part(PREFIX)):
        return []
    try:
        index = json.loads(arrays["index"].tobytes())
        if index["format_version"] > FORMAT_VERSION:
            raise FileError(source, "its extracts need a newer gr-abrnet")
        return [
            Taught(
                entry["label"],
                source / str(entry["recording"]),
                Extract(arrays[str(number)].astype(np.float32).view(np.complex64), **entry["extract"]),
            )
            for number, entry in enumerate(index["extracts"])
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(source, f"its extracts are damaged ({error})") from error
