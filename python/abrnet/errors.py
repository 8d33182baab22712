"""Errors whose text is written for the user."""

from os import PathLike

from abrnet.presentation import printable


class AbrnetError(Exception):
    """A failure that its message explains in full, with no need for a traceback."""


class SettingError(AbrnetError, ValueError):
    """A setting is out of range or contradicts another."""


class FileError(AbrnetError):
    """A file cannot be used."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)  # kept as they came, so that the error can cross between processes

    def __str__(self) -> str:
        return printable("{}: {}".format(*self.args))
