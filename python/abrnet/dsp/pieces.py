"""Take a spectrum apart into the lines and humps that stand above its floor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp.spectrum import chance_ratio

FIRST_FEW, MAX_PIECES = 5, 48
LEAST_RATIO = 1.6  # to the floor; receivers' own passbands ripple by less
EDGE_LEVEL, VALLEY_LEVEL = 0.02, 0.1  # of a piece's top
DYNAMIC_RANGE = 10**-4.5
LINE_BINS = 3  # hold all but 2% of a tone's power under a Hann window
LINE_SHARE = 0.85  # of a band's power: with more than this in one tone, the band is a line
# Below a matched filter's 0.5, so that a forest of lines is taken for the one signal that it usually is.
WIDTH_PENALTY = 0.35


@dataclass(eq=False)
class Piece:
    start: int
    stop: int
    power: float
    centre: float
    is_line: bool
    body: tuple[float, float]  # where it would reach without its skirts

    @property
    def width(self) -> int:
        return self.stop - self.start


def _running(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.concatenate([[0], np.cumsum(values)])


def line_power(excess: NDArray[np.float64]) -> tuple[int, float]:
    """The strongest bin, and the power of a tone there."""
    peak = int(excess.argmax())
    return peak, float(excess[max(0, peak - LINE_BINS // 2) : peak + LINE_BINS // 2 + 1].sum())


def find_pieces(
    power: NDArray[np.float64], floor: NDArray[np.float64], frames: float, crumbs: float = 0
) -> list[Piece]:
    """Peel off the most prominent stretch of bins, again and again. The result is in order of frequency.

    After the first few, it stops at pieces with less than the share `crumbs` of the strongest hump's power.
    """
    size = len(power)
    widths = 2 ** np.arange(1, int(np.log2(size)))
    steps = np.maximum(1, widths // 4)
    starts = np.concatenate([np.arange(0, size - w + 1, step) for w, step in zip(widths, steps, strict=True)])
    spans = widths.repeat((size - widths) // steps + 1)
    excess, floor_sum = power - floor, _running(floor)
    excess_sum = _running(excess)
    needed = np.maximum(LEAST_RATIO, chance_ratio(frames * widths / 2, 5.5)).repeat((size - widths) // steps + 1) - 1
    needed *= floor_sum[starts + spans] - floor_sum[starts]
    weight = spans**-WIDTH_PENALTY

    pieces: list[Piece] = []
    while len(pieces) < MAX_PIECES:
        found = excess_sum[starts + spans] - excess_sum[starts]
        alive = found > np.maximum(needed, DYNAMIC_RANGE * pieces[0].power if pieces else 0)
        if not alive.any():
            break
        starts, spans, needed, weight, found = (a[alive] for a in (starts, spans, needed, weight, found))
        best = int((found * weight).argmax())
        if len(pieces) >= FIRST_FEW and found[best] < crumbs * max(p.power * (not p.is_line) for p in pieces):
            break
        start, stop = _extent(excess_sum, floor, int(starts[best]), int(spans[best]), frames)
        # A taken stretch holds no excess, but smoothing reaches across a narrow one.
        own = np.maximum(excess[start:stop], 0)
        total = float(excess[start:stop].sum())
        if total > 0:
            centre = start + 0.5 + own @ np.arange(len(own)) / own.sum()
            low, high = start + np.interp([0.1, 0.9], _running(own) / own.sum(), np.arange(len(own) + 1))
            body = low - (high - low) / 6 - 2, high + (high - low) / 6 + 2
            is_line = line_power(own)[1] > LINE_SHARE * total and len(own) < 32
            pieces.append(Piece(start, stop, total, centre, is_line, body))
        else:
            needed[best] = np.inf
        excess[start:stop] = 0
        excess_sum = _running(excess)
    return sorted(pieces, key=lambda piece: piece.centre)


def _extent(
    excess_sum: NDArray[np.float64], floor: NDArray[np.float64], start: int, span: int, frames: float
) -> tuple[int, int]:
    """Walk out both ways from the top of this stretch, until the spectrum falls to the floor or far below the top."""
    reach = int(max(span / 64, min(span / 8, 16 / frames)))
    bins = np.arange(max(0, start - 4 * span - 16), min(len(floor), start + 5 * span + 16))
    above, below = np.minimum(bins + reach + 1, len(floor)), np.maximum(bins - reach, 0)
    smooth = (excess_sum[above] - excess_sum[below]) / (2 * reach + 1)
    inside = slice(start - bins[0], start - bins[0] + span)
    top = inside.start + int(smooth[inside].argmax())
    # The top of a hump is judged by its whole stretch, so that a carrier on it does not raise the edge.
    level = min(smooth[top], 3 * smooth[inside].mean())
    edge = np.maximum(EDGE_LEVEL * level, np.minimum(0.35 * floor[bins], 0.5 * level))

    def steps(way: slice) -> int:
        path, lowest = smooth[way], np.minimum.accumulate(smooth[way])
        # Past a deep valley, the next rise is a neighbour.
        ended = (path < edge[way]) | ((lowest < VALLEY_LEVEL * level) & (path > 4 * lowest + floor[bins[top]]))
        return max(1, int(path[: ended.argmax() + 1].argmin())) if ended.any() else len(path)

    return int(bins[top]) + 1 - steps(slice(top, None, -1)), int(bins[top]) + steps(slice(top, None))
