"""The learner for any `nn.Module`, and its fitted model. Neither imports torch."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypedDict, Unpack, cast

import attrs
lazy from torch import nn

import timesift_core as ts
from timesift_torch.blueprint import Blueprint, Shape, offset_of
lazy from timesift_torch.running import Runner
lazy from timesift_torch.training import train

Build = Callable[[Shape], "nn.Module"]


@attrs.frozen(eq=False, kw_only=True)
class Network(Blueprint):
    """A trained network as plain arrays.

    Attributes:
        tensors: The values of the module's `state_dict`.
        names: Its keys; None from files of formats 1 and 2, which go by position.
        learner: Builds the module again. It is not stored.
    """

    tensors: list[ts.Array]
    names: list[str] | None = None
    learner: NetworkLearner

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        runner = Runner(self.learner.build, self.shape_for(x), self.seed)
        runner.load(self.names, self.tensors)
        eta = self.origin + self.unit * runner.outputs(*self.inputs(x))
        return ts.activate(self.activation, eta + offset_of(x)[:, None])


@attrs.frozen(kw_only=True, slots=False)
class NetworkLearner(ts.BaseLearner):
    """Trains the module that a subclass's `build` returns, on the loss of any head.

    The settings that are not None replace those of the run's `train_control`.
    """

    needs = cast(tuple[str, ...], ("torch",))  # a subclass may need more
    multi = "joint"
    kinds = ts.ANY_KIND
    losses = ts.ANY_LOSS
    roles = ("offset",)
    weighted = True
    masks_missing = True
    model = Network

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    val_frac: float | None = None
    early_stopping: int | None = None
    swa: bool | None = None
    device: str | None = None

    @abstractmethod
    def build(self, shape: Shape) -> nn.Module:
        """An untrained module whose `forward(record, static)` gives [unit, outputs].

        Inputs come standardised, and outputs are taken before the head's activation. If `forward`
        takes the record alone, the static predictors come as further channels of it.
        """

    def __attrs_post_init__(self) -> None:
        self._control(ts.TrainControl())  # refuses a bad setting now, not in the first fit

    def _control(self, base: ts.TrainControl) -> ts.TrainControl:
        own = {name: getattr(self, name) for name in attrs.fields_dict(ts.TrainControl)}
        given = {name: value for name, value in own.items() if value is not None}
        return attrs.evolve(base, **given)

    def fit(self, task: ts.Training) -> Network:
        control = self._control(task.control)
        blueprint = Blueprint.for_task(task, task.seed if control.seed is None else control.seed)
        state = train(self.build, blueprint, task, control)
        scaling = attrs.asdict(blueprint, recurse=False)
        return Network(**scaling, tensors=list(state.values()), names=list(state), learner=self)

    def dump(self, model: Network) -> dict[str, Any]:
        return attrs.asdict(model, recurse=False, filter=attrs.filters.exclude("learner"))

    def load(self, state: dict[str, Any]) -> Network:
        # Formats 1 and 2 repeat the learner's name and settings.
        own = {key: value for key, value in state.items() if key not in ("architecture", "shape")}
        return Network(**own, learner=self)


@attrs.frozen(kw_only=True, slots=False)
class FunctionNetwork(NetworkLearner):
    """What `network` makes."""

    name: str = attrs.field(repr=False)
    build_function: Build = attrs.field(repr=False)
    reads: Literal["tabular", "sequence"] = attrs.field(default="tabular", repr=False)
    cache_version: str | int | None = attrs.field(default=None, repr=False)

    def build(self, shape: Shape) -> nn.Module:
        return self.build_function(shape)


class NetworkSettings(TypedDict, total=False):
    """Traits as on `Learner`, and training settings as on `TrainControl`."""

    reads: Literal["tabular", "sequence"]
    cache_version: str | int | None
    data: object
    seed: int | None
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    val_frac: float
    early_stopping: int
    swa: bool
    device: str


def network(name: str, build: Build, **settings: Unpack[NetworkSettings]) -> NetworkLearner:
    """Make a learner of a function that builds an `nn.Module`.

    Args:
        build: As `NetworkLearner.build`. A module's class will do, if it takes a `Shape`.
        settings: `reads`, `cache_version`, `data` and `seed` as on `Learner`, and any
            setting of `train_control`.

    Returns:
        A learner that goes wherever a registered one does. `ts.register` it to save its fits.

    Examples:
        >>> from torch import nn
        >>> from timesift_torch import network
        >>> line = network("line", lambda s: nn.Sequential(nn.Flatten(), nn.LazyLinear(s.outputs)))
        >>> x = ts.TimesiftMatrix.from_array(np.eye(4))
        >>> ts.fit_learner(line, x, [0, 0, 1, 1]).predict(x).shape
        (4, 1)
    """
    is_module = not isinstance(build, type) and hasattr(build, "state_dict")
    if is_module or not callable(build):
        raise ts.TimesiftError(
            f"The network {name!r} needs a function that builds a module for each fit, not a "
            f"{type(build).__name__}. Write `lambda shape: ...`."
        )
    return FunctionNetwork(name=name, build_function=build, **settings)
