"""A survey's rows as text, and as a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from typing import Any

from abrnet.labels import UNKNOWN
from abrnet.presentation import band_texts, confidence_text, label_text, parameter_texts, printable
from abrnet.survey import Row
from abrnet.survey.transmission import FRACTION, HERTZ

# The key of each column of `cells`, and its heading.
HEADINGS = {
    **{"frequency": "frequency", "bandwidth": "bandwidth", "label": "label", "confidence": "confidence"},
    **{"symbol_rate": "symbol rate", "snr_db": "SNR", "transmissions": "count", "occupancy": "occupancy"},
    **{"first_seen": "first seen", "last_seen": "last seen", "sources": "sources"},
}
CSV_COLUMNS = (
    *("frequency", "bandwidth", "label", "family", "confidence", "symbol_rate", "transmissions", "occupancy"),
    *("airtime", "listened", "snr_db", "first_seen", "last_seen", "sources", "frequency_unit", "format_version"),
)
# A spreadsheet's cell holds 32,767 characters.
_MAX_CELL = 32_000
# What a spreadsheet takes for the start of a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")
_LAST_DATE = 253_402_214_400  # the calendar ends with the year 9999


def cells(row: Row, zone: tzinfo | None = None, sources_width: int = 60) -> dict[str, str]:
    """Each column's text, with nothing in it that a terminal would obey. Dates are in `zone`, or else local."""
    in_hertz = row["frequency_unit"] != FRACTION
    values = {key: value for key, value in row.items() if value is not None}
    if row["frequency_unit"] != HERTZ:
        values["offset"] = values.pop("frequency")
    frequency, bandwidth, snr = band_texts(values, in_hertz)
    if values.get("frequency", 0) >= 1e6:
        frequency = f"{row['frequency'] / 1e6:.4f} MHz"  # with its zeros, so that the column lines up
    return {
        "frequency": frequency,
        "bandwidth": bandwidth,
        "label": label_text(row) if row["family"] != UNKNOWN else UNKNOWN,
        "confidence": confidence_text(row["label"], row["confidence"]),
        "symbol_rate": parameter_texts(values, in_hertz)[0],
        "snr_db": snr,
        "transmissions": f"{row['transmissions']:,}",
        "occupancy": _share_text(row["occupancy"]),
        "first_seen": _time_text(row, "first_seen", zone),
        "last_seen": _time_text(row, "last_seen", zone),
        "sources": _names(row["sources"], ", ", sources_width),
    }


def to_csv(rows: Iterable[Row]) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel misreads names."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(CSV_COLUMNS)
    for row in rows:
        values = row | {"sources": _names(row["sources"], " | ", _MAX_CELL)}
        for key in ("first_seen", "last_seen"):
            if date := _date(row, key, UTC):
                values[key] = date.isoformat(timespec="milliseconds")
        writer.writerow(_csv_cell(values.get(key)) for key in CSV_COLUMNS)
    return text.getvalue().encode("utf-8-sig")


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.1f}" if abs(value) >= 1e5 else f"{value:.6g}"
    if not isinstance(value, str):
        return value
    # Where the list separator is a semicolon, each one starts a cell.
    parts = printable(value).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts)


def _names(names: list[str], separator: str, width: int) -> str:
    """As many as fit, and always one."""
    shown, length = 1, len(names[0])
    while shown < len(names) and (length := length + len(separator) + len(names[shown])) <= width:
        shown += 1
    rest = f" and {len(names) - shown:,} more" if shown < len(names) else ""
    return printable(separator.join(names[:shown])) + rest


def _share_text(share: float | None) -> str:
    if share is None:
        return ""
    return f"{share:.0%}" if share >= 0.0995 else f"{share:.1%}" if share >= 0.001 else "<0.1%"


def _date(row: Row, key: str, zone: tzinfo | None) -> datetime | None:
    return datetime.fromtimestamp(row[key], zone) if row["dated"] and 0 <= row[key] < _LAST_DATE else None


def _time_text(row: Row, key: str, zone: tzinfo | None) -> str:
    if date := _date(row, key, zone):
        return f"{date:%Y-%m-%d %H:%M:%S}"
    return f"sample {row[key]:,.0f}" if row["frequency_unit"] == FRACTION else f"{row[key]:,.2f} s"
