"""The part of a trained model that engines run, and the torch engine: the reference and the CUDA path."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor, nn

from abrnet import __version__
from abrnet.errors import FileError, SettingError
from abrnet.inference.model_file import Model
from abrnet.inference.uncertainty import Floats
from abrnet.io.tensor_file import Arrays
from abrnet.nn.bayesian import Head
from abrnet.nn.network import ABRNet, Architecture


def packed_weights(name: str, module: nn.Module) -> Arrays:
    return {f"{name}/{key}": value.numpy() for key, value in module.state_dict().items()}


def packed_posterior(head: Head) -> Arrays:
    mean, spread = head.posterior()
    return {"posterior/mean": mean.detach().numpy(), "posterior/spread": spread.detach().numpy()}


def float_model(
    network: ABRNet, name: str, classes: Sequence[str], provenance: dict[str, Any], mode: str = "window"
) -> Model:
    """A model with no int8 graph yet, which only the torch engine runs."""
    arrays = packed_weights("network", network) | packed_posterior(network.head)
    made_by = {"gr-abrnet": __version__, "torch": str(torch.__version__)}
    return Model(name, mode, tuple(classes), asdict(network.architecture), made_by | provenance, arrays=arrays)


def restore_network(model: Model) -> ABRNet:
    weights = {name: torch.tensor(array) for name, array in model.part("network").items()}
    try:
        network = ABRNet(Architecture(**model.architecture))
        network.load_state_dict(weights)
    except (TypeError, RuntimeError) as error:
        raise FileError(model.name, "its weights do not fit its architecture") from error
    return network.eval()


class DeployedNetwork(nn.Module):
    """Takes [N, 256] with I and Q interleaved, as the radio gives them, and stops short of sampling.

    It gives the base logits, and then the Bayesian layer's input or, for a field model, the features to fuse.
    """

    def __init__(self, network: ABRNet, mode: str) -> None:
        super().__init__()
        self.network, self.mode = network, mode

    def forward(self, interleaved: Tensor) -> tuple[Tensor, Tensor]:
        features = self.network.embed(interleaved.unflatten(1, (-1, 2)).transpose(1, 2))
        base, hidden = self.network.head.fixed_part(features)
        return base, features if self.mode == "field" else hidden


class TorchEngine:
    def __init__(self, model: Model, device: str) -> None:
        if device != "cpu" and not torch.cuda.is_available():
            raise SettingError(f'device="{device}" needs a GPU and a CUDA build of torch, and torch finds none')
        if device != "cpu" and (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise SettingError(f'there is no device "{device}"; torch finds {torch.cuda.device_count()}, from cuda:0')
        self.device = device
        self.network = DeployedNetwork(restore_network(model), model.mode).to(device)

    @torch.inference_mode()
    def __call__(self, rows: Floats) -> list[Floats]:
        return [output.cpu().numpy() for output in self.network(torch.from_numpy(rows).to(self.device))]
