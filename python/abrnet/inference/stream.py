"""The stream classifier: samples and tags in, results out. The block and the command line both call it."""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abrnet.errors import SettingError
from abrnet.inference.describe import describe_report, describe_windows
from abrnet.inference.framing import Framer, as_samples
from abrnet.inference.model_file import load_model
from abrnet.inference.report import Report
from abrnet.inference.results import Results
from abrnet.inference.settings import Settings
from abrnet.inference.tags import CLOCK, FRAME, Clock, TagReader, Tags, Tuning
from abrnet.inference.windows import WindowClassifier
from abrnet.labels import WINDOW
from abrnet.schema import BASEBAND, END, OUT, PORTS

if TYPE_CHECKING:
    from abrnet.inference.field import FieldStream, Watcher

AUTO = "auto"
FIXED_SETTINGS = ("threads", "device")
SEARCH_SETTINGS = ("offset", "bandwidth", "ignore", "hang_time", "report_interval")  # a change ends every transmission


class StreamClassifier:
    """Classifies one stream, however it is cut into buffers.

    Parameters
    ----------
    model
        "field", "radioml", the path of a model file, or "auto": "field" until a `radioml_frame` tag comes.
    ports
        Which of "out", "signals" and "baseband" to give results for. Each batch names its own in `port`.
    **settings
        Any field of `Settings`.

    Every method that can end a result returns a list of `Results`, in the order of the stream.
    """

    def __init__(self, model: str | PathLike[str] = "field", ports: Iterable[str] = (OUT,), **settings: Any) -> None:
        self.settings, self.ports = Settings().changed(**settings), ports
        names = ("field", "radioml") if model == AUTO else (model,)
        self._models = {loaded.mode: loaded for loaded in map(load_model, names)}
        if "field" not in self._models:
            self.settings.check_every_window()
        if "window" in self._models:
            self._windows = WindowClassifier(self._models["window"], self.settings)
        if "field" in self._models:
            from abrnet.inference import field

            self._field: FieldStream = field.FieldStream(self._models["field"], self.settings)
        self._in_force = self.settings  # with what the tags add
        self.restart()

    def restart(self, position: int = 0) -> None:
        """Forget the stream so far, and take the next sample to be number `position` of a new one."""
        self.model = self._models.get("field") or self._models["window"]
        self.position = self._origin = self._reported = self._skip_until = position
        self._framer, self._tags, self._tuning = Framer(), TagReader(), Tuning()
        self._window_context: tuple[Settings, Clock | None] | None = None
        self._listened = position
        self._truths: dict[int, dict[str, NDArray[Any]]] = {}  # for each open transmission
        self.run_id = secrets.token_hex(8)
        if "field" in self._models:
            self._field.restart(position)
        self._retune(self.settings, self._tuning)

    @property
    def ports(self) -> frozenset[str]:
        return self._ports

    @ports.setter
    def ports(self, ports: Iterable[str]) -> None:
        chosen = frozenset([ports] if isinstance(ports, str) else ports)
        if strays := chosen - set(PORTS):
            raise SettingError(f"the ports are {', '.join(PORTS)}, not {', '.join(map(str, strays))}")
        self._ports = chosen

    def watch_detector(self, watcher: "Watcher | None") -> None:
        """Have `watcher` called with what the detector saw, after each step of the field setting."""
        if "field" in self._models:
            self._field.watcher = watcher

    @property
    def sample_rate(self) -> float:
        """The rate that was set or, failing that, tagged; 0 while it is unknown."""
        return self._in_force.sample_rate

    def push(self, samples: ArrayLike, tags: Tags | None = None) -> list[Results]:
        """Take the next samples, which are not kept or changed.

        `tags` is, for example, `{"rx_freq": ([0, 5000], [100e6, 101e6]), "rx_time": ([0], [(1700000000, 0.5)])}`.
        """
        samples = as_samples(samples)
        start, results = self.position, []
        unreported = max(self._reported, min(self._skip_until, start))
        if self.model.mode == "field":
            unreported = self._field.earliest
        events = self._tags.read(tags, start, unreported) if tags else {}
        if tags and FRAME in tags and "window" in self._models:
            for at in self._new_alignments(np.asarray(tags[FRAME][0], np.int64) + start):
                events.setdefault(at, {})[FRAME] = True
        for at in sorted(events):
            results += self._advance(samples[self.position - start : at - start])
            results += self._obey(events[at])
        return results + self._advance(samples[self.position - start :])

    def flush(self) -> list[Results]:
        """Report all that is held, apart from an unfinished window of the every-window setting."""
        if self.model.mode == "window":
            return []
        return self._reports(self._field.flush(self.ports))

    def skip(self, count: int) -> list[Results]:
        """Pass over the next `count` samples that are pushed. Their tags still count."""
        if count <= 0:
            return []
        end = self.position + count
        if self.model.mode == "window":
            end += (self._next_window() - end) % WINDOW  # stay on the grid of windows
            self._framer.clear()
        self._skip_until = max(self._skip_until, end)
        return self.flush()

    def configure(self, **changes: Any) -> list[Results]:
        """Change settings from the next sample on."""
        return self.apply(self.settings.changed(**changes))

    def check(self, settings: Settings) -> None:
        """Raise unless these settings could replace the present ones, given what the tags have said so far."""
        for name in FIXED_SETTINGS:
            if getattr(settings, name) != getattr(self.settings, name):
                raise SettingError(f"{name} cannot change once the classifier is made")
        if "field" not in self._models:
            settings.check_every_window()
        in_force = _with_tuning(settings, self._tuning)
        if self.model.mode == "field" and self.position > self._origin:
            in_force.check_tuning()

    def apply(self, settings: Settings, stale: int = 0) -> list[Results]:
        """Replace the settings. After a retune, `stale` samples and then the settling time are passed over."""
        self.check(settings)
        old, new = self._in_force, _with_tuning(settings, self._tuning)
        retuned = (old.sample_rate, old.center_freq) != (new.sample_rate, new.center_freq)
        results = self.flush() if retuned or any(getattr(old, n) != getattr(new, n) for n in SEARCH_SETTINGS) else []
        self._retune(settings, self._tuning)
        if retuned and self.model.mode == "field" and self.position > self._origin:
            results += self.skip(stale + round(new.settling_time * new.sample_rate))
        return results

    def _next_window(self) -> int:
        return max(self.position - self._framer.held, self._skip_until)

    def _new_alignments(self, frames: NDArray[np.int64]) -> list[int]:
        """Pick the frame tags that are off the grid of windows which leads up to them."""
        grid = frames[:1] + 1 if self.model.mode == "field" else self._next_window()  # field has no grid to be on
        return frames[np.diff(frames, prepend=grid) % WINDOW != 0].tolist()

    def _obey(self, tags: dict[str, Any]) -> list[Results]:
        """Act on the tags of the next sample."""
        results = []
        if FRAME in tags:
            # A stream that begins inside a frame has no field signal to report.
            if self.position - self._origin >= WINDOW:
                results += self.flush()
            self.model = self._models["window"]
            self._framer.clear()
            if self._skip_until > self.position:
                self._skip_until += (self.position - self._skip_until) % WINDOW
        if self._framer.held and not self._window_context:
            self._window_context = self._in_force, self._tuning.clock
        tuning, broken = self._tuning.after(tags, self.position, self.sample_rate)
        was = self._tuning
        if broken or _with_tuning(self.settings, tuning).sample_rate != self.sample_rate:
            results += self.flush()
        self._retune(self.settings, tuning)
        # A radio tags the next buffer that it reads, while samples of the old tuning are still on their way.
        retuned = any(old and old != new for old, new in ((was.rate, tuning.rate), (was.frequency, tuning.frequency)))
        if retuned and self.model.mode == "field" and self.position > self._origin:
            results += self.skip(round(self.settings.settling_time * self.sample_rate))
        return results

    def _retune(self, settings: Settings, tuning: Tuning) -> None:
        old, new = self._in_force, _with_tuning(settings, tuning)
        if tuning.clock and old.sample_rate and new.sample_rate != old.sample_rate:
            tuning = replace(tuning, clock=tuning.clock.moved_to(self.position, old.sample_rate))
        self.settings, self._tuning, self._in_force = settings, tuning, new
        if new != old and "window" in self._models:
            self._windows.configure(new)
        if new != old and "field" in self._models:
            self._field.configure(new)

    def _advance(self, samples: NDArray[np.complex64]) -> list[Results]:
        """Take samples between which nothing changes."""
        if passed_over := min(max(self._skip_until - self.position, 0), len(samples)):
            self.position += passed_over
            samples = samples[passed_over:]
            if self.model.mode == "field":
                self._field.origin = self.position
        if not len(samples):
            return []
        if self.model.mode == "window":
            return list(self._every_window(samples))
        self._in_force.check_tuning()
        self.position += len(samples)
        return self._reports(self._field.push(samples, self.ports))

    def _every_window(self, samples: NDArray[np.complex64]) -> Iterator[Results]:
        if not self._framer.held:
            self._window_context = None
        start = self.position - self._framer.held
        windows = self._framer.push(samples)
        self.position += len(samples)
        if len(windows) and self._window_context:
            # A tag fell inside this window, which is described as it was at its first sample.
            yield from self._classify(windows[:1], start, *self._window_context)
            windows, start, self._window_context = windows[1:], start + WINDOW, None
        yield from self._classify(windows, start, self._in_force, self._tuning.clock)

    def _classify(
        self, windows: NDArray[np.complex64], start: int, settings: Settings, clock: Clock | None
    ) -> Iterator[Results]:
        if len(windows) > 1 and start > self._reported:
            # Only the first result has the key `skipped`.
            yield from self._classify(windows[:1], start, settings, clock)
            windows, start = windows[1:], start + WINDOW
        if len(windows) and OUT in self.ports:
            starts = start + WINDOW * np.arange(len(windows))
            results = describe_windows(self._windows.classify(windows), starts, self.model, settings)
            yield self._place(results, settings, clock)

    def _reports(self, reports: list[Report]) -> list[Results]:
        settings, clock = self._in_force, self._tuning.clock
        return [self._place(describe_report(report, self.model, settings), settings, clock) for report in reports]

    def _place(self, results: Results, settings: Settings, clock: Clock | None) -> Results:
        """Add what follows from where in the stream the results lie."""
        starts = results.columns["sample_start"].astype(np.int64)
        results.columns |= self._truth(results, starts)
        if clock and settings.sample_rate:
            results.columns[CLOCK] = clock.times(starts, settings.sample_rate)
        shared, end = results.shared, int(starts[-1]) + results.shared["sample_count"]
        if results.port != OUT:
            shared["run_id"] = self.run_id
        if results.port == OUT and not shared.get("rank"):
            self._reported = _after_gap(shared, self._reported, int(starts[0]), end)
        elif "signal_id" not in shared:
            self._listened = _after_gap(shared, self._listened, int(starts[0]), end)
        return results

    def _truth(self, results: Results, starts: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        """A transmission outlasts the tags at its start, so they are kept for it."""
        shared = results.shared
        if results.port == OUT or "signal_id" not in shared:
            return self._tags.truth(starts)
        truth = self._truths.setdefault(shared["signal_id"], self._tags.truth(starts))
        if shared["event"] == END and (results.port == BASEBAND) == (self.ports & set(PORTS[1:]) == {BASEBAND}):
            del self._truths[shared["signal_id"]]
        return truth


def _after_gap(shared: dict[str, Any], described: int, start: int, end: int) -> int:
    """Count the samples between those `described` and the `start` of a result, and return its `end`."""
    if start > described:
        shared["skipped"] = start - described
    return end


def _with_tuning(settings: Settings, tuning: Tuning) -> Settings:
    """What the user set wins, because tags keep their values through decimators and mixers."""
    rate, frequency = settings.sample_rate or tuning.rate, settings.center_freq or tuning.frequency
    if (rate, frequency) == (settings.sample_rate, settings.center_freq):
        return settings
    return settings.changed(sample_rate=rate, center_freq=frequency)
