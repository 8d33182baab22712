# SPDX-License-Identifier: GPL-3.0-or-later
"""Keep connected Python blocks alive, and tell them who feeds them and whether stop() is only a pause.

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

from .abrnet_python import is_in_use, unlock

_lock_counts: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
_starting: list[Any] = []  # the flowgraphs that are inside start() or unlock()


def is_locked() -> bool:
    """Whether a flowgraph is between lock() and the end of unlock(). Its blocks' stop() is then only a pause."""
    return any(list(_lock_counts.values()))


def count_publishers(block: gr.basic_block, port: str) -> int:
    """In a block's start(): how many connections lead to one of its message inputs. 0 if that cannot be told."""
    edges = {edge for graph in list(_starting) for edge in graph.msg_edge_list().splitlines()}
    return sum(edge.endswith(f"->{block.alias()}:{port}") for edge in edges)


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


def _starting_blocks(start: Callable[..., None]) -> Callable[..., None]:
    @wraps(start)
    def start_and_tell(graph: Any, *arguments: Any, **named: Any) -> None:
        _starting.append(graph)
        try:
            start(graph, *arguments, **named)
        finally:
            _starting.remove(graph)

    return start_and_tell


def _lock(graph: Any) -> None:
    _lock_counts[graph] = _lock_counts.get(graph, 0) + 1
    graph._impl.lock()


def _unlocking(resume: Callable[[Any], None]) -> Callable[..., None]:
    @wraps(resume)
    def unlock_and_tell(graph: Any) -> None:
        try:
            resume(graph)
        finally:
            _lock_counts[graph] = max(_lock_counts.get(graph, 0) - 1, 0)

    return _keeping_blocks(unlock_and_tell)


for _name in ("connect", "disconnect", "msg_connect", "msg_disconnect"):
    setattr(gr.hier_block2, _name, _keeping_blocks(getattr(gr.hier_block2, _name)))
gr.top_block.start = _starting_blocks(gr.top_block.start)
gr.top_block.unlock = _unlocking(_starting_blocks(gr.top_block.unlock))
gr.hier_block2.unlock = _unlocking(lambda graph: unlock(graph._impl))
gr.hier_block2.lock = _lock
