"""Tells when bytes are plainly not samples of the datatype given, and which they look like.

A false alarm shuts a good recording out, so each test asks for positive signs of another datatype, and most of the
blocks must show them. Where two readings are both possible, as with noise at full scale, the one given stands.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.io.recordings.recording import Extent
from abrnet.io.recordings.sample_formats import component_type, datatype_for, short_name

BLOCK_BYTES = 8192
_FILE_BLOCKS = 8
_LEAST_VALUES = 128  # fewer say nothing about a distribution
_LEAST_LEVELS = 16  # the few levels of a noiseless test signal can look like anything

# Powers of two. Floats are in volts, in full scales or in a converter's counts, and most of a block's are of a size.
_FLOAT_RANGE = (-40, 34)
_FLOAT_SPREAD = 12
_ABSURD_EXPONENT = 50

# In bits, of the 4 that a byte's 16 coarse bins can hold. Counting alone gives uniform bytes about 0.005.
_UNIFORM, _PEAKED = 0.1, 0.15
_ALIKE = 0.25  # the share of two histograms that may differ between I and Q
_UNRELATED = 0.3  # a correlation
_MAX_DC_CODES = 24

_ROUGHER = 4  # times the power that the other signedness leaves unpredicted
_RAIL_PILE = 2.5  # clipping piles more samples on a rail than this many times what the codes beside it lead up to

Bytes = NDArray[np.uint8]


def check_file(path: Path, datatype: str, extent: Extent) -> None:
    """Judge blocks from all over a run of samples."""
    size, blocks = extent.size or 0, []
    count = min(_FILE_BLOCKS, max(size // BLOCK_BYTES, 1))
    with path.open("rb") as file:
        for index in range(count):
            file.seek(extent.offset + index * (size // count // 16 * 16))
            blocks.append(file.read(min(size, BLOCK_BYTES)))
    check_blocks(path, datatype, blocks)


def check_blocks(path: Path, datatype: str, blocks: Sequence[bytes]) -> None:
    """Raise FileError if most of the blocks, each of which starts at a sample, contradict the datatype."""
    arrays = (np.frombuffer(block, np.uint8, len(block) // 16 * 16) for block in blocks)
    telling = [data for data in arrays if np.count_nonzero(data[16:] != data[:-16]) >= _LEAST_VALUES]
    doubts: Counter[str] = Counter()
    for seen, data in enumerate(telling):
        if 2 * (seen - sum(doubts.values())) >= len(telling):
            return
        with np.errstate(all="ignore"):
            if doubt := _doubt(data, datatype):
                doubts[doubt] += 1
    if 2 * sum(doubts.values()) > len(telling):
        doubt = doubts.most_common(1)[0][0]
        raise FileError(path, f"is not in the format {short_name(datatype)}: {doubt}; --salvage reads it regardless")


def _doubt(data: Bytes, datatype: str) -> str | None:
    given = component_type(datatype)
    likely = _float_type(data)
    if likely is None and given.kind == "f":
        if _could_be_floats(data, given):
            return None
        for shift in range(1, given.itemsize):
            if (shifted := _float_type(data[shift : shift - 16])) is not None and shifted == given:
                return (
                    f"its floats start {shift} bytes out of step, after a header or lost bytes, which must be cut off"
                )
        if (likely := _integer_type(data, None)) is None:
            return "it does not hold such floats, so give its real --format (cs16, cs8 or cu8)"
    elif likely is None:
        likely = _integer_type(data, given)
    if likely is None or likely == given:
        return None
    name = short_name(datatype[0] + str(datatype_for(likely))[1:])
    return f"it looks like {name}, so try --format {name}"


def _float_type(data: Bytes) -> np.dtype[Any] | None:
    for order in "<>":
        # The low half of a 64-bit float is zero or random, where a 32-bit one has a neighbour like itself.
        wide = np.mean(_in_range(data.view(order + "f4")[order == ">" :: 2])) < 0.75
        dtype = np.dtype(order + ("f8" if wide else "f4"))
        lanes = data.reshape(-1, dtype.itemsize)[:, :: 1 if order == ">" else -1].T  # the most significant first
        if _is_signal(data.view(dtype), lanes):
            return dtype
    return None


def _in_range(values: NDArray[Any]) -> NDArray[np.bool_]:
    return (np.abs(values) > 2.0 ** _FLOAT_RANGE[0]) & (np.abs(values) < 2.0 ** _FLOAT_RANGE[1])


def _is_signal(values: NDArray[Any], lanes: Bytes) -> bool:
    """Whether these are floats of a signal. `lanes` has their bytes, the most significant in its first row."""
    values, lanes = values[values != 0], lanes[:, values != 0]
    top, mantissa = lanes[0], lanes[len(lanes) // 2]  # in integers these would be the same byte of Q and of I
    if len(values) < _LEAST_VALUES or np.mean(_in_range(values)) < 0.98:
        return False
    sizes = np.sort(np.abs(values))
    small, middle, large = sizes[len(sizes) // 10], sizes[len(sizes) // 2], sizes[-len(sizes) // 10]
    if large > small * 2**_FLOAT_SPREAD or small == large:
        return False
    if (unevenness := _unevenness(mantissa)) < _PEAKED:
        return True
    if not lanes[-1].any() and len(np.unique(lanes[1])) > 3:  # a converter's few bits, over a power of two
        return True
    # Over another scale they leave the mantissa uneven. So do integers that keep to one size, and those near
    # half of full scale read as floats near 2, of either sign.
    if not 0.02 < np.mean(values > 0) < 0.98 or _difference(top, mantissa) < 2 * _ALIKE:
        return False
    if 0.1 < middle < 40 and unevenness > 2.5 and mantissa.any():
        return False
    return bool(len(np.unique(values)) >= _LEAST_LEVELS or (2 * small < sizes[-1] < 64 * small and large < 1))


def _could_be_floats(data: Bytes, given: np.dtype[Any]) -> bool:
    """Other bytes read as floats are both huge and tiny, which no signal is at any one gain."""
    sizes = np.abs(data.view(given))
    sizes = sizes[sizes != 0]
    huge = np.count_nonzero(~(sizes < 2.0**_ABSURD_EXPONENT))
    tiny = np.count_nonzero(sizes < 2.0**-_ABSURD_EXPONENT)
    if min(huge, tiny) > len(sizes) / 20:
        return False
    # 16-bit samples with a DC offset err to one side only.
    return huge + tiny < len(sizes) / 2 or not (_is_wider(data[::4], data[1::4]) and _is_wider(data[2::4], data[3::4]))


def _integer_type(data: Bytes, given: np.dtype[Any] | None) -> np.dtype[Any] | None:
    """The integers that the bytes plainly are or, failing that, the ones given."""
    words = data.view("<u4")
    data = words[words != 0].view(np.uint8)  # squelched or padded stretches fit every type
    if len(data) < 4 * _LEAST_VALUES or (given is not None and given.itemsize == 4):
        return given
    if _is_wider(data[1::4], data[3::4], by_sign=False) and _unevenness(data[2::4]) < _UNIFORM:
        return np.dtype("<i4")
    if _is_wider(data[::2], data[1::2]):
        layout = "<", 2
    elif _is_wider(data[1::2], data[::2]):
        layout = ">", 2
    elif (given is None or given.itemsize == 1) and _is_widened(data[::2], data[1::2]):
        layout = "<", 2
    elif _is_eight_bit(data):
        layout = "<", 1
    elif given is not None:
        layout = given.str[0], given.itemsize
    else:
        return None
    signed, unsigned = (np.dtype(f"{layout[0]}{kind}{layout[1]}") for kind in "iu")
    if given is not None and given in (signed, unsigned):
        other = unsigned if given == signed else signed
        return other if _wraps(data.view(given), data.view(other)) else given
    return min(signed, unsigned, key=lambda dtype: float(np.var(data.view(dtype))))


def _is_wider(low: Bytes, high: Bytes, by_sign: bool = True) -> bool:
    """Whether these are two bytes of one number: the low is as good as random, or the high only extends its sign."""
    if (spread := _unevenness(low)) < _UNIFORM and _unevenness(high) > _PEAKED + 8 * spread:
        # A strong real signal on I fills its range evenly too, but follows from one sample to the next.
        return all(abs(np.corrcoef(lane[1:], lane[:-1])[0, 1]) < _UNRELATED for lane in (low, low.view(np.int8)))
    small = (low < 64) | (low >= 192)
    if not by_sign or np.count_nonzero(small) < _LEAST_VALUES or not 0.1 < np.mean(high == 255) < 0.9:
        return False
    extends = np.mean(high[small] == np.where(low[small] < 64, 0, 255)) > 0.9
    # Noiseless 8-bit pulses on I alone can leave Q flickering in step with them.
    return bool(extends and np.mean((high == 0) | (high == 255)) > 0.9 and len(np.unique(low[small])) > 3)


def _is_widened(low: Bytes, high: Bytes) -> bool:
    """Whether 8-bit samples were scaled up to 16 bits, which leaves the low byte one value for each sign."""
    levels = np.unique(low).tolist()
    clipped = 127 in levels or 255 in levels  # I, at the top of its range
    return len(levels) <= 2 and not clipped and len(np.unique(high)) >= _LEAST_LEVELS


def _is_eight_bit(data: Bytes) -> bool:
    """Whether alternate bytes are I and Q: peaked alike about the same zero, and neither following from the other."""
    words = data.view("<i2")
    words = words[(words < -128) | (words > 127)]  # these would fit quiet 16-bit samples as well
    if len(words) < max(_LEAST_VALUES, len(data) // 16):
        return False
    lanes = data[::2], data[1::2]
    if min(map(_unevenness, (*lanes, words.view(np.uint8)[::2]))) < _PEAKED:
        return False
    for zero in (0, 128):
        centred = [(lane + np.uint8(zero)).view(np.int8) for lane in lanes]
        offsets = [round(float(np.mean(lane))) for lane in centred]
        if max(map(abs, offsets)) <= _MAX_DC_CODES:
            first, second = (
                (lane - np.int8(offset)).view(np.uint8) for lane, offset in zip(centred, offsets, strict=True)
            )
            levels = max(len(np.unique(lane)) for lane in lanes)
            if _difference(first, second) < _ALIKE and len(np.unique(words)) > 1.5 * levels:
                return True
    return False


def _wraps(values: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether the values run off one end of their range and come back at the other, where `other` passes zero."""
    shift, lowest = 8 * values.itemsize - 8, np.iinfo(values.dtype).min
    counts = np.bincount((values.astype(np.int32) - lowest) >> shift, minlength=256)
    if not (counts[0] and counts[-1]):
        return False
    depths = np.minimum(values.astype(np.int32) - lowest, np.iinfo(values.dtype).max - values.astype(np.int32))
    on_rails, beside, further = (np.count_nonzero(depths == depth) for depth in range(3))
    if on_rails * (further + 1) > _RAIL_PILE * (beside + 3) ** 2:
        return False
    return _unpredicted_power(values) > _ROUGHER * _unpredicted_power(other)


def _unpredicted_power(components: NDArray[Any]) -> float:
    """What is left of each I/Q sample after the best guess from the one before."""
    samples = components.astype(np.float64).view(np.complex128)
    samples -= samples.mean()
    power = np.vdot(samples, samples).real
    return float(power - abs(np.vdot(samples[:-1], samples[1:])) ** 2 / power) if power else 0.0


def _unevenness(lane: Bytes) -> float:
    shares = np.bincount(lane >> 4) / len(lane)
    shares = shares[shares > 0]
    return float(4 + shares @ np.log2(shares))


def _difference(first: Bytes, second: Bytes) -> float:
    """The total variation distance between two lanes of bytes: 0 if their histograms match, 1 if they never meet."""
    return float(np.abs(np.bincount(first, minlength=256) - np.bincount(second, minlength=256)).sum() / 2 / len(first))
