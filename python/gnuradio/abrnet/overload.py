# SPDX-License-Identifier: GPL-3.0-or-later
"""The `overload` setting of the classifier blocks."""

from abrnet.errors import SettingError


def skips(overload: str) -> bool:
    if overload not in ("wait", "skip"):
        raise SettingError(f"overload must be 'wait' or 'skip', not {overload!r}")
    return overload == "skip"
