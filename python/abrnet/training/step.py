"""One optimisation step, on a CPU, on several ranks, or replayed from a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional

from abrnet.nn.network import in_bfloat16
from abrnet.training.schedule import TRAINING_DRAWS, Schedule

TEACHER_SHARE = 0.8


def objective(logits: Tensor, targets: Tensor, divergence: Tensor, kl_weight: Tensor | float) -> Tensor:
    """Cross-entropy averaged over draws, plus the weighted KL (equations 18 to 20). Targets are probabilities."""
    return -(targets * logits.float().log_softmax(-1)).sum(-1).mean() + kl_weight * divergence


class Stepper:
    """Trains any module whose `forward(inputs, draws)` gives logits and a KL term."""

    def __init__(self, network: nn.Module, schedule: Schedule, teacher: nn.Module | None = None) -> None:
        self.device = next(network.parameters()).device
        self.network = nn.parallel.DistributedDataParallel(network) if distributed.is_initialized() else network
        self.schedule, self.teacher = schedule, teacher
        # The network is so small that launching its kernels one by one takes longer than running them.
        self.graphed = self.device.type == "cuda" and not distributed.is_initialized()
        self.rate, self.kl_weight = torch.zeros(2, device=self.device)
        self.optimiser = torch.optim.Adam(
            network.parameters(),
            self.rate,
            weight_decay=schedule.weight_decay,
            decoupled_weight_decay=schedule.step_every is None,
            fused=True,
            capturable=self.graphed,
        )
        self.replay: Callable[[Tensor, Tensor], Tensor] | None = None

    def __call__(self, inputs: Tensor, labels: Tensor, epoch: float) -> Tensor:
        if self.graphed and self.replay is None:
            self.replay = self._capture(inputs.clone(), labels.clone())
        self.rate.fill_(self.schedule.rate_at(epoch))
        self.kl_weight.fill_(self.schedule.kl_weight_at(epoch))
        return (self.replay or self._step)(inputs, labels)

    def optimiser_state(self) -> dict[str, Tensor]:
        state = self.optimiser.state_dict()["state"]
        return {f"{index}.{name}": value for index, moments in state.items() for name, value in moments.items()}

    def load_optimiser_state(self, stored: dict[str, Tensor]) -> None:
        parameters = self.optimiser.param_groups[0]["params"]
        for key, value in stored.items():
            index, name = key.split(".")
            self.optimiser.state[parameters[int(index)]][name] = value.to(self.device)

    def _step(self, inputs: Tensor, labels: Tensor) -> Tensor:
        self.optimiser.zero_grad()
        logits, divergence = self.network(inputs, TRAINING_DRAWS)
        targets = functional.one_hot(labels, logits.shape[-1]).float()
        if self.teacher is not None:
            with torch.no_grad(), in_bfloat16(self.device):
                taught = self.teacher(inputs, TRAINING_DRAWS)[0]
            targets = targets.lerp(taught.float().softmax(-1).mean(0), TEACHER_SHARE)
        loss = objective(logits, targets, divergence, self.kl_weight)
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def _capture(self, inputs: Tensor, labels: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        """Record a step. Recording needs a trial step first, whose every effect is undone."""
        weights = {name: value.clone() for name, value in self.network.state_dict().items()}
        moments = {name: value.clone() for name, value in self.optimiser_state().items()}
        random_state = torch.cuda.get_rng_state()
        # cuBLAS keeps its scratch memory by stream, so graphs that run side by side are each recorded on their own.
        current = torch.cuda.current_stream()
        stream = torch.cuda.Stream() if current == torch.cuda.default_stream() else current
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            self._step(inputs, labels)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            loss = self._step(inputs, labels)
        self.network.load_state_dict(weights)
        for name, value in self.optimiser_state().items():
            value.copy_(moments.get(name, torch.zeros(())))
        torch.cuda.set_rng_state(random_state)

        def replay(new_inputs: Tensor, new_labels: Tensor) -> Tensor:
            inputs.copy_(new_inputs)
            labels.copy_(new_labels)
            graph.replay()
            return loss

        return replay
