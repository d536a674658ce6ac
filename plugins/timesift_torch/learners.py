"""The shipped networks' settings. torch is imported only when one is built."""

from collections.abc import Sequence

import attrs
lazy from torch import nn

import timesift_core as ts
from timesift_torch.blueprint import Shape
from timesift_torch.network_learner import NetworkLearner
lazy from timesift_torch.architectures import CNN, MLP, ResCNN


def _widths(given: int | Sequence[int]) -> tuple[int, ...]:
    widths = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not widths or not all(isinstance(width, int) and width > 0 for width in widths):
        raise ts.TimesiftError(f"Expected positive whole numbers, such as (32, 64), not {given!r}.")
    return widths


@attrs.frozen(kw_only=True, slots=False)
class _WithDropout(ts.BaseLearner):
    """As the last base, it puts `dropout` before the training settings in an arm's label."""

    dropout: float = ts.setting(0.3, 0, 0.95)


@attrs.frozen(kw_only=True)
class mlp(NetworkLearner, _WithDropout):
    """A perceptron on the flattened record, with a hidden layer of each width in `hidden`."""

    name = "mlp"

    hidden: tuple[int, ...] = attrs.field(default=(512, 256), converter=_widths)

    def build(self, shape: Shape) -> nn.Module:
        return MLP(shape, self.hidden, self.dropout)


@attrs.frozen(kw_only=True)
class cnn(NetworkLearner, _WithDropout):
    """Convolutions along time, averaged at the end. Bind `calendar_channels` to tell it when."""

    name = "cnn"
    reads = "sequence"

    channels: tuple[int, ...] = attrs.field(default=(16, 32, 64, 128), converter=_widths)
    kernel: int = ts.setting(7, among=range(1, 100, 2))

    def build(self, shape: Shape) -> nn.Module:
        return CNN(shape, self.channels, self.kernel, self.dropout)


@attrs.frozen(kw_only=True)
class rescnn(cnn):
    """Stages of dilated residual blocks with channel gates."""

    name = "rescnn"

    channels: tuple[int, ...] = attrs.field(default=(32, 64, 128, 256), converter=_widths)
    dilations: tuple[int, ...] = attrs.field(default=(1, 2, 4, 8), converter=_widths)
    blocks_per_stage: int = ts.setting(2, 1)

    def build(self, shape: Shape) -> nn.Module:
        return ResCNN(
            shape, self.channels, self.dilations, self.blocks_per_stage, self.kernel, self.dropout
        )
