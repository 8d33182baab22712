"""Standard output and warnings, for a command that must save its work whatever happens to them."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path

from abrnet.errors import FileError
from abrnet_cli import interrupts


class Console:
    """A failure to print waits until `check`, and printing waits for an interrupt that is held to be dealt with."""

    shows_progress = True

    def __init__(self) -> None:
        self.failed = False
        self._unwritten: list[bytes] = []
        self._failure: OSError | None = None
        self._said: set[str] = set()

    def print(self, line: bytes) -> None:
        self._unwritten += line, b"\n"

    def print_lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.print(line.encode())

    def flush(self) -> None:
        """Within `interrupts.held`, a reader that has stalled cannot keep the command from ending."""
        if self._unwritten:
            interrupts.unless_interrupted(self.write)

    def write(self) -> None:
        text, self._unwritten = b"".join(self._unwritten), []
        try:
            if not self._failure:
                sys.stdout.buffer.write(text)
                sys.stdout.flush()
        except OSError as error:
            self._failure = error

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def warn(self, path: Path, text: str, once_for: str = "") -> None:
        """Of the warnings with the same `once_for`, only the first is given."""
        if not once_for or once_for not in self._said:
            self._said.add(once_for)
            logging.warning("%s", FileError(path, text))

    def fail(self, error: FileError) -> None:
        self.failed = True
        logging.error("%s", error)


class Transcript(Console):
    """What a worker would have said, for the main process to say in its turn."""

    shows_progress = False

    def __init__(self) -> None:
        super().__init__()
        self._warnings: dict[str, tuple[Path, str, str]] = {}
        self._error: FileError | None = None

    def write(self) -> None:
        pass

    def warn(self, path: Path, text: str, once_for: str = "") -> None:
        self._warnings.setdefault(once_for or text, (path, text, once_for))

    def fail(self, error: FileError) -> None:
        self._error = error

    def replay(self, console: Console) -> None:
        console._unwritten += self._unwritten
        console.write()
        for warning in self._warnings.values():
            console.warn(*warning)
        if self._error:
            console.fail(self._error)
