"""OFDM transmitters. Each makes `count` samples about `width` of the rate wide."""

import numpy as np
from scipy import fft

from abrnet.dsp.oscillator import phasor
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.filters import Signal, normalised, resampled
from abrnet.synth.shapes import CONSTELLATIONS

RESOURCE_BLOCK, SLOT = 12, 7  # carriers and symbols, as in LTE


def _random_grid(rng: Generator, symbols: int, used: int) -> Signal:
    points = CONSTELLATIONS[rng.choice(["BPSK", "QPSK", "QAM16", "QAM64"])]
    return normalised(rng.choice(points, (symbols, used)).astype(np.complex64))


def _symbols_in(count: int, width: float, used: int) -> int:
    return int(1.1 * count * width / used) + 3


def _stream(grid: Signal, prefix_share: float, count: int, width: float, skipped: float = 0) -> Signal:
    """The grid is [symbols, carriers]. The stream begins `skipped` of a symbol into it."""
    used = grid.shape[1]
    size = fft.next_fast_len(2 * used)
    carriers = np.zeros((len(grid), size), np.complex64)
    carriers[:, np.arange(used) - used // 2] = grid
    symbols = fft.ifft(carriers)
    stream = np.hstack([symbols[:, size - int(size * prefix_share) :], symbols]).ravel()[int(skipped * size) :]
    return resampled(stream[: fft.next_fast_len(int(count * width * size / used) + 1)], count)


def ofdm(rng: Generator, count: int, width: float) -> Signal:
    most = max(32, min(128 if happens(rng, 0.3) else 1800, count * width / 3))
    used = int(log_uniform(rng, 24, most)) // 2 * 2
    prefix = rng.choice([0, 1 / 4, 1 / 8, rng.uniform(0.03, 0.45)], p=[0.25, 0.3, 0.15, 0.3])
    grid = _random_grid(rng, _symbols_in(count, width, used), used)
    if happens(rng, 0.5):
        pilots = rng.choice(used, max(3, used // rng.integers(8, 60)), replace=False)
        grid[:, pilots] = rng.uniform(1, 1.5) * rng.choice([-1, 1], len(pilots))
    if happens(rng, 0.3):  # training symbols, which repeat within themselves
        grid[:: rng.integers(6, 50)] = grid[0] * (np.arange(used) % 2 == 0) * 2**0.5
    elif happens(rng, 0.6):  # packets that open with sequences of low crest factor, as most standards' do
        place, comb, period = np.arange(used), rng.choice([2, 4]), int(log_uniform(rng, 7, 120))
        steady = phasor(np.pi * rng.choice([1, 1, 5, 7, 11]) * place**2 / used + rng.normal(0, 0.4, used))
        sparse = phasor(np.pi * place**2 / used / comb + rng.normal(0, 0.4, used)) * (place % comb == 0) * comb**0.5
        for index, symbol in enumerate([sparse, sparse, steady, steady]):
            grid[index::period] = symbol
    grid[:, used // 2] *= happens(rng, 0.3)
    return _stream(grid, prefix, count, width)


def featureless(rng: Generator, count: int, width: float) -> Signal:
    """No pilots or preambles, and often no prefix: little but its empty centre tells it from noise."""
    used = int(log_uniform(rng, 48, np.clip(count * width / 3, 64, 2048))) // 2 * 2
    grid = _random_grid(rng, _symbols_in(count, width, used), used)
    grid[:, used // 2] = 0
    return _stream(grid, happens(rng, 0.5) * rng.uniform(0.02, 0.5), count, width)


def broadcast(rng: Generator, count: int, width: float) -> Signal:
    """Television and digital radio: up to thousands of carriers, and a guard as short as 1/32."""
    most = np.clip(count * width / 5, 100, 7000)
    used = int(log_uniform(rng, most / 6, most)) // 2 * 2
    grid = _random_grid(rng, _symbols_in(count, width, used), used)
    if happens(rng, 0.6):  # scattered pilots
        for row in range(4):
            pilots = grid[row::4, 3 * row :: 12]
            pilots[:] = rng.choice([-4 / 3, 4 / 3], pilots.shape[1])
    return _stream(grid, 0.5 ** rng.integers(2, 6), count, width, rng.random())


def cellular(rng: Generator, count: int, width: float) -> Signal:
    """Blocks of carriers that are filled only as traffic asks, around reference symbols that are always sent."""
    blocks = int(log_uniform(rng, 6, np.clip(count * width / 40, 7, 100)))
    used = blocks * RESOURCE_BLOCK
    grid = _random_grid(rng, _symbols_in(count, width, used), used)
    frames, run = len(grid) // (2 * SLOT) + 1, int(log_uniform(rng, 1, blocks))
    load = rng.choice([1, rng.random(), 0.15 * rng.random()])
    shape = (frames, blocks // run + 1)
    gain = (rng.random(shape) < load) * rng.lognormal(0, rng.uniform(0, 0.5), shape)
    gain = gain.repeat(2 * SLOT, 0).repeat(run * RESOURCE_BLOCK, 1)[: len(grid), :used]
    if happens(rng, 0.2):  # an uplink spreads its symbols, which steadies its envelope
        grid = normalised(fft.fft(grid))
        gain[:] = 1
    else:
        gain[::SLOT, ::6] = gain[4::SLOT, 3::6] = decibels(rng, 0, 4) ** 0.5
        gain[:: 2 * SLOT] += rng.random(used // 4).repeat(4) < rng.random()  # the control region
        gain[5 :: 10 * SLOT, used // 2 - 31 : used // 2 + 31] = 1  # synchronisation
    if happens(rng, 0.25):  # time-division duplex
        gain[np.arange(len(grid)) % (10 * SLOT) >= rng.integers(3, 9) * SLOT] = 0
    return _stream(grid * gain, 0.07 if happens(rng, 0.9) else 0.25, count, width, rng.random())
