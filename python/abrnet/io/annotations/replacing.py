"""Which annotations a run replaces, and which of its own it leaves out because they are there already."""

from collections.abc import Collection, Sequence

from abrnet.io.annotations.fields import (
    CHANNEL,
    CHECKSUM,
    began_as_ours,
    is_unedited,
    is_version_1,
    sealed,
)
from abrnet.io.annotations.findings import Findings
from abrnet.io.annotations.places import Axes, Place, PlaceIndex, found_at
from abrnet.io.recordings.sigmf_metadata import Metadata
from abrnet.schema import KEYS

_IN_HERTZ = [f"abrnet:{key.name}" for key in KEYS.values() if key.unit == "Hz" and key.name != "frequency"]


def merged(
    old: Sequence[Metadata], new: Sequence[Metadata], run: Findings, axes: Axes, channel: int, force: bool
) -> list[Metadata]:
    """`old` and `new` together, with one annotation for each signal. `force` also replaces those of version 1."""
    new_places = [Place(*found_at(annotation) or ()) for annotation in new]
    found = PlaceIndex(new_places)
    kept: list[Metadata] = []
    ours: list[Place] = []  # unedited, but reaching beyond this run
    theirs: list[Place] = []  # ours once, and now the user's
    for annotation in old:
        places = [place for place in (found_at(annotation), axes.drawn(annotation)) if place]
        if places and began_as_ours(annotation) and annotation.get(CHANNEL, 0) == channel:
            if not (is_unedited(annotation) or (force and is_version_1(annotation))):
                theirs += places
            elif _looked_at(places[0], run, found):
                continue
            else:
                ours.append(places[0])
        kept.append(annotation)
    ours_index, theirs_index = PlaceIndex(ours), PlaceIndex(theirs)
    return kept + [
        annotation
        for annotation, place in zip(new, new_places, strict=True)
        if not (theirs and theirs_index.has_twin(place)) and not (ours and ours_index.has_twin(place, most_of_it=True))
    ]


def without(annotations: Sequence[Metadata], checksums: Collection[str] | None = None) -> list[Metadata]:
    """Leave out our unedited annotations: all of them, or those that have one of the checksums."""
    chosen = (checksums is None or str(annotation.get(CHECKSUM)) in checksums for annotation in annotations)
    return [a for a, is_chosen in zip(annotations, chosen, strict=True) if not (is_chosen and is_unedited(a))]


def retuned(annotation: Metadata, before: Axes, after: Axes) -> Metadata:
    """The annotation on the same signal as before, now that the file's rate or frequency is corrected."""
    drawn = before.drawn(annotation)
    if not drawn or (before.rate, before.centre_at(drawn.start)) == (after.rate, after.centre_at(drawn.start)):
        return annotation
    if (place := found_at(annotation)) and is_unedited(annotation):
        scale = (after.rate or 1.0) / (before.rate or 1.0)
        moved = annotation | after.edges(place) | {k: annotation[k] * scale for k in _IN_HERTZ if k in annotation}
        if after.rate and (centre := after.centre_at(place.start)):
            moved["abrnet:frequency"] = round(centre + (place.low + place.high) / 2 * after.rate, 4)
        return sealed(moved)
    # Edges outside the band were not drawn on this file's axes: they are true frequencies that someone typed.
    on_axes = drawn[2:] != (-0.5, 0.5) and abs(drawn.low + drawn.high) / 2 <= 0.5
    return annotation | after.edges(drawn) if on_axes else annotation


def _looked_at(place: Place, run: Findings, found: PlaceIndex) -> bool:
    if run.searched(place.start, place.stop, (place.low, place.high)):
        return True
    return run.described.holds(place.start, place.stop) and found.has_twin(place)
