"""What `survey` and `scan` show and save: the table, as it grows and at the end, JSON, a spreadsheet and a report."""

import argparse
import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from abrnet.errors import FileError
from abrnet.io.atomic import atomic_write
from abrnet.survey import Row, Survey, tables
from abrnet.survey.history import History
from abrnet.survey.occupancy import Hears
from abrnet_cli import arguments, file_kinds, interrupts

_REDRAW_SECONDS = 0.5
# The files of a live survey are rewritten this often, so that a crash or a power cut loses little...
_SAVE_SECONDS = 5.0
# ...but neither that nor the redrawing takes more than this share of the time.
_MAX_SHARE = 0.05
_TEXT_COLUMNS = ("label", "sources")
_COLUMNS = tuple(key for key in tables.HEADINGS if key != "first_seen")
_SOURCES_WIDTH = 30
_SPREADSHEET = file_kinds.opening_with(rb'(\xef\xbb\xbf)?"?frequency"?[,;]"?bandwidth')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print each emitter as a line of JSON, in place of the table")
    add("--csv", type=Path, metavar="FILE", help="save the emitters for a spreadsheet")
    add("--report", type=Path, metavar="FILE.html", help="save one page with a spectrogram, the emitters and activity")
    arguments.add_force_option(add)


def new_survey(args: argparse.Namespace, hears: Hears | None = None) -> Survey:
    return Survey(hears=hears, history=History() if args.report else None)


class Output:
    """The files are checked at once, before any long work."""

    def __init__(self, survey: Survey, args: argparse.Namespace, inputs: Iterable[Path] = ()) -> None:
        self._survey, self._args = survey, args
        self._redraw_at = self._save_at = 0.0
        self._announced: set[int] = set()
        self._display: Any = None
        inputs = list(inputs)
        for path, other, kind in ((args.csv, args.report, _SPREADSHEET), (args.report, args.csv, file_kinds.PAGE)):
            if path:
                arguments.check_output(path, args.force, [other, *inputs], kind)

    @contextmanager
    def live(self) -> Iterator[None]:
        """For a source that cannot be heard again. However the block ends, what was found is saved and shown."""
        with interrupts.held():
            try:
                if sys.stderr.isatty():
                    self._display = _start_display()
                yield
            finally:
                if self._display:
                    with suppress(OSError):  # the terminal may have been closed
                        self._display.stop()
                if self._survey.heard_anything:
                    self.finish()

    def update(self, status: str) -> None:
        """Redraw the growing table and rewrite the files, if it is time to."""
        began = time.monotonic()
        if began < self._redraw_at or not self._survey.heard_anything:
            return
        rows = self._survey.rows()
        saving = began >= self._save_at
        if saving:
            try:
                self._save(rows)
            except FileError as error:
                logging.warning("%s; trying again later", error)
            self._save_at = _next_time(began, _SAVE_SECONDS)
        began = time.monotonic() if saving else began
        self._show(rows, status)
        self._redraw_at = _next_time(began, _REDRAW_SECONDS)

    def finish(self) -> None:
        """The files come first, since standard output may be gone, and the rows are printed even if they fail."""
        self._survey.flush()
        rows = self._survey.rows()
        try:
            with interrupts.held():
                self._save(rows)
        finally:
            for note in self._survey.notes():
                logging.warning("%s", note)
            if self._args.json:
                sys.stdout.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
            else:
                print("\n".join(_table(rows)) if rows else "No emitter was heard.")

    def _save(self, rows: list[Row]) -> None:
        with ExitStack() as saves:  # each is tried, whatever becomes of the other
            if self._args.report:
                from abrnet.survey.report import to_html

                saves.callback(_write, self._args.report, to_html(self._survey, rows))
            if self._args.csv:
                saves.callback(_write, self._args.csv, tables.to_csv(rows))

    def _show(self, rows: list[Row], status: str) -> None:
        """On a terminal, as many of the latest emitters as fit. Elsewhere, a line for each new one."""
        if self._display:
            from rich.text import Text

            room = max(self._display.console.height - 3, 1)
            latest = sorted(sorted(range(len(rows)), key=lambda index: -rows[index]["last_seen"])[:room])
            lines = [*_table([rows[index] for index in latest]), f"{status}; {len(rows)} found. Ctrl-C stops."]
            self._display.update(Text("\n".join(lines), no_wrap=True, overflow="crop"), refresh=True)
            return
        for row in rows:
            if row["emitter_id"] not in self._announced:
                print("found {label} at {frequency}, {bandwidth} wide".format(**tables.cells(row)), file=sys.stderr)
        self._announced = {row["emitter_id"] for row in rows}


def _start_display() -> Any:
    from rich.console import Console
    from rich.live import Live

    display = Live(console=Console(file=sys.stderr), auto_refresh=False, transient=True, redirect_stdout=False)
    display.start()
    return display


def _next_time(began: float, least_seconds: float) -> float:
    return began + max(least_seconds, (time.monotonic() - began) / _MAX_SHARE)


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def _table(rows: Sequence[Row]) -> list[str]:
    """Columns with nothing in them are left out, and so are a lone source and a folder that all share."""
    sources = {source for row in rows for source in row["sources"]}
    folders = {os.path.dirname(source) for source in sources}
    if len(folders) == 1 and not any("://" in source for source in sources):
        rows = [row | {"sources": list(map(os.path.basename, row["sources"]))} for row in rows]
    texts = [tables.cells(row, sources_width=_SOURCES_WIDTH) for row in rows]
    keys = [key for key in _COLUMNS if any(cells[key] for cells in texts)]
    if len(sources) == 1:
        keys.remove("sources")
    lines = [tables.HEADINGS, *texts]
    layout = {key: f"{'<' if key in _TEXT_COLUMNS else '>'}{max(len(cells[key]) for cells in lines)}" for key in keys}
    return ["  ".join(format(cells[key], layout[key]) for key in keys).rstrip() for cells in lines]
