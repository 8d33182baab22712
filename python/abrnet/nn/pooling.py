"""Global average pooling."""

from torch import Tensor
from torch.nn import functional


def time_average(maps: Tensor) -> Tensor:
    """[N, C, L] to [N, C]. Exported as a pool it reads the convolutions' layout; `mean` costs a transpose."""
    return functional.avg_pool1d(maps, maps.shape[-1]).flatten(1)
