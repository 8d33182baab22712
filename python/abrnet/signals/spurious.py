"""What a receiver or a spark makes, and no transmitter."""

from abrnet.dsp.spectrum import wrap
from abrnet.signals.bands import Band
from abrnet.signals.outline import BACKGROUND
from abrnet.signals.plan import Plan
from abrnet.signals.track import Track

LEAST_SYMBOLS = 24  # a shorter signal is a click
LEAST_WIDE_SNR = 2.5  # a smaller rise of the whole floor is the receiver's gain, or a distant spark
DC_HERTZ, DC_SHARE = 500, 0.001  # what lies within both of a stronger DC spike is that spike's drift
# An interleaved converter puts spurs at all multiples of a quarter of the rate. They differ by less than this ratio,
# and a carrier and its I/Q image by more.
FELLOW_SPURS = 30


def is_click(track: Track) -> bool:
    return not track.band.is_line and track.length * track.band.width < LEAST_SYMBOLS


def is_rise_of_floor(band: Band) -> bool:
    return band.width > BACKGROUND and band.power < LEAST_WIDE_SNR * band.noise * band.width


def is_spur(track: Track, plan: Plan) -> bool:
    """A weak line, one of an interleaved converter's, or the drift of the DC spike."""
    band, floor = track.band, track.floor
    if band.is_line:
        quarter = round(4 * band.centre) % 4
        if abs(wrap(band.centre - quarter / 4)) > band.width / 2:
            return band.power < plan.weakest_line * floor.power
        fellows = floor.quarter_powers[1:].sum() - floor.quarter_powers[quarter]
        return not quarter or band.power < floor.power + FELLOW_SPURS * fellows
    beside_dc = min(DC_SHARE, DC_HERTZ / plan.second) + 1 / plan.sizes[-1]
    return band.power < floor.dc_power and abs(band.centre) + band.width / 4 < beside_dc
