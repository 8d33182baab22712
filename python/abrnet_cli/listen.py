"""`abrnet listen`: show what running flowgraphs publish."""

import argparse
import sys
import time
from contextlib import closing
from itertools import islice

from abrnet.errors import AbrnetError, SettingError
from abrnet.io.messages import Result, to_json
from abrnet.io.subscriber import Feed, follow, full_address
from abrnet.presentation import band_texts, confidence_text, label_text, parameter_texts, printable
from abrnet.schema import END, LISTENED

_ROW = "{:<8}  {:<21} {:<13} {:>10} {:>14} {:>9} {:>8} {:>11}  {}"
_HEADING = _ROW.format(
    "time", "receiver", "label", "confidence", "frequency", "bandwidth", "SNR", "symbol rate", "transmission"
)
_MAX_TIMEOUT = 1e6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "addresses", nargs="+", type=full_address, metavar="ADDRESS", help="tcp://HOST:PORT, HOST:PORT, or a local PORT"
    )
    add("--json", action="store_true", help="print every result as a line of JSON")
    add("--count", type=int, metavar="N", help="stop after this many results")
    add("--timeout", type=float, metavar="SECONDS", help="stop when nothing has come for this long")


def run(args: argparse.Namespace) -> int:
    if args.count is not None and args.count < 1:
        raise SettingError("--count must be at least 1")
    if args.timeout is not None and not 0 < args.timeout <= _MAX_TIMEOUT:
        raise SettingError(f"--timeout must be above 0 and at most {_MAX_TIMEOUT:.0f} seconds")
    feeds = [Feed(address) for address in dict.fromkeys(args.addresses)]
    if not args.json:
        print(f"Listening to {', '.join(feed.address for feed in feeds)}; Ctrl-C stops.", file=sys.stderr)
    try:
        with closing(follow(feeds, args.timeout)) as results:
            shown = (result for result in results if args.json or result.get("event") != LISTENED)
            for index, result in enumerate(islice(shown, args.count)):
                if args.json:
                    sys.stdout.buffer.write(to_json(result) + b"\n")
                else:
                    print(_row(result) if index else f"{_HEADING}\n{_row(result)}")
                sys.stdout.flush()
    finally:
        for feed in feeds:
            if feed.received or feed.malformed:
                print(_summary(feed), file=sys.stderr)
    if not any(feed.received for feed in feeds):
        raise AbrnetError(f"{', '.join(feed.address for feed in feeds)}: no result came within {args.timeout:g} s")
    return 0


def _row(result: Result) -> str:
    in_hertz = "sample_rate" in result
    verdict = label_text(result), confidence_text(result["label"], result["confidence"])
    measured = *band_texts(result, in_hertz), parameter_texts(result, in_hertz)[0]
    row = _ROW.format(time.strftime("%H:%M:%S"), result["receiver"], *verdict, *measured, _event_text(result))
    return printable(row.rstrip())


def _event_text(result: Result) -> str:
    """Such as "#12 end, 0.35 s"."""
    if "event" not in result or "signal_id" not in result:
        return ""
    text = f"#{result['signal_id']} {result['event']}"
    if result["event"] == END and result.get("sample_rate") and "sample_count" in result and "last" not in result:
        text += f", {result['sample_count'] / result['sample_rate']:.3g} s"
    return text


def _summary(feed: Feed) -> str:
    counts = {"missed": feed.missed, "samples not described": feed.missed_samples, "malformed": feed.malformed}
    losses = "".join(f", {count} {name}" for name, count in counts.items() if count)
    return f"{feed.address}: {feed.received} received{losses}"
