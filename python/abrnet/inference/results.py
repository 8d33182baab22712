"""Results, held by column so that a stream of them costs no Python for each window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.schema import OUT

# The type of the `rx_time` column. Whole seconds stand apart, as in UHD, so that the fraction keeps its precision.
TIME = np.dtype([("seconds", np.uint64), ("fraction", np.float64)])


@dataclass
class Results:
    """Consecutive results that have the same keys. Iterating gives each as a dictionary of plain Python values.

    `columns` has an array for each key that varies, with one row a result; `probabilities` is always one of them.
    `shared` has the values that all rows have in common. `port` is the block's port that carries them.
    A batch for `baseband` has one row, and its piece of the extract in `samples`.
    """

    columns: dict[str, NDArray[Any]]
    shared: dict[str, Any]
    port: str = OUT
    samples: NDArray[np.complex64] | None = None

    def __len__(self) -> int:
        return len(self.columns["probabilities"])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*(column.tolist() for column in self.columns.values()), strict=True):
            yield dict(zip(self.columns, row, strict=True)) | self.shared


def as_dicts(batches: Iterable[Results]) -> list[dict[str, Any]]:
    """Flatten batches into one dictionary for each result."""
    return [result for batch in batches for result in batch]
