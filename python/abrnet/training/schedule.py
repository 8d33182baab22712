"""How long and how fast to train."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

KL_WEIGHT = 5e-4
TRAINING_DRAWS = 3
AUGMENTED = "augmented"  # the preset that also varies a dataset's frames
# Names what it does to them, so that a run is never resumed under another recipe.
AUGMENTATION = "clean first, renoised, shifted, turned"


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int = 512
    learning_rate: float = 3e-3
    weight_decay: float = 0.02
    kl_warmup_epochs: float = 30
    # The paper's way: Adam with L2 decay, the rate cut by a factor every so many epochs, and the best epoch kept.
    # With None: AdamW, a cosine, and the average of the last epochs' weights.
    step_every: int | None = None
    seed: int = 0
    step_factor: float = 0.1

    def rate_at(self, epoch: float) -> float:
        if self.step_every:
            return self.learning_rate * self.step_factor ** (epoch // self.step_every)
        done = epoch / self.epochs
        return self.learning_rate * min(1.0, 0.02 + done / 0.03) * (0.505 + 0.495 * math.cos(math.pi * done))

    def kl_weight_at(self, epoch: float) -> float:
        return KL_WEIGHT * min(1.0, epoch / self.kl_warmup_epochs)


def paper_schedule(epochs: int = 24, batch_size: int = 128, seed: int = 0) -> Schedule:
    """The paper's Table 3, which leaves these two numbers and the step open."""
    return Schedule(epochs, batch_size, 1e-3, 1e-4, 30, math.ceil(0.7 * epochs), seed)


def cosine_schedule(epochs: int = 90, batch_size: int = 2048, seed: int = 0) -> Schedule:
    """The schedule of the bundled `radioml` model."""
    return Schedule(epochs, batch_size, kl_warmup_epochs=min(30, epochs / 3), seed=seed)


PRESETS: dict[str, Callable[..., Schedule]] = {
    "paper": paper_schedule,
    "cosine": cosine_schedule,
    AUGMENTED: partial(cosine_schedule, epochs=60, batch_size=256),
}


def preset_schedule(preset: str, epochs: int | None, batch_size: int | None, seed: int) -> Schedule:
    """None leaves a number to the preset."""
    chosen = {"epochs": epochs, "batch_size": batch_size}
    return PRESETS[preset](seed=seed, **{name: value for name, value in chosen.items() if value})
