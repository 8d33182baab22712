"""What a whole extract shows and 128 samples cannot. These are measurements only: what they mean is learnt.

A model lists the groups that it takes. Stored models depend on each group as it is, so groups are added, never changed.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from abrnet.recognise.features import blind_receiver, constellation, frequency_keying, pulses, setting, waveform
from abrnet.recognise.features.power_lines import power_lines
from abrnet.recognise.features.statistics import Features
from abrnet.recognise.features.tuned_signal import TunedSignal

GROUPS: dict[str, Callable[[TunedSignal], Features]] = {
    "setting": setting.setting,
    "carrier at DC": setting.carrier_at_dc,
    "duration": waveform.duration,
    "envelope moments": waveform.envelope_moments,
    "spectra": waveform.spectra,
    "distributions": waveform.distributions,
    "cyclic lines": waveform.cyclic_lines,
    "autocorrelation": waveform.autocorrelation,
    "repetition": waveform.repetition,
    "constellation": constellation.constellation,
    "power lines": power_lines,
    "DC": setting.dc,
    "long repetition": waveform.long_repetition,
    "centre notch": waveform.centre_notch,
    "symbols": blind_receiver.recovered_symbols,
    "frequency levels": frequency_keying.frequency_levels,
    "ridges": frequency_keying.ridges,
    "pulses": pulses.pulses,
}
UNLISTED = tuple(GROUPS)[:10]  # what a model takes that lists none


def measure(signal: TunedSignal, groups: Sequence[str]) -> NDArray[np.float32]:
    values: list[float] = []
    for group in groups:
        for value in GROUPS[group](signal).values():
            if isinstance(value, np.ndarray | list):
                values += value if isinstance(value, list) else value.tolist()
            else:
                values.append(value)
    features = np.array(values, np.float32)
    features[~np.isfinite(features)] = 0
    return features


def names(signal: TunedSignal, groups: Sequence[str]) -> list[str]:
    """One for each feature that `measure` gives. They are the same for every signal."""
    return [
        f"{group}: {name}" + (f" [{index}]" if np.ndim(value) else "")
        for group in groups
        for name, value in GROUPS[group](signal).items()
        for index in range(np.size(value))
    ]
