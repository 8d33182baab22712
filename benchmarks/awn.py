"""AWN, the peer, from its published layer sizes: 5.9 M multiply-adds a window. Random weights time as trained ones."""

from pathlib import Path

import torch
from torch import Tensor, nn

WIDTH = 64


def _convolution(inputs: int, taps: int) -> nn.Module:
    return nn.Sequential(nn.Conv1d(inputs, WIDTH, taps, padding=taps // 2), nn.BatchNorm1d(WIDTH), nn.LeakyReLU())


def _lifting_step() -> nn.Module:
    first, second = (nn.Conv1d(WIDTH, WIDTH, 3, padding=1) for _ in range(2))
    return nn.Sequential(first, nn.LeakyReLU(), second, nn.Tanh())


class AWN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(2, 7), _convolution(WIDTH, 5))
        self.update, self.predict = _lifting_step(), _lifting_step()
        self.gate = nn.Sequential(nn.Linear(2 * WIDTH, 32), nn.ReLU(), nn.Linear(32, 2 * WIDTH), nn.Sigmoid())
        self.head = nn.Sequential(nn.Linear(2 * WIDTH, 320), nn.LeakyReLU(), nn.Linear(320, 11))

    def forward(self, iq: Tensor) -> Tensor:
        maps = self.stem(iq)
        even, odd = maps[..., ::2], maps[..., 1::2]
        coarse = even + self.update(odd)
        features = torch.cat([(odd - self.predict(coarse)).mean(-1), coarse.mean(-1)], 1)
        return self.head(features * self.gate(features))


def export(folder: Path) -> None:
    """Write awn-fp32.onnx, and awn-int8.onnx as ONNX Runtime's quantiser makes it."""
    import onnx

    from abrnet.training.export import to_onnx
    from abrnet.training.quantise import import_onnxruntime

    import_onnxruntime()
    from onnxruntime import quantization

    frames = torch.randn(64, 2, 128)
    onnx.save(to_onnx(AWN(), frames), folder / "awn-fp32.onnx")

    class Frames(quantization.CalibrationDataReader):
        batches = iter([{"iq": frames.numpy()}])

        def get_next(self) -> object:
            return next(self.batches, None)

    quantization.quantize_static(
        folder / "awn-fp32.onnx", folder / "awn-int8.onnx", Frames(), activation_type=quantization.QuantType.QUInt8
    )


def quantised_in_torch() -> nn.Module:
    from torch.ao.quantization import get_default_qconfig_mapping, quantize_fx

    frames = torch.randn(64, 2, 128)
    observed = quantize_fx.prepare_fx(AWN().eval(), get_default_qconfig_mapping(), (frames,))
    observed(frames)
    return quantize_fx.convert_fx(observed)
