"""What a field model was trained behind, as its file lists it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from abrnet.errors import AbrnetError
from abrnet.recognise.features import GROUPS, UNLISTED

VERSION = 2  # which lists its views and groups


class View(NamedTuple):
    """One way in which ABRNet is shown the tuned signal."""

    most_windows: int
    # 0 for I and Q as they are. Otherwise the two rows are amplitude and frequency, each over so many samples.
    averaged: int = 0


@dataclass(frozen=True)
class FrontEnd:
    """The defaults are what version 1 implies."""

    version: int = 1
    occupancy: float = 0.42  # of the tuned rate, which the band fills
    max_windows: int = 128  # the tuned signal is at most so many windows long
    views: tuple[View, ...] = (View(128),)
    quick_groups: tuple[str, ...] = ()  # the features of a glance, which is all that a plain case gets
    groups: tuple[str, ...] = UNLISTED  # those that are added where there is doubt

    @classmethod
    def listed(cls, stored: dict[str, Any]) -> Self:
        groups: dict[str, Any] = {key: tuple(stored[key]) for key in ("quick_groups", "groups") if key in stored}
        if stored.get("version", 1) > VERSION or not set(sum(groups.values(), ())) <= set(GROUPS):
            raise AbrnetError("the model was trained behind a front end that needs a newer gr-abrnet")
        views = tuple(View(*view) for view in stored.get("views", cls.views))
        return replace(cls(**stored), views=views, **groups)


# New models are trained behind this. Its 32 windows are one batch of the engine.
LATEST = FrontEnd(
    VERSION,
    views=(View(12), View(10, 1), View(6, 5), View(4, 30)),
    quick_groups=("setting", "DC", "duration", "power lines"),
    groups=(
        "carrier at DC",
        "spectra",
        "distributions",
        "cyclic lines",
        "autocorrelation",
        "repetition",
        "long repetition",
        "centre notch",
        "symbols",
        "frequency levels",
        "ridges",
        "pulses",
    ),
)
