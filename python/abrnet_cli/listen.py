"""`abrnet listen`: show what running flowgraphs publish."""

import argparse
import sys
import time
from contextlib import closing
from itertools import islice

from abrnet.errors import AbrnetError, SettingError
from abrnet.io.messages import Result, to_json
from abrnet.io.subscriber import Feed, follow
from abrnet.presentation import band_texts, confidence_text, printable

_ROW = "{:<8}  {:<22} {:<8} {:>10} {:>15} {:>10} {:>8}"
_HEADING = _ROW.format("time", "receiver", "label", "confidence", "frequency", "bandwidth", "SNR")
_MAX_TIMEOUT = 1e6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("addresses", nargs="+", type=_address, metavar="ADDRESS", help="tcp://HOST:PORT, HOST:PORT, or a local PORT")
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
            for index, result in enumerate(islice(results, args.count)):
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


def _address(text: str) -> str:
    if "://" in text:
        return text
    return f"tcp://127.0.0.1:{text}" if text.isdigit() else f"tcp://{text}"


def _row(result: Result) -> str:
    confidence = confidence_text(result["label"], result["confidence"])
    band = band_texts(result, "sample_rate" in result)
    row = _ROW.format(time.strftime("%H:%M:%S"), result["receiver"], result["label"], confidence, *band)
    return printable(row.rstrip())


def _summary(feed: Feed) -> str:
    counts = {"missed": feed.missed, "samples not described": feed.missed_samples, "malformed": feed.malformed}
    losses = "".join(f", {count} {name}" for name, count in counts.items() if count)
    return f"{feed.address}: {feed.received} received{losses}"
