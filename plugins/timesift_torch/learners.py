"""The network learners and their fitted model, neither of which imports torch."""

from collections.abc import Sequence

import attrs

import timesift_core as ts
from timesift_torch.blueprint import Blueprint


@attrs.frozen(eq=False)
class Network(Blueprint):
    """A trained network as plain arrays."""

    tensors: list[ts.Array] = attrs.Factory(list)

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        from timesift_torch.training import outputs

        eta = self.origin + self.unit * outputs(self, self.tensors, x)
        return ts.activate(self.activation, eta)


def _widths(given: int | Sequence[int]) -> tuple[int, ...]:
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
        self._control(ts.TrainControl())  # refuses a bad setting now, not in the first fit

    def _control(self, base: ts.TrainControl) -> ts.TrainControl:
        own = {name: getattr(self, name) for name in attrs.fields_dict(ts.TrainControl)}
        given = {name: value for name, value in own.items() if value is not None}
        return attrs.evolve(base, **given)

    def fit(self, task: ts.Training) -> Network:
        from timesift_torch.training import train

        shared = {*attrs.fields_dict(ts.TrainControl), "data"}
        shape = {key: value for key, value in attrs.asdict(self).items() if key not in shared}
        blueprint = Blueprint.for_task(task, self.name, shape)
        tensors = train(blueprint, task, self._control(task.control))
        return Network(**attrs.asdict(blueprint, recurse=False), tensors=tensors)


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
