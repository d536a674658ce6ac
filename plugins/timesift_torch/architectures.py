"""The shipped networks, as plain modules.

Sequences are [unit, channel, 1, time] with channels last in memory, the layout that convolutions
are fastest in. Files of formats 1 and 2 list tensors in the order in which layers are made here.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import gelu

from timesift_torch.blueprint import Shape

_ALONG_TIME = (2, 3)


class Dropout(nn.Dropout):
    """On a CPU one 64-bit draw decides four values, as drawing is what takes the time there."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p) or x.device.type != "cpu":
            return super().forward(x)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64, device=x.device)
        draws = bits.random_(-(2**63), None).view(torch.int16)
        kept = draws.as_strided(x.shape, x.stride()) >= round(self.p * 65536) - 32768
        return x * kept.to(x.dtype).mul_(1 / (1 - self.p))


class Convolution(nn.Module):
    """A convolution along `bins` steps and its batch normalisation, which makes a bias redundant.

    Taps that could only ever read padding are left out; the result is the same.
    """

    def __init__(self, inputs: int, width: int, bins: int, kernel: int, dilation: int = 1) -> None:
        super().__init__()
        self.dilation = dilation
        self.reach = min(kernel // 2, (bins - 1) // dilation)
        bound = (inputs * kernel) ** -0.5
        weight = torch.empty(width, inputs, 1, 2 * self.reach + 1).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight.contiguous(memory_format=torch.channels_last))
        self.norm = nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        if self.reach:
            padding = (0, self.reach * self.dilation)
            x = functional.conv2d(x, self.weight, padding=padding, dilation=(1, self.dilation))
        else:
            x = functional.linear(x.permute(0, 2, 3, 1), self.weight.flatten(1)).permute(0, 3, 1, 2)
        normalised: Tensor = self.norm(x)
        return normalised


class GatedBlock(nn.Module):
    """Adds two convolutions of its input to it, each channel by as much as its gate lets by."""

    def __init__(self, width: int, bins: int, kernel: int, dilation: int, dropout: float) -> None:
        super().__init__()
        squeezed = max(width // 8, 4)
        self.update = nn.Sequential(
            Convolution(width, width, bins, kernel, dilation),
            nn.GELU(),
            Dropout(dropout),
            Convolution(width, width, bins, kernel, dilation),
        )
        self.gate = nn.Sequential(
            nn.Linear(width, squeezed), nn.GELU(), nn.Linear(squeezed, width), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        update = self.update(x)
        gate = self.gate(update.mean(_ALONG_TIME))
        return gelu(torch.addcmul(x, update, gate[..., None, None]))


def _sequence(record: Tensor) -> Tensor:
    return record.unsqueeze(1).permute(0, 3, 1, 2)


def _halving(bins: int) -> nn.Module:
    return nn.MaxPool2d((1, 2)) if bins > 1 else nn.Identity()


class MLP(nn.Module):
    def __init__(self, shape: Shape, hidden: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        inputs = shape.bins * shape.channels + shape.static
        for width in hidden:
            self.layers.extend([nn.Linear(inputs, width), nn.ReLU(), Dropout(dropout)])
            inputs = width
        self.out = nn.Linear(inputs, shape.outputs)

    def forward(self, record: Tensor, static: Tensor) -> Tensor:
        found: Tensor = self.out(self.layers(torch.cat([record.flatten(1), static], 1)))
        return found


class CNN(nn.Module):
    def __init__(self, shape: Shape, channels: Sequence[int], kernel: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        inputs = shape.channels
        bins = shape.bins
        for width in channels:
            self.layers.extend(
                [Convolution(inputs, width, bins, kernel), _halving(bins), nn.ReLU()]
            )
            inputs = width
            bins = max(bins // 2, 1)
        self.dropout = Dropout(dropout)
        self.out = nn.Linear(inputs + shape.static, shape.outputs)

    def forward(self, record: Tensor, static: Tensor) -> Tensor:
        pooled = self.layers(_sequence(record)).mean(_ALONG_TIME)
        found: Tensor = self.out(torch.cat([self.dropout(pooled), static], 1))
        return found


class ResCNN(nn.Module):
    def __init__(
        self,
        shape: Shape,
        channels: Sequence[int],
        dilations: Sequence[int],
        blocks_per_stage: int,
        kernel: int,
        dropout: float,
    ) -> None:
        super().__init__()
        inputs = channels[0]
        bins = shape.bins
        self.layers = nn.Sequential(Convolution(shape.channels, inputs, bins, kernel), nn.GELU())
        for stage, width in enumerate(channels):
            dilation = dilations[min(stage, len(dilations) - 1)]
            if width != inputs:
                self.layers.extend([Convolution(inputs, width, bins, 1), nn.GELU()])
            for _ in range(blocks_per_stage):
                self.layers.append(GatedBlock(width, bins, kernel, dilation, dropout))
            self.layers.append(_halving(bins))
            inputs = width
            bins = max(bins // 2, 1)
        self.dropout = Dropout(dropout)
        self.out = nn.Linear(2 * inputs + shape.static, shape.outputs)

    def forward(self, record: Tensor, static: Tensor) -> Tensor:
        x = self.layers(_sequence(record))
        pooled = torch.cat([x.mean(_ALONG_TIME), x.amax(_ALONG_TIME)], 1)
        found: Tensor = self.out(torch.cat([self.dropout(pooled), static], 1))
        return found
