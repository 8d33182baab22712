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


def transform(iq: Tensor, phase: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """Rotate, scale and delay [N, 2, L] windows (equation 6). Samples beyond the window are zero."""
    cos, sin = gain * torch.cos(phase), gain * torch.sin(phase)
    in_phase, quadrature = iq.split(1, dim=1)
    rotated = torch.cat([cos, sin], 1) * in_phase + torch.cat([-sin, cos], 1) * quadrature
    padded = functional.pad(rotated, (1, 1))
    earlier, later = padded[..., :-2], padded[..., 2:]
    # Not abs() or a second relu(): with those, a shift of zero has no gradient, and training starts there.
    delay = shift.relu()
    advance = delay - shift
    return (1 - delay - advance) * rotated + delay * earlier + advance * later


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
