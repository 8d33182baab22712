"""What the field model is shown of one extract. Training examples and live samples both come through here."""

from dataclasses import dataclass

from abrnet.dsp import Samples
from abrnet.recognise.band import MeasuredBand
from abrnet.recognise.features.tuned_signal import TunedSignal
from abrnet.recognise.front_end import FrontEnd
from abrnet.recognise.tuner import Tuned, tune
from abrnet.recognise.views import view_windows
from abrnet.signals.extract import Extract


@dataclass
class Observation:
    tuned: Tuned
    windows: Samples  # of every view in turn
    counts: list[int]  # of each view's windows
    signal: TunedSignal  # on which features are measured, as they are needed

    @property
    def on_share(self) -> float:
        """Of the tuned samples, between the silences before and after a burst."""
        return len(self.signal.samples) / len(self.signal.whole)


def observe(extract: Extract, band: MeasuredBand, front_end: FrontEnd) -> Observation:
    tuned = tune(extract, band, front_end)
    signal = TunedSignal(tuned.samples, front_end.occupancy, extract, band)
    return Observation(tuned, *view_windows(signal.whole, front_end.views), signal)
