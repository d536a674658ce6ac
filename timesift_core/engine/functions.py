"""Learners made of two plain functions."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import attrs

from timesift_core.contracts.learner import BaseLearner, Training
from timesift_core.data.arrays import Array
from timesift_core.data.errors import PluginError, suggest
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.registry.validation import LEARNER, validated

SUPPLIED = ("head", "control", "weights", "group", "groups", "seed", "variables")


@attrs.frozen(eq=False)
class FunctionModel:
    fitted: Any
    function: Callable[[Any, TimesiftMatrix], Any]

    def predict(self, x: TimesiftMatrix) -> Any:
        return self.function(self.fitted, x)


@attrs.frozen(kw_only=True)
class FunctionLearner(BaseLearner):
    name: str = attrs.field(repr=False)
    fit_function: Callable[..., Any] = attrs.field(repr=False)
    predict_function: Callable[[Any, TimesiftMatrix], Any] = attrs.field(repr=False)
    params: dict[str, Any] = attrs.Factory(dict)
    multi: Any = attrs.field(default="joint", repr=False)
    reads: Any = attrs.field(default="tabular", repr=False)
    output: Any = attrs.field(default="mean", repr=False)
    losses: Any = attrs.field(default=BaseLearner.losses, repr=False)
    needs: tuple[str, ...] = attrs.field(default=(), converter=tuple, repr=False)
    releases_gil: bool = attrs.field(default=False, repr=False)
    declared: tuple[str, ...] = attrs.field(init=False, repr=False)
    weighted: bool = attrs.field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        declared = _declared(self.name, self.fit_function, self.params)
        object.__setattr__(self, "declared", declared)
        object.__setattr__(self, "weighted", "weights" in declared)

    def fit(self, task: Training) -> FunctionModel:
        def table(values: Array) -> Array:
            return values.reshape(len(values), -1)

        offered = {**attrs.asdict(task, recurse=False), "group": task.groups}
        offered["weights"] = table(task.weights)
        supplied = {name: offered[name] for name in self.declared}
        fitted = self.fit_function(task.x, table(task.y), **supplied, **self.params)
        return FunctionModel(fitted, self.predict_function)

    def __call__(self, **settings: Any) -> Self:
        """A copy whose `fit` gets these keywords too."""
        common = {name: settings.pop(name) for name in ("data", "seed") if name in settings}
        return attrs.evolve(self, params={**self.params, **settings}, **common)

    def dump(self, model: FunctionModel) -> dict[str, Any]:
        return {"fitted": model.fitted}

    def load(self, state: dict[str, Any]) -> FunctionModel:
        return FunctionModel(state["fitted"], self.predict_function)


def _declared(name: str, fit: Callable[..., Any], params: dict[str, Any]) -> tuple[str, ...]:
    """The parameters of `fit` that the engine supplies. All others must have a value."""
    parameters = list(inspect.signature(fit).parameters.values())
    if len(parameters) < 2 and not any(each.kind == each.VAR_POSITIONAL for each in parameters):
        raise PluginError(f"The fit of learner {name!r} must take x and y first.")
    named = [
        each for each in parameters[2:] if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    for each in named:
        if each.default is each.empty and each.name not in (*SUPPLIED, *params):
            raise PluginError(
                f"The fit of learner {name!r} declares {each.name!r}, which nothing supplies. "
                f"{suggest(each.name, (*SUPPLIED, *params))} Or give it a default."
            )
    taken = [each.name for each in named]
    if all(each.kind != each.VAR_KEYWORD for each in parameters):
        for key in params.keys() - set(taken):
            raise PluginError(
                f"The fit of learner {name!r} takes no {key!r}. {suggest(key, taken)}"
            )
    return tuple(each for each in taken if each in SUPPLIED and each not in params)


def learner(
    name: str,
    fit: Callable[..., Any],
    predict: Callable[[Any, TimesiftMatrix], Any],
    multi: str = "joint",
    **traits: Any,
) -> FunctionLearner:
    """A learner from `fit(x, y, ...)` and `predict(model, x)`.

    `x` is a `TimesiftMatrix` and `y` a [unit, variable] array, of one column when `multi` is
    "separate". `fit` is also handed any of `head`, `control`, `weights`, `groups`, `seed` and
    `variables` that it declares.

    Args:
        traits: `params` (more keywords for `fit`), and `reads`, `output`, `losses`, `needs`,
            `releases_gil`, `data` and `seed` as on `Learner`.
    """
    made = FunctionLearner(
        name=name, fit_function=fit, predict_function=predict, multi=multi, **traits
    )
    validated(LEARNER, made)
    return made
