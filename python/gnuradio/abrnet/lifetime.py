# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep connected Python blocks alive, and tell lock() from stop().

GNU Radio holds only the C++ half of a Python block, and crashes once Python has freed the other. A block is not told
what it is connected to, so importing this module wraps the graphs' own methods. The C++ half cannot own the Python
half instead: a hier block with a message port owns itself, and would keep its blocks for ever.
"""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any

from gnuradio import gr
from gnuradio.gr.gateway import gateway_block

from .abrnet_python import is_in_use

_lock_counts: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def is_locked() -> bool:
    """Whether a flowgraph is between lock() and the end of unlock(). Its blocks' stop() is then only a pause."""
    return any(_lock_counts.values())


def _keeping_blocks(rewire: Callable[..., None]) -> Callable[..., None]:
    @wraps(rewire)
    def rewire_and_keep(graph: Any, *points: Any, **named: Any) -> None:
        try:
            rewire(graph, *points, **named)
        finally:  # a chain that fails halfway leaves its first blocks connected
            blocks = vars(graph).get("_abrnet_kept", {})
            for point in (*points, *named.values()):
                block = point[0] if isinstance(point, tuple | list) and point else point
                if isinstance(block, gateway_block | gr.hier_block2) and block is not graph:
                    blocks[id(block)] = block
            graph._abrnet_kept = {key: block for key, block in blocks.items() if is_in_use(block.to_basic_block())}

    return rewire_and_keep


def _lock(graph: Any) -> None:
    _lock_counts[graph] = _lock_counts.get(graph, 0) + 1
    graph._impl.lock()


def _unlock(graph: Any, unlock: Callable[[Any], None] = gr.top_block.unlock) -> None:
    try:
        unlock(graph)
    finally:
        _lock_counts[graph] = max(_lock_counts.get(graph, 0) - 1, 0)


for _name in ("connect", "disconnect", "msg_connect", "msg_disconnect"):
    setattr(gr.hier_block2, _name, _keeping_blocks(getattr(gr.hier_block2, _name)))
gr.top_block.lock = _lock
gr.top_block.unlock = _keeping_blocks(_unlock)
