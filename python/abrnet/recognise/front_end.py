"""What a field model was trained behind, as its file lists it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from abrnet.errors import AbrnetError
from abrnet.recognise.features import GROUPS, UNLISTED

VERSION = 3  # 2 lists its views and groups, and 3 may have a stage for symbols
STAGE_GROUPS = ("quick_groups", "symbol_groups", "groups")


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
    symbol_groups: tuple[str, ...] = ()  # those that are added next, and tell one constellation from another
    groups: tuple[str, ...] = UNLISTED  # those that are added where there is still doubt

    @property
    def stages(self) -> list[tuple[str, ...]]:
        """The groups that each fusion network adds to those of the one before."""
        return [groups for name in STAGE_GROUPS if (groups := getattr(self, name))]

    @classmethod
    def listed(cls, stored: dict[str, Any]) -> Self:
        groups: dict[str, Any] = {key: tuple(stored[key]) for key in STAGE_GROUPS if key in stored}
        if stored.get("version", 1) > VERSION or not set(sum(groups.values(), ())) <= set(GROUPS):
            raise AbrnetError("the model was trained behind a front end that needs a newer gr-abrnet")
        views = tuple(View(*view) for view in stored.get("views", cls.views))
        return replace(cls(**stored), views=views, **groups)


# New models are trained behind this. Its 32 windows are one batch of the engine.
LATEST = FrontEnd(
    VERSION,
    views=(View(12), View(10, 1), View(6, 5), View(4, 30)),
    quick_groups=("setting", "DC", "duration", "power lines"),
    symbol_groups=("symbols",),
    groups=(
        "carrier at DC",
        "spectra",
        "distributions",
        "cyclic lines",
        "autocorrelation",
        "repetition",
        "long repetition",
        "centre notch",
        "frequency levels",
        "ridges",
        "pulses",
    ),
)
