"""GNU Radio's own transmitters, through its channel model."""

import numpy as np
from gnuradio import analog, blocks, channels, digital, gr
from gnuradio import filter as filters

COUNT = 120_000


def random_bytes():
    return blocks.vector_source_b(np.random.default_rng(1).integers(256, size=COUNT // 8).tolist(), True)


def linear(constellation, samples_per_symbol=8):
    return [random_bytes(), digital.generic_mod(constellation, False, samples_per_symbol, True, 0.35)]


def tone(rate):
    return [analog.sig_source_f(rate, analog.GR_SIN_WAVE, 1000, 0.8)]


def hiss(rate, top):
    taps = filters.firdes.low_pass(1, rate, top, top / 5)
    return [
        analog.noise_source_f(analog.GR_GAUSSIAN, 0.3 / np.linalg.norm(taps), 1),
        filters.fir_filter_fff(1, taps),
    ]


def ofdm(interpolation):
    chain = [random_bytes(), blocks.stream_to_tagged_stream(1, 1, 400, "length")]
    chain.append(digital.ofdm_tx(64, 16, "length", bps_payload=2))
    if interpolation > 1:
        chain.append(filters.rational_resampler_ccf(interpolation, 1, fractional_bw=0.45))
    return chain


def qam64():
    side = np.arange(-7, 8, 2)
    return digital.constellation_calcdist((side[:, None] + 1j * side).ravel().tolist(), [], 4, 1).base()


# The labels that are right, the sample rate, and the blocks.
TRANSMITTERS = {
    "bpsk": (["BPSK"], 1e6, lambda: linear(digital.constellation_bpsk().base())),
    "qpsk": (["QPSK"], 1e6, lambda: linear(digital.constellation_qpsk().base())),
    "qpsk at 2 samples a symbol": (["QPSK"], 1e6, lambda: linear(digital.constellation_qpsk().base(), 2)),
    "8psk": (["8PSK"], 1e6, lambda: linear(digital.constellation_8psk().base(), 4)),
    "16qam": (["QAM16"], 1e6, lambda: linear(digital.constellation_16qam().base(), 4)),
    "64qam": (["QAM64"], 1e6, lambda: linear(qam64())),
    "gfsk": (["GFSK"], 1e6, lambda: [random_bytes(), digital.gfsk_mod(8, np.pi * 0.7 / 8, 0.5)]),
    "gmsk": (["GFSK"], 1e6, lambda: [random_bytes(), digital.gmsk_mod(4, 0.35)]),
    "wbfm of a tone": (["WBFM"], 480e3, lambda: [*tone(480e3), analog.wfm_tx(480_000, 480_000)]),
    "wbfm of noise": (["WBFM"], 480e3, lambda: [*hiss(480e3, 8e3), analog.wfm_tx(480_000, 480_000)]),
    "nbfm of a tone": (["NBFM"], 96e3, lambda: [*tone(48e3), analog.nbfm_tx(48_000, 96_000)]),
    "nbfm of noise": (["NBFM"], 192e3, lambda: [*hiss(48e3, 3e3), analog.nbfm_tx(48_000, 192_000)]),
    "ofdm": (["OFDM"], 1e6, lambda: ofdm(4)),
    "ofdm that fills the band": (["OFDM"], 1e6, lambda: ofdm(1)),
}


def _collect(*chain):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(*chain, blocks.head(gr.sizeof_gr_complex, COUNT + 4000), sink)
    graph.run()
    return np.array(sink.data(), np.complex64)[4000:]


def on_air(name, offset, snr_db):
    """Return the samples and the width that holds 99% of the power, in which the SNR is set. All are fractions."""
    clean = _collect(*TRANSMITTERS[name][2]())
    clean /= np.sqrt(np.mean(np.abs(clean) ** 2))
    share = np.cumsum(np.abs(np.fft.fftshift(np.fft.fft(clean))) ** 2) / COUNT**2
    width = float(np.diff(np.searchsorted(share, [0.005, 0.995]))[0] / COUNT)
    noise = (width * 10 ** (snr_db / 10)) ** -0.5
    channel = channels.channel_model(noise, offset * (1 - width), 1.00002, [1], 7)
    return _collect(blocks.vector_source_c(np.tile(clean, 2)[-COUNT - 4100 :]), channel)[: COUNT - 200], width
