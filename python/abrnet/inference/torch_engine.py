"""The part of a trained model that engines run, and the torch engine: the reference and the CUDA path."""

import torch
from torch import Tensor, nn

from abrnet.errors import FileError, SettingError
from abrnet.inference.model_file import Model
from abrnet.inference.uncertainty import Floats
from abrnet.nn.network import ABRNet, Architecture
from abrnet.nn.novelty import Novelty


def restore_network(model: Model) -> ABRNet:
    weights = {name: torch.tensor(array) for name, array in model.part("network").items()}
    try:
        network = ABRNet(Architecture(**model.architecture))
        network.load_state_dict(weights)
    except (TypeError, RuntimeError) as error:
        raise FileError(model.name, "its weights do not fit its architecture") from error
    return network.eval()


def restore_novelty(model: Model) -> Novelty | None:
    if not (weights := {name: torch.tensor(array) for name, array in model.part("novelty").items()}):
        return None
    novelty = Novelty(weights["whiten.weight"].shape[1])
    novelty.load_state_dict(weights)
    return novelty.eval()


class DeployedNetwork(nn.Module):
    """Takes [N, 256] with I and Q interleaved, as the radio gives them, and stops short of sampling.

    It gives the base logits, and then the Bayesian layer's input or, for a field model, the features to fuse.
    An every-window model's novelty comes third, if it has one.
    """

    def __init__(self, network: ABRNet, mode: str, novelty: Novelty | None = None) -> None:
        super().__init__()
        self.network, self.mode, self.novelty = network, mode, novelty

    def forward(self, interleaved: Tensor) -> tuple[Tensor, ...]:
        features = self.network.embed(interleaved.unflatten(1, (-1, 2)).transpose(1, 2))
        base, hidden = self.network.head.fixed_part(features)
        if self.mode == "field":
            return base, features
        return (base, hidden) if self.novelty is None else (base, hidden, self.novelty(features))


class TorchEngine:
    def __init__(self, model: Model, device: str) -> None:
        if device != "cpu" and not torch.cuda.is_available():
            raise SettingError(f'device="{device}" needs a GPU and a CUDA build of torch, and torch finds none')
        if device != "cpu" and (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise SettingError(f'there is no device "{device}"; torch finds {torch.cuda.device_count()}, from cuda:0')
        self.device = device
        self.network = DeployedNetwork(restore_network(model), model.mode, restore_novelty(model)).to(device)

    @torch.inference_mode()
    def __call__(self, rows: Floats) -> list[Floats]:
        return [output.cpu().numpy() for output in self.network(torch.from_numpy(rows).to(self.device))]
