"""Spreads recordings over this computer's cores, or over a Dask cluster, through one standard executor."""

import argparse
import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from abrnet.errors import AbrnetError, SettingError
from abrnet_cli import arguments
from abrnet_cli.main import start_logging

MAX_JOBS = 1024
# Results are used in order. This many for each job may be under way, so that one long recording idles no core.
_AHEAD = 8
_CONNECT_SECONDS = 10

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_worker = threading.local()


def add_options(add: Callable[..., Any]) -> None:
    jobs = arguments.whole_number(1, MAX_JOBS)
    add("--jobs", type=jobs, metavar="N", help="recordings to work on at once (default: one for each core)")
    add("--cluster", metavar="ADDRESS", help="send the recordings to this Dask scheduler's workers")


def is_parallel(args: argparse.Namespace, count: int) -> bool:
    """Whether `count` recordings would leave this process."""
    return bool(args.cluster and count) or _jobs(args, count) > 1


def in_order(
    work: Callable[[Item], Outcome], items: Sequence[Item], args: argparse.Namespace
) -> Generator[Outcome, None, None]:
    """Yield `work(item)` for each item, in order. Closing the generator stops the work.

    `work`, the items and the outcomes must pickle. A cluster's workers have their own working folder.
    """
    if not is_parallel(args, len(items)):
        yield from map(work, items)
        return
    with _cluster(args.cluster) if args.cluster else _processes(_jobs(args, len(items))) as (executor, jobs):
        pending: deque[Future[Outcome]] = deque()
        for item in items:
            pending.append(executor.submit(work, item))
            if len(pending) >= jobs * _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def kept(make: Callable[[argparse.Namespace], Outcome], args: argparse.Namespace) -> Outcome:
    """`make(args)`, made once in each worker. A cluster's workers are threads, which must not share a classifier."""
    if getattr(_worker, "key", None) != (make, args):
        _worker.made, _worker.key = make(args), (make, args)
    return _worker.made


def _jobs(args: argparse.Namespace, count: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(args.jobs or cores or 1, count)


@contextmanager
def _processes(jobs: int) -> Iterator[tuple[Executor, int]]:
    others = set(multiprocessing.active_children())
    # A forked copy of the inference runtime has none of its threads, and hangs.
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker) as executor:
        try:
            yield executor, jobs
        except BrokenExecutor as error:
            raise AbrnetError("a job was killed, perhaps for want of memory; try fewer --jobs") from error
        except BaseException:
            # The executor would wait for the recordings that are under way.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _start_worker() -> None:
    # The terminal signals every process of the command, and the first one decides what is kept.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    start_logging()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise AbrnetError('--cluster needs Dask: pip install "dask[distributed]"') from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingError(f"{address}: no Dask scheduler answers there") from error
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            logging.warning("%s: waiting for the cluster's first worker", address)
        yield client.get_executor(pure=False), threads or MAX_JOBS
