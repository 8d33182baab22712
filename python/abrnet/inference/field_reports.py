"""Name and measure the signals of one segment."""

import numpy as np

from abrnet.dsp.bands import Band, Search
from abrnet.dsp.observation import candidates, observe
from abrnet.dsp.segments import Segment
from abrnet.inference.field_model import FieldModel
from abrnet.inference.report import Measurement, Report
from abrnet.inference.settings import Settings
from abrnet.labels import NOISE

# For these, a line at DC inside the band is the signal's own carrier, not the receiver's spike.
HAVE_CARRIERS = ("AM-DSB", "OOK", "NBFM")
FILLING = 0.75  # of the rate


def search_of(settings: Settings) -> Search:
    rate = settings.sample_rate or 1.0
    offset, bandwidth = (None if hertz is None else hertz / rate for hertz in (settings.offset, settings.bandwidth))
    ignore = tuple((max(low / rate, -0.5), min(high / rate, 0.5)) for low, high in settings.ignore)
    return Search(offset, bandwidth, tuple((low, high) for low, high in ignore if low < high), settings.max_signals)


def _measure(segment: Segment, band: Band, label: str, on_share: float, sample_rate: float) -> Measurement:
    has_carrier_at_dc = label in HAVE_CARRIERS and abs(band.centre) < band.width / 4
    power = band.power / on_share + has_carrier_at_dc * abs(segment.spectrum.mean) ** 2
    rate = sample_rate or 1.0
    noise, spectrum = band.noise, segment.spectrum
    if band.width > FILLING:  # what little lies outside it is mostly its own skirts
        noise = min(noise, spectrum.level.min() * spectrum.size * band.width)
    snr_db, power_db = 10 * np.log10([power / noise, power])
    return Measurement(float(band.centre * rate), float(band.width * rate), snr_db, power_db - segment.gain_db)


def report_segment(model: FieldModel, segment: Segment, settings: Settings, start: int, count: int) -> list[Report]:
    """A report for each signal, the strongest first, or one of `noise`."""
    found: list[tuple[float, Report]] = []
    taken: list[Band] = []
    for band in candidates(segment, taken):
        observation = observe(segment, band, model.front_end, settings.sample_rate)
        label, prediction = model.classify(observation, band.width * settings.sample_rate)
        measured = _measure(segment, band, label, observation.on_share, settings.sample_rate)
        if label != NOISE and (settings.min_snr_db is None or measured.snr_db >= settings.min_snr_db):
            taken.append(band)
            report = Report(start, count, label, prediction, len(observation.windows), measurement=measured)
            found.append((measured.power_db, report))
    reports = [report for _, report in sorted(found, key=lambda item: -item[0])]
    for rank, report in enumerate(reports):
        report.rank = rank
    return reports or [Report(start, count, NOISE, model.unclassified())]
