"""The training loop. Every epoch is seeded on its own, so a resumed run ends as an unbroken one does."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from tqdm import tqdm

from abrnet.errors import SettingError
from abrnet.training.checkpoint import as_begun, load_checkpoint, save_checkpoint
from abrnet.training.schedule import Schedule
from abrnet.training.side_by_side import Job, to_the_end
from abrnet.training.step import Stepper

Examples = tuple[Tensor, Tensor]  # inputs and class indices
AVERAGED_SHARE = 0.1  # of the epochs, at the end
PREDICTION_BATCH = 256  # its activations stay in the cache
CUDA_PREDICTION_BATCH = 8192


def training_device() -> torch.device:
    """CUDA when present. Under torchrun, this rank's own GPU, after joining the other ranks."""
    device = torch.device("cpu")
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # or runs side by side wait in the same few queues
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.set_float32_matmul_precision("high")
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        distributed.init_process_group()
    return device


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def rank_and_ranks() -> tuple[int, int]:
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def leave_ranks() -> int:
    """End this process's part in a torchrun job, if any, and return the rank that it had."""
    rank, _ = rank_and_ranks()
    if distributed.is_initialized():
        distributed.destroy_process_group()
    return rank


def _check_ranks(schedule: Schedule, epoch: int, device: torch.device) -> None:
    _, ranks = rank_and_ranks()
    if schedule.batch_size < ranks:
        raise SettingError(f"a batch of {schedule.batch_size} cannot be shared among {ranks} ranks")
    if ranks > 1:
        extremes = torch.tensor([epoch, -epoch], device=device)
        distributed.all_reduce(extremes, distributed.ReduceOp.MAX)
        if extremes.sum() != 0:
            raise SettingError("the ranks would resume at different epochs; give every machine the same checkpoint")


@torch.no_grad()
def predict(network: nn.Module, inputs: Tensor, draws: int = 10) -> Tensor:
    """Mean class probabilities, on the CPU."""
    device = next(network.eval().parameters()).device
    batches = inputs.split(CUDA_PREDICTION_BATCH if device.type == "cuda" else PREDICTION_BATCH)
    return torch.cat([network(batch.to(device), draws)[0].softmax(-1).mean(0).cpu() for batch in batches])


def _made_ahead(make: Callable[[int], Examples], epochs: range, workers: int) -> Iterator[Examples]:
    with ThreadPoolExecutor(workers) as pool:
        waiting = deque(pool.submit(make, epoch) for epoch in epochs[:workers])
        for epoch in epochs:
            examples = waiting.popleft().result()
            if epoch + workers < epochs.stop:
                waiting.append(pool.submit(make, epoch + workers))
            yield examples


def _train_epoch(step: Stepper, examples: Examples, epoch: int, bar: tqdm) -> Job[None]:
    rank, ranks = rank_and_ranks()
    inputs, labels = (part.to(step.device) for part in examples)
    rng = np.random.default_rng((step.schedule.seed, epoch))
    torch.manual_seed(rng.integers(2**62) + rank)
    size = min(step.schedule.batch_size, len(labels))
    steps = len(labels) // size
    order = torch.from_numpy(rng.permutation(len(labels))[: steps * size]).to(step.device)
    step.network.train()
    for index, batch in enumerate(order.view(steps, size)[:, rank::ranks]):
        step(inputs[batch], labels[batch], epoch + index / steps)
        bar.update(epoch + index / steps - bar.n)
        yield


def fitting(
    network: nn.Module,
    examples_for: Callable[[int], Examples],
    validation: Examples,
    schedule: Schedule,
    *,
    run: dict[str, Any],
    checkpoint: Path | None = None,
    teacher: nn.Module | None = None,
) -> Job[dict[str, Any]]:
    """Train `network` in place on `examples_for(epoch)`, and return the record of how it was made.

    `run` describes the network and data, so that a checkpoint of another run is refused.
    """
    device = training_device()
    rank, ranks = rank_and_ranks()
    if checkpoint and checkpoint.exists():
        schedule = as_begun(schedule, checkpoint)
    run = run | {"schedule": asdict(schedule)}
    step = Stepper(network.to(device), schedule, teacher and teacher.to(device).eval())
    kept = deepcopy(network)
    progress: dict[str, Any] = {"epoch": 0, "accuracy": -1.0}
    if checkpoint and checkpoint.exists():
        progress, state = load_checkpoint(checkpoint, run)
        network.load_state_dict(state["network"])
        kept.load_state_dict(state["kept"])
        step.load_optimiser_state(state["optimiser"])
    _check_ranks(schedule, progress["epoch"], device)
    held_out = validation[0].to(device)

    def accuracy_of(candidate: nn.Module) -> float:
        return (predict(candidate, held_out).argmax(1) == validation[1]).float().mean().item()

    epochs = range(progress["epoch"], schedule.epochs)
    workers = max(1, (os.cpu_count() or 1) - 3) if device.type == "cuda" else 1
    layout = "{l_bar}{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]"
    hidden = True if rank > 0 else None  # None: unless on a terminal
    with tqdm(total=schedule.epochs, initial=epochs.start, bar_format=layout, disable=hidden, mininterval=1) as bar:
        for epoch, examples in zip(epochs, _made_ahead(examples_for, epochs, workers), strict=True):
            yield from _train_epoch(step, examples, epoch, bar)
            if schedule.step_every is None:
                averaged = max(1, epoch + 1 - int(schedule.epochs * (1 - AVERAGED_SHARE)))
                for mean, latest in zip(kept.state_dict().values(), network.state_dict().values(), strict=True):
                    mean.copy_(mean + (latest - mean) / averaged)
                progress["accuracy"] = accuracy_of(kept)
            elif (accuracy := accuracy_of(network)) > progress["accuracy"]:
                kept.load_state_dict(network.state_dict())
                progress["accuracy"] = accuracy
            progress["epoch"] = bar.n = epoch + 1
            bar.set_postfix_str(f"validation {progress['accuracy']:.2%}", refresh=False)
            if checkpoint and rank == 0:
                state = {"network": network.state_dict(), "kept": kept.state_dict()}
                save_checkpoint(checkpoint, run, progress, state | {"optimiser": step.optimiser_state()})
    network.load_state_dict(kept.state_dict())
    network.cpu().eval()
    return run | {"validation_accuracy": progress["accuracy"], "device": device_name(device), "ranks": ranks}


fit = to_the_end(fitting)
