# SPDX-License-Identifier: GPL-3.0-or-later
"""The stream classifier as a block."""

import gc
import logging
import threading
import time
from os import PathLike
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from abrnet.errors import SettingError
from abrnet.inference import tags
from abrnet.inference.model_file import Model
from abrnet.inference.results import Results
from abrnet.inference.stream import StreamClassifier
from abrnet.schema import PORTS

from .abrnet_python import InputState, read_tags, release_free_memory, unread_samples
from .commands import read_command
from .failure import ends_on_error
from .message_block import Feed
from .outputs import Outputs
from .overload import skips

COMMAND = pmt.intern("command")

CHUNK = 2**17  # the most samples in one call of work()
# The input buffer is a little over twice these. The block is behind once it is half full.
BUFFER_SECONDS = 0.1  # rides out the work on a field report
LEAST_SKIPPING_BUFFER, MOST_BUFFER = 2**19, 2**22
GATHER_SECONDS = 0.03

logger = logging.getLogger(__name__)


class classifier(gr.sync_block):
    """Find the transmissions in a complex stream, name their modulation, and publish the results as PDUs.

    `out` has the strongest signals at each moment, `signals` the life of every transmission, and `baseband` their
    samples. A port with no subscriber costs nothing.

    A dictionary or a (key . value) pair on `command` changes settings, as the setters do.

    Args:
        model: "auto", "field", "radioml", or the path of a model file
        sample_rate: Hz; 0 takes it from rx_rate tags. Without one, frequencies are fractions of the rate
        center_freq: Hz; 0 takes it from rx_freq tags
        offset: of the signal, in Hz from the centre; None finds it
        bandwidth: of the signal, in Hz; None finds it
        max_signals: how many signals `out` reports at once
        mc_samples: Monte Carlo draws
        seed: of the draws
        threads: for inference
        device: "cpu" or "cuda"
        overload: "wait" slows the stream to lose nothing; "skip" passes over samples to keep up
        radio_channel: the `chan` whose commands it obeys
        **settings: min_confidence, min_snr_db, ignore, report_interval, hang_time, settling_time
    """

    def __init__(
        self,
        model: str | PathLike[str] = "auto",
        sample_rate: float = 0,
        center_freq: float = 0,
        offset: float | None = None,
        bandwidth: float | None = None,
        max_signals: int = 1,
        mc_samples: int = 10,
        seed: int = 0,
        threads: int = 1,
        device: str = "cpu",
        overload: str = "wait",
        radio_channel: int = 0,
        **settings: Any,
    ) -> None:
        gr.sync_block.__init__(self, name="abrnet_classifier", in_sig=[np.complex64], out_sig=None)
        self._skips = skips(overload)
        if not isinstance(radio_channel, int | np.integer) or radio_channel < 0:
            raise SettingError(f"radio_channel must be a whole number from 0, not {radio_channel!r}")
        self._radio_channel = radio_channel
        self._stream = StreamClassifier(
            model,
            sample_rate=sample_rate,
            center_freq=center_freq,
            offset=offset,
            bandwidth=bandwidth,
            max_signals=max_signals,
            mc_samples=mc_samples,
            seed=seed,
            threads=threads,
            device=device,
            **settings,
        )
        self.settings = self._stream.settings
        self.error: Exception | None = None  # what ended the block early, if anything did
        self._settings_lock = threading.Lock()
        self._block = self.to_basic_block()
        self._outputs = Outputs(self, PORTS, self._skips)
        self._feed: Feed | None = None
        self._behind_since: tuple[float, int] | None = None
        self._warned_of_overload = False
        self._run = self._taken = 0
        self._started = 0.0
        self._ask_for_large_buffer()
        self.message_port_register_in(COMMAND)
        self.set_msg_handler(COMMAND, self.handle_command)
        if self.model.mode == "window":
            # Left to happen mid-stream, each of these delays messages by 8 ms or more.
            gc.collect()
            pmt.make_f32vector(1, 0)  # the first vector makes VOLK probe the processor

    @property
    def model(self) -> Model:
        """The model in use."""
        return self._stream.model

    @property
    def lost(self) -> int:
        """How many messages stuck subscribers have lost under overload="skip"."""
        return self._outputs.lost

    def configure(self, **changes: Any) -> None:
        """Check some settings now, from any thread, and change them before the next samples."""
        with self._settings_lock:
            settings = self.settings.changed(**changes)
            self._stream.check(settings)
            if settings != self.settings:
                self.settings = settings

    def set_sample_rate(self, sample_rate: float) -> None:
        self.configure(sample_rate=sample_rate)

    def set_center_freq(self, center_freq: float) -> None:
        self.configure(center_freq=center_freq)

    def set_offset(self, offset: float | None) -> None:
        self.configure(offset=offset)

    def set_bandwidth(self, bandwidth: float | None) -> None:
        self.configure(bandwidth=bandwidth)

    def set_max_signals(self, max_signals: int) -> None:
        self.configure(max_signals=max_signals)

    def set_mc_samples(self, mc_samples: int) -> None:
        self.configure(mc_samples=mc_samples)

    def set_min_confidence(self, min_confidence: float) -> None:
        self.configure(min_confidence=min_confidence)

    def set_min_snr_db(self, min_snr_db: float | None) -> None:
        self.configure(min_snr_db=min_snr_db)

    def handle_command(self, message: Any) -> None:
        try:
            tuning, changes = read_command(message, self._radio_channel)
            try:
                self.configure(**tuning | changes)
            except SettingError:
                self.configure(**tuning)  # the radio retunes, whatever else is wrong with the command
                raise
        except Exception as error:  # an exception that left a handler would end the block's thread
            logger.warning("%s: ignoring a command: %s", self.alias(), error)

    def start(self) -> bool:
        # The buffers exist by now, and a multiple above 1 would lose the end of the stream.
        self.set_output_multiple(1)
        self._behind_since = self.error = None
        self._stream.ports, self._feed = self._outputs.open(), Feed(self, streaming=True)
        state = InputState(self._block)
        # unlock() empties the buffers and zeroes GNU Radio's count of samples, but ours goes on.
        if state.run != self._run:
            self._stream.restart(state.position)
        self._run, self._taken, self._started = state.run, state.position, time.monotonic()
        return True

    def stop(self) -> bool:
        if self._feed and not self._feed.ended:
            self._outputs.wind_down()
            self._finish_stream()
            self._outputs.close()
            self._feed.ended = True
        self._ask_for_large_buffer()
        release_free_memory()  # the next run's threads would not reuse it
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        # work() leaves the last sample unconsumed, so as to be called once more when the stream ends.
        return [2 if noutput_items == 1 and not InputState(self._block).done else noutput_items]

    @ends_on_error
    def work(self, input_items: list[NDArray[np.complex64]], output_items: list[Any]) -> int:
        samples, state = input_items[0], InputState(self._block)
        self._apply_settings(state)
        behind = state.available > state.capacity // 2 and not state.done
        if behind and self._skips:
            count = min(len(samples), state.available - min(CHUNK, state.capacity // 4))
            self._take(samples[:count], state, skip=True)
            return count
        self._watch_overload(behind)
        if not self._outputs.wait_for_room():
            return 0

        count = min(len(samples), CHUNK)
        self._take(samples[:count], state)
        if count < state.available:
            return count
        if state.done:
            self._publish(self._stream.flush())
            # A subscriber that reads `done` first would leave its last messages unread.
            if self._outputs.wait_until_read():
                if self._feed is None or self._feed.may_end():
                    return count
                time.sleep(GATHER_SECONDS)
        self._let_samples_gather(state)
        return count - 1

    @ends_on_error
    def _finish_stream(self) -> int:
        """Report what stop() or lock() has cut short, with the samples that GNU Radio is about to drop."""
        if self.error is None:
            state, samples = InputState(self._block), np.frombuffer(unread_samples(self._block), np.complex64)
            self._apply_settings(state)
            if self._skips and len(samples) > state.capacity // 2:
                self._take(samples[:-CHUNK], state, skip=True)
            self._take(samples, state)
        self._publish(self._stream.flush())
        return 0

    def _apply_settings(self, state: InputState) -> None:
        if self.settings is not self._stream.settings:
            self._publish(self._stream.apply(self.settings, stale=state.position + state.available - self._taken))

    def _take(self, samples: NDArray[np.complex64], state: InputState, skip: bool = False) -> None:
        """Push those of the input buffer's first `samples` that the stream has not had."""
        start, samples = self._taken, samples[self._taken - state.position :]
        self._taken += len(samples)
        if skip:
            self._publish(self._stream.skip(len(samples)))
        if len(samples):
            self._publish(self._stream.push(samples, read_tags(self._block, tags.KEYS, start, self._taken)))

    def _publish(self, batches: list[Results]) -> None:
        for results in batches:
            self._outputs.publish(results)

    def _let_samples_gather(self, state: InputState) -> None:
        """Waking for each of a radio's packets costs as much as the field reports. A file runs ahead of the clock."""
        rate = self._stream.sample_rate
        if rate and self.model.mode == "field" and not state.done:
            ahead = state.position / rate - (time.monotonic() - self._started)
            if ahead < GATHER_SECONDS:
                time.sleep(min(GATHER_SECONDS, state.capacity / rate / 8))

    def _ask_for_large_buffer(self) -> None:
        """The multiple is the only say that a block has in the size of its input buffer."""
        wanted = BUFFER_SECONDS * self.settings.sample_rate if self.model.mode == "field" else 0
        self.set_output_multiple(int(np.clip(wanted, LEAST_SKIPPING_BUFFER if self._skips else CHUNK, MOST_BUFFER)))

    def _watch_overload(self, behind: bool) -> None:
        if not behind or self._warned_of_overload:
            self._behind_since = None
            return
        now, position = time.monotonic(), self._stream.position
        since, first = self._behind_since = self._behind_since or (now, position)
        if now - since > 1:
            self._behind_since = None
            pace, rate = (position - first) / (now - since), self._stream.sample_rate
            if pace < rate:
                self._warned_of_overload = True
                logger.warning(
                    '%s or a block that reads its messages holds the stream to %.3g of its %.3g MS/s; overload="skip" '
                    "would keep a radio from overflowing",
                    *(self.alias(), pace / 1e6, rate / 1e6),
                )
