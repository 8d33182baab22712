# SPDX-License-Identifier: GPL-3.0-or-later
"""End a stream block properly when its work fails. Left to the scheduler, an exception hangs the flowgraph."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from abrnet.errors import AbrnetError

WORK_DONE = -1

logger = logging.getLogger(__name__)


def ends_on_error(work: Callable[..., int]) -> Callable[..., int]:
    """Decorate `work()` to log an exception, keep it as the block's `error`, and finish the block."""

    @wraps(work)
    def guarded(block: Any, *items: Any) -> int:
        try:
            return work(block, *items)
        except Exception as error:
            logger.error("%s stopped: %s", block.alias(), error, exc_info=not isinstance(error, AbrnetError))
            block.error = error
            return WORK_DONE

    return guarded
