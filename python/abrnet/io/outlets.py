"""Where JSON results go. Neither outlet ever waits for a reader."""

import os
import re
from contextlib import suppress
from pathlib import Path

from abrnet.errors import FileError, SettingError

DEFAULT_ADDRESS = "tcp://127.0.0.1:5555"
# Messages held for each slow subscriber; later ones are dropped.
QUEUE_LIMIT = 1000
_LINGER_MS = 500


class Publisher:
    """A ZeroMQ PUB socket that sends one frame for each result."""

    def __init__(self, address: str) -> None:
        import zmq

        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm = QUEUE_LIMIT
        self._socket.linger = _LINGER_MS
        try:
            self._socket.bind(address)
        except zmq.ZMQError as error:
            self.close()
            raise SettingError(f"{address}: cannot publish here: {error.strerror}") from error
        self.destination = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def send(self, line: bytes) -> None:
        self._socket.send(line)

    def close(self) -> None:
        self._socket.close()
        self._context.term()


class Log:
    """A JSON Lines file that is appended to a whole line at a time."""

    def __init__(self, path: str) -> None:
        self.destination = path
        try:
            self._file = os.open(Path(path).expanduser(), os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NONBLOCK, 0o666)
        except OSError as error:
            raise FileError(path, f"cannot be written: {error.strerror}") from error
        size = os.fstat(self._file).st_size
        self._mid_line = size > 0 and os.pread(self._file, 1, size - 1) != b"\n"

    def send(self, line: bytes) -> None:
        """Raises OSError, and leaves no part of the line in a file, when it does not fit."""
        data = b"\n" * self._mid_line + line + b"\n"
        written = os.write(self._file, data)
        if written < len(data):
            with suppress(OSError):  # a pipe cannot take back what it was given
                os.ftruncate(self._file, os.fstat(self._file).st_size - written)
                written = 0
            self._mid_line |= written > 0
            raise OSError("no room for a whole line")
        self._mid_line = False

    def close(self) -> None:
        os.close(self._file)


def open_outlet(destination: str) -> Publisher | Log:
    if re.fullmatch(r"([\w.*-]*:)?\d+", destination):
        raise SettingError(f"{destination}: give a whole address, such as {DEFAULT_ADDRESS}, or the path of a log")
    return Publisher(destination) if "://" in destination else Log(destination)
