"""What a transmission's extract must hold, by its class."""

from abrnet.dsp.spectrum import wrap
from abrnet.inference.transmission import Transmission
from abrnet.signals.baseband import Channel
from abrnet.signals.plan import Plan

# From the centre to the filter's edge, in bandwidths. Pulses need their edges, and speech may grow louder.
# For the rest, noise is all that a wider filter lets in.
REACH, LOOSE_REACH = 0.75, 1.5
LOOSE = ("OOK", "AM-DSB", "AM-SSB", "NBFM", "WBFM")
SYMBOL_REACH = 0.7  # symbol rates, at the least, since GFSK is keyed faster than its band is wide
VOICE_HERTZ, VOICE_SHARE = 8000, 0.1  # a bare carrier may yet carry speech, so its extract is as wide as the lesser
PULSE_QUIET = 0.01  # seconds round an extract of OOK, from which a decoder learns the noise


def channel_of(transmission: Transmission, plan: Plan) -> Channel:
    assert transmission.evidence
    label, track, values = transmission.evidence.verdict.label, transmission.track, transmission.values()
    width, symbol_rate = values["bandwidth"], values.get("symbol_rate", 0.0)
    if label == "CW":
        width = max(width, track.band.width, min(VOICE_HERTZ / plan.second, VOICE_SHARE) * track.is_open)
    reach = max(width * (LOOSE_REACH if label in LOOSE else REACH), SYMBOL_REACH * symbol_rate)
    centre, quiet = transmission.evidence.latest.offset, int(PULSE_QUIET * plan.second) * (label == "OOK")
    return Channel(centre, wrap(values["offset"] - centre), width, reach, symbol_rate, quiet)
