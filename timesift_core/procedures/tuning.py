"""A learner that picks its own settings, inside the units that it is trained on."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.learner import BaseLearner, Learner, OutOfBag, Training
from timesift_core.contracts.metric import Metric, MetricLike, best_of, require_direction
from timesift_core.contracts.settings import setting
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.splits import inner_maps
from timesift_core.engine.arms import Arm
from timesift_core.engine.design import Design
from timesift_core.engine.pipelines import MIRRORED
from timesift_core.engine.runner import Engine
from timesift_core.procedures.ladder import climb
from timesift_core.registry.resolving import as_learner, as_metric, with_settings


@attrs.frozen(eq=False)
class TunedModel:
    """The model under the best `settings`, and the inner level of every point of the grid."""

    model: Any
    chosen: int
    settings: dict[str, Any]
    levels: Array

    @property
    def held_out(self) -> Array | None:
        return self.model.held_out if isinstance(self.model, OutOfBag) else None

    def predict(self, x: TimesiftMatrix) -> Array:
        return np.asarray(self.model.predict(x))


def _as_grid(grid: Mapping[str, Iterable[object]]) -> dict[str, list[Any]]:
    lists = {}
    if isinstance(grid, Mapping) and all(map(np.iterable, grid.values())):
        lists = {name: list(map(_plain, values)) for name, values in grid.items()}
    if not lists or not all(lists.values()):
        raise TimesiftError("The grid maps each setting to a list, such as {'alpha': [0.1, 1]}.")
    return lists


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def _optional_metric(given: MetricLike | None) -> Metric | None:
    return None if given is None else as_metric(given)


@attrs.frozen(eq=False, slots=False)
class tune(BaseLearner):
    """`learner`, under whichever point of `grid` cross-validates best on its training units.

    A learner that fits one response at a time is tuned for each response apart.

    Args:
        grid: Each setting's values. Every combination is tried. A pipeline's go by names such
            as `pca__n_components`.
        metric: The head's default unless named.

    Examples:
        >>> x = ts.TimesiftMatrix.from_array(np.arange(60.0)[:, None])
        >>> tuned = ts.tune("tree", {"min_leaf": [40, 5]}, n_inner=3)
        >>> ts.fit_learner(tuned, x, np.arange(60) >= 30).model["v01"].settings
        {'min_leaf': 5}
    """

    learner: Learner = attrs.field(converter=as_learner)
    grid: dict[str, list[Any]] = attrs.field(converter=_as_grid)
    metric: Metric | None = attrs.field(default=None, converter=_optional_metric)
    n_inner: int = setting(5, 2)

    name = "tune"

    def __attrs_post_init__(self) -> None:
        vars(self).update({trait: getattr(self.learner, trait) for trait in MIRRORED})
        vars(self).update(name=f"tuned_{self.learner.name}", data=self.data or self.learner.data)
        for point in self._points():
            with_settings(self.learner, point)
        if self.metric:
            require_direction(self.metric)

    def _points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.grid, values)) for values in itertools.product(*self.grid.values())]

    def objection(self, x: TimesiftMatrix) -> str | None:
        return self.learner.objection(x)

    def fit(self, task: Training) -> TunedModel:
        x = task.x
        points = self._points()
        metric = self.metric or task.metric
        y = task.response
        arms = [
            Arm(x.grain, f"{point} #{number}", with_settings(self.learner, point), x)
            for number, point in enumerate(points, 1)
        ]
        design = Design(y, tuple(inner_maps(y, task.folds, self.n_inner, task.seed)), task.head)
        engine = Engine(y, task.head, task.control, task.seed, n_jobs=1, metric=task.metric)
        levels = np.array(list(climb(engine, design, arms, metric).levels.values()))
        chosen = best_of(metric, levels)
        return TunedModel(arms[chosen].learner.fit(task), chosen, points[chosen], levels)

    def dump(self, model: TunedModel) -> dict[str, Any]:
        state = with_settings(self.learner, model.settings).dump(model.model)
        return {"model": state, "chosen": model.chosen, "levels": model.levels}

    def load(self, state: dict[str, Any]) -> TunedModel:
        point = self._points()[state["chosen"]]
        model = with_settings(self.learner, point).load(state["model"])
        return TunedModel(model, state["chosen"], point, state["levels"])
