"""Makes SIGTERM and SIGHUP end a command as Ctrl-C does, and keeps all three from cutting a save short."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextmanager
def as_ctrl_c() -> Iterator[None]:
    """Within this, each of the signals raises `Interrupted`. `main` runs every command so."""
    owner = os.getpid()

    def interrupt(number: int, frame: FrameType | None) -> None:
        if os.getpid() == owner:
            raise Interrupted(number)
        # A forked worker has nothing to save, and its pool expects the signal to end it.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with _handled(interrupt):
        yield


@contextmanager
def held() -> Iterator[None]:
    """Put off an interrupt until the block has run. Only a second Ctrl-C breaks in. For the main thread."""
    waiting: list[int] = []

    def hold(number: int, frame: FrameType | None) -> None:
        if waiting and number == signal.SIGINT:
            raise Interrupted(number)
        waiting.append(number)

    with _handled(hold):
        yield
    if waiting:
        signal.raise_signal(waiting[0])


@contextmanager
def _handled(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    # What nohup or a shell's & set to be ignored stays ignored.
    heard = (number for number in _SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None))
    before = {number: signal.signal(number, handler) for number in heard}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
