"""The network learners and their fitted model, neither of which imports torch."""

from typing import Any

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen(eq=False)
class Network:
    """A trained network as plain arrays, with the scaling of its inputs and outputs."""

    architecture: str
    shape: dict[str, Any]
    activation: str
    centre: ts.Array
    spread: ts.Array
    origin: ts.Array
    unit: ts.Array
    tensors: list[ts.Array] = attrs.Factory(list)

    def inputs(self, x: ts.TimesiftMatrix) -> tuple[ts.Array, ts.Array]:
        """The standardised [unit, bin, channel] record and [unit, column] static predictors."""
        channels = len(x.channels)
        record = (x.values - self.centre[:channels]) / self.spread[:channels]
        static = (_static(x) - self.centre[channels:]) / self.spread[channels:]
        return record.astype(np.float32), static.astype(np.float32)

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        from timesift_torch.training import outputs

        return ts.activate(self.activation, self.origin + self.unit * outputs(self, x))


def _static(x: ts.TimesiftMatrix) -> ts.Array:
    return np.empty((len(x.units), 0)) if x.static is None else x.static


def _widths(given: Any) -> tuple[int, ...]:
    widths = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not widths or not all(isinstance(width, int) and width > 0 for width in widths):
        raise ts.TimesiftError(f"Expected positive whole numbers, such as (32, 64), not {given!r}.")
    return widths


@attrs.frozen(kw_only=True)
class _NetworkLearner(ts.BaseLearner):
    """The settings that are not None replace those of the run's `train_control`."""

    needs = ("torch",)
    multi = "joint"
    weighted = True
    masks_missing = True
    model = Network

    dropout: float = ts.setting(0.3, 0, 0.95)
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    val_frac: float | None = None
    early_stopping: int | None = None
    swa: bool | None = None
    device: str | None = None

    def __attrs_post_init__(self) -> None:
        self._control(ts.TrainControl())

    def _control(self, base: ts.TrainControl) -> ts.TrainControl:
        own = {name: getattr(self, name) for name in attrs.fields_dict(ts.TrainControl)}
        return attrs.evolve(
            base, **{name: value for name, value in own.items() if value is not None}
        )

    def fit(self, task: ts.Training) -> Network:
        from timesift_torch.training import train

        x, head, static = task.x, task.head, _static(task.x)
        fixed = np.isin([*x.channels, *x.static_names], x.fixed_channels)
        centre = np.where(
            fixed, 0, np.r_[x.values.mean(axis=(0, 1)) if x.bins else [], static.mean(axis=0)]
        )
        spread = np.r_[x.values.std(axis=(0, 1)) if x.bins else [], static.std(axis=0)]
        observed = np.ma.masked_invalid(task.y)
        origin, unit = np.zeros(task.y.shape[1]), np.ones(task.y.shape[1])
        if head.activation == "identity":
            origin, unit = observed.mean(axis=0).filled(0), observed.std(axis=0).filled(1)
        elif head.activation == "exp":
            origin = np.log(observed.mean(axis=0).filled(1).clip(1e-6))
        shared = {*attrs.fields_dict(ts.TrainControl), "data"}
        shape = {key: value for key, value in attrs.asdict(self).items() if key not in shared}
        network = Network(
            self.name,
            shape,
            head.activation,
            centre,
            np.where(fixed | (spread < 1e-8), 1, spread),
            origin,
            np.where(unit > 0, unit, 1),
        )
        return attrs.evolve(network, tensors=train(network, task, self._control(task.control)))


@attrs.frozen(kw_only=True)
class mlp(_NetworkLearner):
    """A perceptron on the flattened record, with a hidden layer of each width in `hidden`."""

    name = "mlp"

    hidden: tuple[int, ...] = attrs.field(default=(512, 256), converter=_widths)


@attrs.frozen(kw_only=True)
class cnn(_NetworkLearner):
    """Convolutions along time, averaged at the end. Bind `calendar_channels` to tell it when."""

    name = "cnn"
    reads = "sequence"

    channels: tuple[int, ...] = attrs.field(default=(16, 32, 64, 128), converter=_widths)
    kernel: int = ts.setting(7, among=range(1, 100, 2))


@attrs.frozen(kw_only=True)
class rescnn(cnn):
    """Stages of dilated residual blocks with channel gates."""

    name = "rescnn"

    channels: tuple[int, ...] = attrs.field(default=(32, 64, 128, 256), converter=_widths)
    dilations: tuple[int, ...] = attrs.field(default=(1, 2, 4, 8), converter=_widths)
    blocks_per_stage: int = ts.setting(2, 1)
