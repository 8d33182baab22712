# SPDX-License-Identifier: GPL-3.0-or-later
"""The display, with the stream's spectrogram behind its boxes."""

import time
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from .abrnet_python import InputState
from .display import display
from .failure import ends_on_error
from .gui.spectrogram import BINS, levels_of
from .gui.state import DisplayState

BUFFER = 2**20  # samples, twice over: they wait there while another thread has the interpreter
FRAMES_A_SECOND = 2500  # every sample of an RTL-SDR. Of a faster stream, the rest are passed over
MOST_FRAMES_SAVED = 1024  # for a stream that comes in spurts, whose rows would otherwise be grainy by turns
MOST_ROWS_AT_ONCE = 32
SHORTEST_WAIT = 0.01  # seconds between two calls of work(), since each takes the interpreter from the classifier


class waterfall_display(gr.hier_block2):
    """A `display` that also takes the stream that the classifier sees, and draws its waterfall. Same arguments.

    Samples and messages each have a thread, so that a flood of messages cannot hold the stream up.
    """

    def __init__(self, title: str = "", update_time: float = 0.1, history: float = 30.0) -> None:
        stream, nothing = gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        gr.hier_block2.__init__(self, "waterfall_display", stream, nothing)
        self.display = display(title, update_time, history)
        self.widget = self.display.widget
        self._spectrum = _spectrum_sink(self.display.state)
        self.message_port_register_hier_in("in")
        self.message_port_register_hier_out("selected")
        self.connect(self, self._spectrum)
        self.msg_connect(self, "in", self.display, "in")
        self.msg_connect(self.display, "selected", self, "selected")


class _spectrum_sink(gr.sync_block):
    """Takes all that it is offered at once, and transforms as much of it as a fixed budget allows."""

    def __init__(self, state: DisplayState) -> None:
        gr.sync_block.__init__(self, name="waterfall_spectrum", in_sig=[np.complex64], out_sig=None)
        self._state = state
        self._run = self._position = 0
        self._worked_at = self._frames_allowed = 0.0
        self.set_output_multiple(BUFFER)  # the only say that a block has in the size of its input buffer

    def start(self) -> bool:
        self.set_output_multiple(8 * BINS)
        # Like the classifier, count on through unlock(), which zeroes GNU Radio's own count.
        if (state := InputState(self.to_basic_block())).run != self._run:
            self._run, self._position = state.run, state.position
        return True

    def stop(self) -> bool:
        self.set_output_multiple(BUFFER)
        return True

    @ends_on_error
    def work(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int:
        samples, now = input_items[0], time.monotonic()
        start, self._position = self._position, self._position + len(samples)
        frames = int(np.clip(self._state.samples_in_a_row() // BINS, 1, BUFFER // BINS // 4))
        rows = int(np.clip(len(samples) // (frames * BINS), 1, MOST_ROWS_AT_ONCE))
        each = len(samples) // BINS // rows
        budget = min(self._frames_allowed + (now - self._worked_at) * FRAMES_A_SECOND, MOST_FRAMES_SAVED)
        allowed = max(budget / rows, 1)
        chosen = samples[: rows * each * BINS].reshape(rows, each, BINS)[:, :: max(round(each / allowed), 1)]
        self._frames_allowed = max(budget - chosen.size // BINS, 0)
        self._state.add_spectra(start, self._position, levels_of(chosen))
        # Be woken for each row, not for each of a radio's packets; and less often by a file that races.
        waited, multiple = now - self._worked_at, self.output_multiple()
        multiple = multiple * 2 if waited < SHORTEST_WAIT else multiple // 2
        # What is short of the multiple when a stream ends is never offered, so it stays a small part of the whole.
        self.set_output_multiple(max(min(multiple, BUFFER // 4, self._position // 64), frames * BINS))
        self._worked_at = now
        return len(samples)
