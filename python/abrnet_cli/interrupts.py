"""Makes SIGTERM and SIGHUP end a command as Ctrl-C does, and keeps all three from cutting a save short."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import TypeVar

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@dataclass
class _Hold:
    number: int = 0  # of the first signal that came
    blocked: bool = False

    def handle(self, number: int, frame: FrameType | None) -> None:
        insisted = self.number and number == signal.SIGINT
        self.number = self.number or number
        if self.blocked or insisted:
            raise Interrupted(number)


_holds: list[_Hold] = []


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
    """Put off an interrupt until the block has run. Only a second Ctrl-C breaks in."""
    if _holds or threading.current_thread() is not threading.main_thread():
        yield
        return
    _holds.append(hold := _Hold())
    try:
        with _handled(hold.handle):
            yield
    finally:
        _holds.pop()
        if hold.number:
            signal.raise_signal(hold.number)


def pending() -> bool:
    """Whether an interrupt waits for the end of `held`."""
    return any(hold.number for hold in _holds)


def unless_interrupted(wait: Callable[[], T]) -> T | None:
    """Within `held`, make a call that may block: an interrupt abandons it, gives None, and is still put off."""
    if not _holds:
        return wait()
    [hold] = _holds
    try:
        hold.blocked = True
        return None if hold.number else wait()
    except Interrupted:
        return None
    finally:
        hold.blocked = False


def until_interrupted(items: Iterable[T]) -> Iterator[T]:
    """Within `held`, an interrupt ends these items early, so that what follows them runs as at their real end."""
    source = iter(items)
    while (item := unless_interrupted(lambda: next(source, None))) is not None:
        yield item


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
