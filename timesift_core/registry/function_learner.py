"""Learners made of two plain functions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self, TypedDict, Unpack

import attrs

from timesift_core.contracts.learner import BaseLearner, Training
from timesift_core.contracts.settings import copy_with, signature_of
from timesift_core.data.errors import PluginError, suggest
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.registry.kinds import LEARNER
from timesift_core.registry.validation import validated

FitFunction = Callable[..., Any]
PredictFunction = Callable[[Any, TimesiftMatrix], Any]

_SUPPLIED = ("head", "control", "weights", "group", "groups", "seed", "variables")
_SUPPLIED_WITHOUT_DEFAULT = ("splits", "task")
"""With a default, a parameter of such a name is a setting of the user's own."""


class LearnerTraits(TypedDict, total=False):
    """`params` are more keywords for `fit`. The others are as on `Learner`."""

    params: dict[str, Any]
    reads: Literal["tabular", "sequence"]
    output: Literal["mean", "suitability"]
    kinds: tuple[str, ...]
    losses: tuple[str, ...]
    roles: tuple[str, ...]
    needs: Sequence[str]
    releases_gil: bool
    cache_version: str | int | None
    data: object
    seed: int | None


@attrs.frozen(eq=False)
class FunctionModel:
    fitted: Any
    function: PredictFunction

    def predict(self, x: TimesiftMatrix) -> Any:
        return self.function(self.fitted, x)


def _as_packages(needs: Sequence[str]) -> tuple[str, ...]:
    return (needs,) if isinstance(needs, str) else tuple(needs)


@attrs.frozen(kw_only=True)
class FunctionLearner(BaseLearner):
    """What `ts.learner` makes."""

    name: str = attrs.field(repr=False)
    fit_function: FitFunction = attrs.field(repr=False)
    predict_function: PredictFunction = attrs.field(repr=False)
    params: dict[str, Any] = attrs.Factory(dict)
    multi: Literal["separate", "joint"] = attrs.field(default="joint", repr=False)
    reads: Literal["tabular", "sequence"] = attrs.field(default="tabular", repr=False)
    output: Literal["mean", "suitability"] = attrs.field(default="mean", repr=False)
    losses: tuple[str, ...] = attrs.field(default=BaseLearner.losses, repr=False)
    kinds: tuple[str, ...] = attrs.field(default=BaseLearner.kinds, repr=False)
    roles: tuple[str, ...] = attrs.field(default=(), repr=False)
    needs: tuple[str, ...] = attrs.field(default=(), converter=_as_packages, repr=False)
    releases_gil: bool = attrs.field(default=False, repr=False)
    cache_version: str | int | None = attrs.field(default=None, repr=False)
    declared: tuple[str, ...] = attrs.field(init=False, repr=False)
    weighted: bool = attrs.field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        declared = _declared(self.name, self.fit_function, self.params)
        object.__setattr__(self, "declared", declared)
        object.__setattr__(self, "weighted", "weights" in declared)

    def fit(self, task: Training) -> FunctionModel:
        units = len(task.y)
        offered = attrs.asdict(task, recurse=False)
        offered.update(group=task.groups, weights=task.weights.reshape(units, -1))
        offered.update(splits=task.splits, task=task)
        supplied = {name: offered[name] for name in self.declared}
        fitted = self.fit_function(task.x, task.y.reshape(units, -1), **supplied, **self.params)
        return FunctionModel(fitted, self.predict_function)

    def __call__(self, **settings: object) -> Self:
        """A copy whose `fit` gets these keywords too."""
        common = {name: settings.pop(name) for name in ("data", "seed") if name in settings}
        return copy_with(self, params={**self.params, **settings}, **common)

    def dump(self, model: FunctionModel) -> dict[str, Any]:
        return {"fitted": model.fitted}

    def load(self, state: dict[str, Any]) -> FunctionModel:
        return FunctionModel(state["fitted"], self.predict_function)


def _declared(name: str, fit: FitFunction, params: Mapping[str, object]) -> tuple[str, ...]:
    """The parameters of `fit` that the engine supplies. All others must have a value."""
    parameters = list(signature_of(fit).parameters.values())
    kinds = {each.kind for each in parameters}
    if len(parameters) < 2 and inspect.Parameter.VAR_POSITIONAL not in kinds:
        raise PluginError(f"The fit of learner {name!r} must take x and y first.")
    named = {
        each.name: each
        for each in parameters[2:]
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    offered = (*_SUPPLIED, *_SUPPLIED_WITHOUT_DEFAULT, *params)
    for key, each in named.items():
        if each.default is each.empty and key not in offered:
            raise PluginError(
                f"The fit of learner {name!r} declares {key!r}, which nothing supplies. "
                f"{suggest(key, offered)} Or give it a default."
            )
    for key in params:
        if key not in named and inspect.Parameter.VAR_KEYWORD not in kinds:
            raise PluginError(
                f"The fit of learner {name!r} takes no {key!r}. {suggest(key, named)}"
            )
    wanted = (key for key, each in named.items() if key in _SUPPLIED or each.default is each.empty)
    return tuple(key for key in wanted if key not in params)


def learner(
    name: str,
    fit: FitFunction,
    predict: PredictFunction,
    multi: Literal["separate", "joint"] = "joint",
    **traits: Unpack[LearnerTraits],
) -> FunctionLearner:
    """Make a learner of `fit(x, y, ...)` and `predict(model, x)`.

    Args:
        fit: Gets a `TimesiftMatrix` and a [unit, variable] array, and any of `head`, `control`,
            `weights`, `groups`, `seed` and `variables` that it declares; and `splits` and the
            whole `task`, if it declares them without a default.
        multi: With "separate", `fit` gets one variable at a time, as one column.
        traits: `params` (more keywords for `fit`), and `reads`, `output`, `kinds`, `losses`,
            `roles`, `needs`, `releases_gil`, `cache_version`, `data` and `seed` as on `Learner`.

    Returns:
        A learner that goes wherever a registered one does.

    Examples:
        >>> level = ts.learner("level", lambda x, y: y.mean(), lambda m, x: np.full(x.shape[0], m))
        >>> x = ts.TimesiftMatrix.from_array(np.eye(4))
        >>> ts.fit_learner(level, x, [0, 0, 0, 1]).predict(x)[0].tolist()
        [0.25]
    """
    made = FunctionLearner(
        name=name, fit_function=fit, predict_function=predict, multi=multi, **traits
    )
    validated(LEARNER, made)
    return made
