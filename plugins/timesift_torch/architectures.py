"""The architectures, as functions of a list of tensors.

All randomness comes from one generator that belongs to the fit. `torch.nn` modules would draw
on the global one, which makes results depend on what else the process has run.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import gelu

from timesift_torch.blueprint import Blueprint

_ALONG_TIME = (2, 3)


class Layers:
    """Hands out a network's tensors in the order of use, creating them on the first pass.

    Sequences are [unit, channel, 1, time] with channels last in memory, the layout that
    convolutions are fastest in.
    """

    def __init__(self, tensors: list[Tensor], generator: torch.Generator | None = None) -> None:
        self.tensors = tensors
        self.generator = generator
        self.training = False
        self.momentum = 0.1
        self._next = 0

    def run(self, blueprint: Blueprint, record: Tensor, static: Tensor) -> Tensor:
        """The [unit, response] outputs of one pass."""
        self._next = 0
        architecture = _ARCHITECTURES[blueprint.architecture]
        features = architecture(self, record, static, **blueprint.shape)
        return self.linear(features, len(blueprint.unit))

    def _tensor(self, *size: int, fan_in: int = 0, fill: float = 0, learnt: bool = True) -> Tensor:
        if self._next == len(self.tensors):
            assert self.generator is not None
            made = torch.full(size, float(fill), device=self.generator.device)
            if fan_in:
                made.uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=self.generator)
            if len(size) == 4:
                made = made.contiguous(memory_format=torch.channels_last)
            self.tensors.append(made.requires_grad_(learnt))
        self._next += 1
        return self.tensors[self._next - 1]

    def linear(self, x: Tensor, width: int) -> Tensor:
        fan_in = x.shape[1]
        weight = self._tensor(width, fan_in, fan_in=fan_in)
        bias = self._tensor(width, fan_in=fan_in)
        return functional.linear(x, weight, bias)

    def convolve(self, x: Tensor, width: int, kernel: int, dilation: int = 1) -> Tensor:
        """A convolution and its batch normalisation, which makes a bias redundant.

        Taps that could only ever read padding are left out; the result is the same.
        """
        reach = min(kernel // 2, (x.shape[-1] - 1) // dilation)
        weight = self._tensor(width, x.shape[1], 1, 2 * reach + 1, fan_in=x.shape[1] * kernel)
        if reach:
            x = functional.conv2d(x, weight, padding=(0, reach * dilation), dilation=(1, dilation))
        else:
            x = functional.linear(x.permute(0, 2, 3, 1), weight.flatten(1)).permute(0, 3, 1, 2)
        mean = self._tensor(width, learnt=False)
        variance = self._tensor(width, fill=1, learnt=False)
        scale = self._tensor(width, fill=1)
        shift = self._tensor(width)
        return functional.batch_norm(x, mean, variance, scale, shift, self.training, self.momentum)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        if not (self.training and rate):
            return x
        # One 64-bit draw decides four values: drawing is what dropout spends its time on.
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64, device=x.device)
        draws = bits.random_(-(2**63), None, generator=self.generator).view(torch.int16)
        kept = draws.as_strided(x.shape, x.stride()) >= round(rate * 65536) - 32768
        return x * kept.to(x.dtype).mul_(1 / (1 - rate))


def _sequence(record: Tensor) -> Tensor:
    return record.unsqueeze(1).permute(0, 3, 1, 2)


def _pool(x: Tensor) -> Tensor:
    return functional.max_pool2d(x, (1, 2)) if x.shape[-1] > 1 else x


def _mlp(
    layers: Layers, record: Tensor, static: Tensor, hidden: list[int], dropout: float
) -> Tensor:
    x = torch.cat([record.flatten(1), static], 1)
    for width in hidden:
        x = layers.dropout(layers.linear(x, width).relu(), dropout)
    return x


def _cnn(
    layers: Layers, record: Tensor, static: Tensor, channels: list[int], kernel: int, dropout: float
) -> Tensor:
    x = _sequence(record)
    for width in channels:
        x = _pool(layers.convolve(x, width, kernel)).relu()
    return torch.cat([layers.dropout(x.mean(_ALONG_TIME), dropout), static], 1)


def _gated_block(layers: Layers, x: Tensor, kernel: int, dilation: int, dropout: float) -> Tensor:
    """Adds two convolutions of `x` to it, each channel by as much as its gate lets through."""
    width = x.shape[1]
    inner = layers.dropout(gelu(layers.convolve(x, width, kernel, dilation)), dropout)
    update = layers.convolve(inner, width, kernel, dilation)
    squeezed = gelu(layers.linear(update.mean(_ALONG_TIME), max(width // 8, 4)))
    gate = layers.linear(squeezed, width).sigmoid()
    return gelu(torch.addcmul(x, update, gate[..., None, None]))


def _rescnn(
    layers: Layers,
    record: Tensor,
    static: Tensor,
    channels: list[int],
    dilations: list[int],
    blocks_per_stage: int,
    kernel: int,
    dropout: float,
) -> Tensor:
    x = gelu(layers.convolve(_sequence(record), channels[0], kernel))
    for stage, width in enumerate(channels):
        dilation = dilations[min(stage, len(dilations) - 1)]
        if width != x.shape[1]:
            x = gelu(layers.convolve(x, width, 1))
        for _ in range(blocks_per_stage):
            x = _gated_block(layers, x, kernel, dilation, dropout)
        x = _pool(x)
    pooled = torch.cat([x.mean(_ALONG_TIME), x.amax(_ALONG_TIME)], 1)
    return torch.cat([layers.dropout(pooled, dropout), static], 1)


_ARCHITECTURES: dict[str, Callable[..., Tensor]] = {"mlp": _mlp, "cnn": _cnn, "rescnn": _rescnn}
