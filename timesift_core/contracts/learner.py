"""The learner: from training units to a model."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, Self, runtime_checkable

import attrs
import numpy as np

from timesift_core.contracts.head import USUAL_KIND, Head
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.plugin import Storing
from timesift_core.contracts.settings import copy_with, setting
from timesift_core.data.arrays import Array
from timesift_core.data.errors import check_choice
from timesift_core.data.folds import Folds, Pair
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.data.roles import Roles
from timesift_core.data.splits import learner_splits


@attrs.frozen(kw_only=True)
class TrainControl:
    """How neural learners train. A learner's own settings override these.

    Attributes:
        val_frac: The share of training units, in whole groups, held back to pick the best epoch.
        early_stopping: Stop after this many epochs without improvement; needs `val_frac`.
        swa: Average the weights over the last 30% of the epochs.
        device: "auto" takes a CUDA GPU where there is one; else any torch device name.
        seed: Replaces the run's seed for training.

    Examples:
        >>> ts.train_control(epochs=200, val_frac=0.2, early_stopping=10).batch_size
        64
    """

    epochs: int = setting(60, 1)
    batch_size: int = setting(64, 1)
    learning_rate: float = setting(1e-3, 0)
    weight_decay: float = setting(1e-4, 0)
    val_frac: float = setting(0.0, 0, 0.9)
    early_stopping: int | None = setting(None, 1, whole=True)
    swa: bool = setting(False, among=(True, False))
    device: str = "auto"
    seed: int | None = setting(None, 0, whole=True)

    def __new__(cls, **given: object) -> Self:
        for name in given:
            check_choice("training setting", name, attrs.fields_dict(cls))
        return object.__new__(cls)


train_control = TrainControl


@attrs.frozen(eq=False)
class Training:
    """Everything one fit may see.

    Attributes:
        y: [unit] for a separate learner; [unit, variable] for a joint one, and for classes.
        weights: The head's case weights times the user's, in the shape of `y`; zero where `y` is
            missing.
        groups: Each unit's group, or None.
        seed: The only source of randomness a fit may use.
        metric: The head's default metric, for a learner that compares models of its own.
        roles: The head's further columns, the user's own "weights", and those of `x.roles`.
        outer: These units' part of the outer folds, if they bar more than parting a group.
        groupings: Each unit's label in every grouping of the run, nested ones too, by its name.
        final: Whether it is the fit on all units, which users will read, and no fold's.
    """

    x: TimesiftMatrix
    y: Array
    weights: Array
    head: Head
    control: TrainControl
    groups: Array | None
    seed: int
    variables: tuple[str, ...]
    metric: Metric
    roles: Roles = attrs.Factory(dict)
    outer: Folds | None = None
    groupings: dict[str, Array] = attrs.Factory(dict)
    final: bool = False

    @property
    def response(self) -> Response:
        values = self.y.reshape(len(self.y), -1)
        return Response(values, self.x.units, self.variables, self.roles, self.head.kind == "class")

    @property
    def folds(self) -> Folds:
        """What any split of these units has to respect."""
        return self.outer or Folds(np.ones(len(self.y), int), self.x.units, self.groups)

    def splits(self, v: int) -> list[Pair]:
        """About `v` pairs of training and test positions, for a search of the learner's own.

        They keep the rules of the outer folds: whole groups, a buffer, the arrow of time. There
        may be none, where too few units are left.
        """
        return learner_splits(self.response, self.folds, v, self.seed)


ANY_KIND = ("any",)
"""As a learner's `kinds`: it follows `head.cost`, whatever the predictions stand for."""
ANY_LOSS = ("any",)
"""As a learner's `losses`: it predicts the mean whatever the loss, or follows `head.cost`."""
FINEST = "finest"
"""As a learner's `data`: whichever grain on offer has the most bins."""


@runtime_checkable
class Pin(Protocol):
    """A way of binning a record, as a learner's `data`."""

    @property
    def label(self) -> str: ...

    def describes(self, x: TimesiftMatrix) -> bool:
        """Whether the matrix was binned in this way."""


class Model(Protocol):
    """A fitted learner."""

    def predict(self, x: TimesiftMatrix) -> Array:
        """Predictions on the response's scale, in the shape of the `y` it was fitted to."""


@runtime_checkable
class OutOfBag(Protocol):
    """A weighted model that memorises its training units, and so also predicts them out of bag.

    The engine reads the shift of the class weights there, and not in `predict`.
    """

    @property
    def held_out(self) -> Array | None: ...


class Learner(Storing, Protocol):
    """Fits a model. Subclass `BaseLearner` for the defaults and the common settings.

    Attributes:
        reads: "sequence" if the bins must follow one another in time.
        multi: "separate" gets one response at a time, "joint" all at once.
        kinds: The kinds of response it fits. For "class" it always gets all classes at once.
        losses: The losses it can fit. Left alone, these are the standard ones, and any loss of a
            further kind that it declares.
        roles: The columns that it reads from `x.roles`, in fitting and in predicting: "coords",
            "group", "offset" or any other. It gets an offset only where there is one.
        weighted: Whether it fits under `Training.weights`. The engine then undoes the shift
            that class weights put on probabilities.
        balances: False if a weighted learner takes the user's weights alone, from
            `Training.roles`, so that there is no shift to undo.
        masks_missing: Whether a joint learner takes NaN in `y`. If not, the engine fits apart
            the responses that are missing in different units.
        output: "suitability" if predictions rank units in [0, 1] but are no probabilities.
        releases_gil: Whether fits can share a process as threads.
        data: What it is pinned to: a grain's name, a `Pin` or "finest"; None for every grain.
        seed: Replaces the run's seed for this learner.
    """

    reads: Literal["tabular", "sequence"] = "tabular"
    multi: Literal["separate", "joint"] = "separate"
    kinds: tuple[str, ...] = tuple(USUAL_KIND.values())
    losses: tuple[str, ...] = tuple(USUAL_KIND)
    roles: tuple[str, ...] = ()
    weighted: bool = False
    balances: bool = True
    masks_missing: bool = False
    output: Literal["mean", "suitability"] = "mean"
    releases_gil: bool = False
    data: Any = None
    seed: int | None = None

    @abstractmethod
    def fit(self, task: Training) -> Model:
        """Fit to the training units, leaving `task` unchanged."""

    def objection(self, x: TimesiftMatrix) -> str | None:
        """Why this matrix cannot be fitted, or None. Asked before any fitting."""
        return None


def can_fit(learner: Learner, head: Head) -> bool:
    """Whether the learner declares the head's kind and its loss."""
    if head.kind not in learner.kinds and learner.kinds != ANY_KIND:
        return False
    own_kind = head.kind not in Learner.kinds and learner.losses == Learner.losses
    return own_kind or head.loss in learner.losses or learner.losses == ANY_LOSS


@attrs.frozen(kw_only=True, slots=False)
class BaseLearner(Learner):
    """A learner with the settings `data` and `seed`."""

    data: Any = None
    seed: int | None = setting(None, 0, whole=True)

    def __call__(self, **settings: object) -> Self:
        """A copy with other settings, so that a registered instance is used as a class is."""
        return copy_with(self, **settings) if settings else self


class Foreign(Protocol):
    """An object that some pack can make a learner of, such as a scikit-learn estimator."""

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


type LearnerLike = Learner | type[Learner] | Foreign | str
"""A learner, or its name with any settings."""
type LearnersLike = LearnerLike | Sequence[LearnerLike] | Mapping[str, LearnerLike]
"""One learner, a list of them, or a mapping from label to learner."""
