"""Decide which pieces of a spectrum come from one transmitter."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.pieces import Piece
from abrnet.dsp.spectrum import Spectrum, frame_spectra, power_of

MINOR_SHARE = 0.08  # a piece this much weaker than its group, such as a sidelobe, joins it but does not widen it
FAINT_SHARE = 0.003  # of the strongest piece; the rhythms of weaker ones are not worth their cost
TOUCHING = 0.12  # of a width
MAX_FRAMES, MAX_ANALYSED = 1024, 2**18


class Rhythms:
    """How each piece's power changes from moment to moment. The tones of FSK take turns; sidebands move together."""

    def __init__(self, samples: Samples, spectrum: Spectrum) -> None:
        self.samples, self.spectrum = samples, spectrum
        self.spectrograms: dict[int, NDArray[np.float32]] = {}

    def linked(self, first: Piece, second: Piece) -> bool:
        # Frames just long enough to keep the two apart.
        gap = max(abs(first.centre - second.centre) - (first.width + second.width) / 4, 1) / self.spectrum.size
        size = max(16, 2 ** int(np.ceil(np.log2(4 / gap))))
        if min(len(self.samples), MAX_ANALYSED) < 12 * size:
            return True  # too close for this segment to tell them apart
        if size not in self.spectrograms:
            spectra = frame_spectra(self.samples, size, min(MAX_FRAMES, MAX_ANALYSED // size))
            self.spectrograms[size] = power_of(spectra)
        one, other = (self._changes(piece, size) for piece in (first, second))
        # By ranks, so that one click across the whole band does not link everything in it.
        correlation = np.corrcoef(one.argsort().argsort(), other.argsort().argsort())[0, 1]
        # A sidelobe that lies under a neighbour ties the two a little, and further off only the tones of FSK belong.
        near = abs(first.centre - second.centre) < 1.5 * (first.width + second.width)
        least = 0.22 if near else 0.4 if correlation > 0 else 0.27
        return bool(abs(correlation) > max(least, 4.5 / np.sqrt(len(one))))

    def _changes(self, piece: Piece, size: int) -> NDArray[np.float32]:
        reach = piece.width / 4
        low, high = np.rint(self.spectrum.frequency(piece.centre + np.array([-reach, reach])) * size).astype(int)
        return np.diff(self.spectrograms[size][:, np.arange(low, high + 1) % size].sum(axis=1))


def majors(group: list[Piece]) -> list[Piece]:
    """The pieces that make up a signal's band. A carrier does not count against its own sidebands."""
    strongest, *rest = sorted(group, key=lambda piece: -piece.power)
    reference = rest[0] if strongest.is_line and rest else strongest
    return [piece for piece in group if piece.power >= MINOR_SHARE * reference.power]


def _core(group: list[Piece]) -> Piece:
    pieces = majors(group)
    start, stop = min(p.start for p in pieces), max(p.stop for p in pieces)
    body = min(p.body[0] for p in pieces), max(p.body[1] for p in pieces)
    return Piece(start, stop, sum(p.power for p in pieces), (start + stop) / 2, False, body)


def _touches(core: Piece, piece: Piece) -> bool:
    # A skirt leans on the edge of its signal; a neighbour that stands on the skirt has its body further off.
    gap = max(piece.body[0] - max(core.stop, core.body[1]), min(core.start, core.body[0]) - piece.body[1])
    minor = piece.power < MINOR_SHARE * core.power and piece.width < core.width / 2
    return gap <= 1 + TOUCHING * (core.width if minor or piece.is_line else min(core.width, piece.width))


def _mirrored(seed: Piece, others: list[Piece]) -> list[Piece]:
    """Pieces with a twin on the far side of the seed, as sidebands and sidelobes have."""
    away, width, power = np.array([(p.centre - seed.centre, p.width, p.power) for p in others]).reshape(-1, 3).T
    placed = np.abs(away[:, None] + away) < 1 + 0.15 * np.maximum(width[:, None], width)
    twinned = (placed & (np.abs(np.log2(power[:, None] / power)) < 1) & ~np.eye(len(others), dtype=bool)).any(axis=1)
    if not seed.is_line:
        twinned &= (power < MINOR_SHARE * seed.power) & (np.abs(away) < 5 * seed.width)
    return list(compress(others, twinned))


def _comb(seed: Piece, others: list[Piece]) -> list[Piece]:
    """Lines that continue an even spacing, as a tone or a repeated message makes."""
    lines = [p for p in others if p.is_line and p.power > 1e-3 * seed.power]
    if not seed.is_line or not lines:
        return []
    offsets = np.array([p.centre - seed.centre for p in lines])
    for spacing in np.sort(np.abs(offsets))[:2]:
        teeth = np.rint(offsets / spacing)
        on_grid = np.abs(offsets - teeth * spacing) < 0.3 + 0.1 * np.abs(teeth)
        if spacing > 3 and (on_grid & (np.abs(teeth) <= 3)).sum() >= 2:
            return list(compress(lines, on_grid))
    return []


def _around_dc(spectrum: Spectrum, pieces: list[Piece]) -> list[Piece]:
    """The sidebands of a carrier at DC, which was taken out of the spectrum as if it were the receiver's spike."""
    place = -spectrum.first_bin % spectrum.size
    carrier = Piece(place, place + 1, abs(spectrum.mean) ** 2, place + 0.5, True, (place, place + 1))
    return [piece for piece in _mirrored(carrier, pieces) if piece.power < carrier.power]


def _grow(left: list[Piece], sidebands: list[Piece], rhythms: Rhythms | None) -> list[Piece]:
    """Take the strongest piece out of `left`, and all that belongs with it."""
    group, unlinked = [left.pop(0)], set()
    joining = _mirrored(group[0], left) + _comb(group[0], left) + (sidebands if group[0] in sidebands else [])
    while True:
        group += [piece for piece in left if piece in joining]
        left[:] = [piece for piece in left if piece not in joining]
        pieces, core = majors(group), _core(group)
        if joining := [piece for piece in left if _touches(core, piece)]:
            continue
        for piece in left[:4]:
            if rhythms and piece not in unlinked and piece.power > MINOR_SHARE * pieces[0].power:
                if rhythms.linked(min(pieces, key=lambda p: abs(p.centre - piece.centre)), piece):
                    joining = [piece]
                    break
                unlinked.add(piece)
        if not joining:
            return group


def group_pieces(pieces: list[Piece], rhythms: Rhythms, most: int) -> list[list[Piece]]:
    """Up to `most` groups, from the strongest down."""
    left = sorted(pieces, key=lambda piece: -piece.power)
    faint = FAINT_SHARE * left[0].power if left else 0
    sidebands = _around_dc(rhythms.spectrum, left)
    groups: list[list[Piece]] = []
    while left and len(groups) < most:
        groups.append(_grow(left, sidebands, rhythms if left[0].power > faint else None))
    return groups
