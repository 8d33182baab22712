"""Run several trainings at once on one GPU, which a single network this small leaves mostly idle."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import ParamSpec, TypeVar

import torch

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
# Yields after it has queued each step, and returns its outcome.
Job = Generator[None, None, Outcome]

LANES = 10


def finished(job: Job[Outcome]) -> Outcome:
    try:
        while True:
            next(job)
    except StopIteration as end:
        return end.value


def to_the_end(begin: Callable[Arguments, Job[Outcome]]) -> Callable[Arguments, Outcome]:
    """The function that runs such a job alone."""
    return lambda *args, **kwargs: finished(begin(*args, **kwargs))


def side_by_side(jobs: Iterable[Job[Outcome]], device: torch.device, lanes: int = LANES) -> Iterator[Outcome]:
    """Each job's outcome, as it ends. A job has its own stream and random state, and so ends as it would alone."""
    if device.type != "cuda":
        yield from map(finished, jobs)
        return
    torch.cuda.synchronize(device)  # what the jobs share is in place before any lane reads it
    waiting, generator = iter(jobs), torch.cuda.default_generators[device.index]
    own_stream, own_state = torch.cuda.current_stream(device), generator.graphsafe_get_state()
    running = deque(
        (torch.cuda.Stream(device), torch.Generator(device), job) for _, job in zip(range(lanes), waiting, strict=False)
    )
    try:
        while running:
            stream, state, job = running.popleft()
            torch.cuda.set_stream(stream)
            generator.graphsafe_set_state(state)
            try:
                next(job)
                running.append((stream, state, job))
            except StopIteration as end:
                yield end.value
                if following := next(waiting, None):
                    running.append((stream, torch.Generator(device), following))
    finally:
        torch.cuda.set_stream(own_stream)
        generator.graphsafe_set_state(own_state)
