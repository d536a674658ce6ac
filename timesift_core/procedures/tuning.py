"""A learner that picks its own settings, inside the units that it is trained on."""

import itertools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.learner import BaseLearner, Learner, Training
from timesift_core.contracts.metric import best_of, merit
from timesift_core.contracts.plugin import setting
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.engine.arms import Arm
from timesift_core.engine.dealing import redeal
from timesift_core.engine.runner import Engine
from timesift_core.engine.scoring import Design, level
from timesift_core.procedures.ladder import climb
from timesift_core.registry.lookup import as_learner, as_metric, with_settings

_MIRRORED = "needs reads multi losses weighted masks_missing output releases_gil".split()  # noqa: SIM905


@attrs.frozen(eq=False)
class TunedModel:
    """The model under the best `settings`, and the inner level of every point of the grid."""

    model: Any
    chosen: int
    settings: dict[str, Any]
    levels: Array

    @property
    def held_out(self) -> Array | None:
        return getattr(self.model, "held_out", None)

    def predict(self, x: TimesiftMatrix) -> Array:
        return np.asarray(self.model.predict(x))


def _as_grid(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    if (
        not isinstance(grid, Mapping)
        or not grid
        or not all(np.iterable(each) and list(each) for each in grid.values())
    ):
        raise TimesiftError("The grid maps each setting to a list, such as {'alpha': [0.1, 1]}.")
    return {
        name: [getattr(each, "item", lambda each=each: each)() for each in values]
        for name, values in grid.items()
    }


@attrs.frozen(eq=False, slots=False)
class tune(BaseLearner):
    """`learner`, under whichever point of `grid` cross-validates best on its training units.

    A learner that fits one response at a time is tuned for each response apart.

    Args:
        grid: Each setting's values. Every combination is tried.
        metric: The head's default unless named.
    """

    learner: Learner = attrs.field(converter=as_learner)
    grid: dict[str, list[Any]] = attrs.field(converter=_as_grid)
    metric: Any = attrs.field(default=None, converter=attrs.converters.optional(as_metric))
    n_inner: int = setting(5, 2)

    name = "tune"

    def __attrs_post_init__(self) -> None:
        vars(self).update({trait: getattr(self.learner, trait) for trait in _MIRRORED})
        vars(self).update(name=f"tuned_{self.learner.name}", data=self.data or self.learner.data)
        for point in self._points():
            with_settings(self.learner, point)
        if self.metric:
            merit(self.metric, 0)

    def _points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.grid, values)) for values in itertools.product(*self.grid.values())]

    def objection(self, x: TimesiftMatrix) -> str | None:
        return self.learner.objection(x)

    def fit(self, task: Training) -> TunedModel:
        x, points, metric = task.x, self._points(), self.metric or task.metric
        y = Response(task.y.reshape(len(task.y), -1), x.units, task.variables)
        arms = [Arm(x.grain, str(point), with_settings(self.learner, point), x) for point in points]
        folds = redeal(
            y, Folds(np.ones(len(task.y), int), x.units, task.groups), self.n_inner, task.seed
        )
        engine = Engine(y, task.head, task.control, task.seed, n_jobs=1, metric=task.metric)
        ladder = climb(engine, Design(y, (folds,), task.head), arms, metric, keep_fits=False)
        levels = np.array([level(ladder.scores[arm.name]) for arm in arms])
        chosen = best_of(metric, levels)
        return TunedModel(arms[chosen].learner.fit(task), chosen, points[chosen], levels)

    def dump(self, model: TunedModel) -> dict[str, Any]:
        state = with_settings(self.learner, model.settings).dump(model.model)
        return {"model": state, "chosen": model.chosen, "levels": model.levels}

    def load(self, state: dict[str, Any]) -> TunedModel:
        point = self._points()[state["chosen"]]
        model = with_settings(self.learner, point).load(state["model"])
        return TunedModel(model, state["chosen"], point, state["levels"])
