"""RadioAlign: a bounded phase, gain and time shift, estimated from the window itself."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from abrnet.nn.maps import Convolution, as_maps, time_average

MAX_PHASE = math.pi / 2
MAX_LOG_GAIN = 0.25
MAX_SHIFT = 1.0  # samples; `transform` interpolates between neighbours only


def bound(raw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Turn the estimator's [N, 3] outputs into phase, gain and shift, each [N, 1, 1] (equation 5)."""
    phase, log_gain, shift = torch.tanh(raw)[:, :, None].split(1, dim=1)
    return MAX_PHASE * phase, torch.exp(MAX_LOG_GAIN * log_gain), MAX_SHIFT * shift


def _neighbours(rows: Tensor, distance: int) -> tuple[Tensor, Tensor]:
    padded = functional.pad(rows, (distance, distance))
    return padded[:, : -2 * distance], padded[:, 2 * distance :]


def transform(iq: Tensor, phase: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """Rotate, scale and delay [N, 2, L] windows (equation 6). Samples beyond the window are zero."""
    # I and Q stay interleaved, as the radio gives them and the convolutions read them.
    rows, (phase, gain, shift) = iq.transpose(1, 2).flatten(1), (value.flatten(1) for value in (phase, gain, shift))
    is_quadrature = (torch.arange(rows.shape[1], device=rows.device) % 2).to(rows.dtype)
    before, after = _neighbours(rows, 1)
    times_j = is_quadrature * before + (is_quadrature - 1) * after
    rotated = gain * torch.cos(phase) * rows + gain * torch.sin(phase) * times_j
    earlier, later = _neighbours(rotated, 2)
    # Not abs() or a second relu(): with those, a shift of zero has no gradient, and training starts there.
    delay = shift.relu()
    advance = delay - shift
    return ((1 - delay - advance) * rotated + delay * earlier + advance * later).unflatten(1, (-1, 2)).transpose(1, 2)


class RadioAlign(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # The context is averaged over time, so a stride costs it little.
        self.context = Convolution(2, 32, 7, stride=7)
        self.estimator = nn.Linear(32, 3)
        nn.init.zeros_(self.estimator.weight)
        nn.init.zeros_(self.estimator.bias)

    def estimate(self, iq: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return bound(self.estimator(time_average(self.context(as_maps(iq)).relu())).float())

    def forward(self, iq: Tensor) -> Tensor:
        return transform(iq, *self.estimate(iq))
