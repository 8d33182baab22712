"""Argument types that the commands for data and training share."""

import argparse
from collections.abc import Callable

MAX_FRAMES_PER_CELL = 10_000  # 2.2 million regenerated frames, in 2.3 GB


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be a whole number from {low} to {high:,}, not {text!r}")
        return int(text)

    return convert


seed = whole_number(0, 2**32 - 1)
epochs = whole_number(1, 100_000)
batch_size = whole_number(2, 65_536)
frames_per_cell = whole_number(1, MAX_FRAMES_PER_CELL)
