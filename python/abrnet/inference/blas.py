"""Hold BLAS to one thread. Its workers would cost more than our small products, and spin afterwards."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock, _limit = threading.Lock(), ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it is lifted only when the last of several classifiers is done."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
