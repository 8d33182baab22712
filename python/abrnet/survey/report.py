"""A survey as one HTML page, which holds its data and its plotting library and so needs no network."""

import base64
import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from importlib.resources import files
from string import Template
from typing import Any

from plotly.offline import get_plotlyjs

from abrnet import __version__
from abrnet.presentation import label_colour, printable
from abrnet.survey import Row, Survey
from abrnet.survey.history import Activity, History, Scene
from abrnet.survey.tables import HEADINGS, cells
from abrnet.survey.transmission import HERTZ, Transmission
from abrnet.survey.waterfall import Waterfall

_SOURCES_WIDTH = 80


def to_html(survey: Survey, rows: Sequence[Row]) -> bytes:
    """The page for a survey that keeps a history."""
    history = survey.history or History()
    on_air, notes = survey.on_air(), survey.notes()
    boxes, total = history.boxes() + on_air, sum(row["transmissions"] for row in rows)
    if len(boxes) < total:
        notes.append(f"{len(boxes):,} transmissions are drawn: the busiest emitters are thinned evenly")
    names = {name for heard in boxes for name in (heard.label, heard.family)} | {row["label"] for row in rows}
    data = {
        "summary": f"{_counted(len(rows), 'emitter')}, {_counted(total, 'transmission')}",
        "notes": [f"{note[0].upper()}{note[1:]}." for note in notes],
        "headings": HEADINGS,
        "rows": [_row(row) for row in rows],
        "colours": [(name, label_colour(name)) for name in sorted(names)],
        "scenes": _scenes(history, boxes, on_air),
    }
    # No "<" is left, so no name can end the script element or open another.
    text = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    page, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("report.html", "report.js"))
    return Template(page).substitute(data=text, plotly=get_plotlyjs(), script=script, version=__version__).encode()


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _row(row: Row) -> dict[str, Any]:
    values = {key: row.get(key) for key in HEADINGS} | {"sources": printable(row["sources"][0])}
    return {"values": values, "cells": cells(row, UTC, _SOURCES_WIDTH), "unit": row["frequency_unit"]}


def _scenes(history: History, boxes: list[Transmission], on_air: list[Transmission]) -> list[dict[str, Any]]:
    """One for each source. Before them, one for all whose times and frequencies can be compared."""
    activity: dict[Scene, Activity] = defaultdict(Activity)
    for scene, ended in history.activity.items():
        activity[scene].absorb(ended)
    for heard in on_air:
        activity[Scene.of(heard)].add(heard)
    drawn = defaultdict(list)
    for heard in boxes:
        drawn[Scene.of(heard)].append(_box(heard))

    order = list(dict.fromkeys([*history.waterfalls, *activity]))
    scenes = [_scene(scene, activity.get(scene), history.waterfalls.get(scene), drawn[scene]) for scene in order]
    comparable = [index for index, scene in enumerate(order) if scene.dated and scene.unit == HERTZ]
    if len(comparable) > 1:
        whole = Activity()
        for index in comparable:
            if order[index] in activity:
                whole.absorb(activity[order[index]])
        name = "All sources" if len(comparable) == len(order) else "All dated sources"
        parts = [index + 1 for index in comparable]
        scenes.insert(0, _scene(Scene(name, HERTZ, True), whole, None, []) | {"parts": parts})
    return scenes


def _scene(scene: Scene, activity: Activity | None, waterfall: Waterfall | None, boxes: list[Any]) -> dict[str, Any]:
    described = {"name": printable(scene.source), "unit": scene.unit, "dated": scene.dated, "boxes": boxes}
    if activity:
        bins = [(*key, float(f"{seconds / activity.width:.3g}")) for key, seconds in sorted(activity.seconds.items())]
        described["activity"] = {"width": activity.width, "bins": bins}
    if waterfall and (shades := waterfall.shades()).size:
        described["picture"] = {
            **{"start": waterfall.start, "end": waterfall.end, "low": waterfall.low, "high": waterfall.high},
            **{"width": shades.shape[1], "shades": base64.b64encode(shades.tobytes()).decode()},
        }
    return described


def _box(heard: Transmission) -> list[Any]:
    """In the order that the page's script reads them, and rounded to keep the page small."""
    measures = heard.bandwidth, heard.confidence, heard.snr_db, heard.symbol_rate
    place = round(heard.start, 6), round(heard.end, 6), float(f"{heard.frequency:.10g}")
    return [*place, heard.label, heard.family, *(value and float(f"{value:.4g}") for value in measures)]
