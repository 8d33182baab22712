# SPDX-License-Identifier: GPL-3.0-or-later
"""The block that saves each transmission's own samples."""

from os import PathLike

import pmt

from abrnet.errors import FileError, SettingError
from abrnet.io.extracts import ExtractWriter
from abrnet.io.messages import Result

from .message_block import samples_of
from .result_consumer import ResultConsumer


class recorder(ResultConsumer):
    """Writes each transmission that comes from a classifier's `baseband` port as a SigMF pair.

    It never replaces a file, and what it has written stays valid if it is killed or the disk fills.
    `written` counts the extracts, and `dropped` the pieces for which there was no room.

    Parameters
    ----------
    folder
        Where the extracts go. It is made if need be.
    max_megabytes
        It stops when the folder's SigMF files, those of earlier runs too, have reached this size.
    """

    def __init__(self, folder: str | PathLike[str] = "extracts", max_megabytes: float = 1000) -> None:
        if not max_megabytes > 0:
            raise SettingError(f"max_megabytes must be above 0, not {max_megabytes}")
        super().__init__("recorder")
        self.dropped = 0
        self._failing = False
        self._writer = ExtractWriter(folder, max_megabytes * 1e6)

    @property
    def written(self) -> int:
        return self._writer.written

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        if "last" not in result:
            raise ValueError("it has no samples. Connect the recorder to a classifier's baseband port")
        try:
            self._writer.add(result, samples_of(message))
            self._failing = False
        except FileError as error:
            self.dropped += 1
            if not self._failing:
                self.log.error(f"Not recording: {error}")
            self._failing = True
