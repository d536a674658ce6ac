"""A head's loss and an offset, in LightGBM's terms."""

from typing import NamedTuple

import attrs
import numpy as np

import timesift_core as ts

_OBJECTIVES = {"cross_entropy": "binary", "squared_error": "regression", "poisson": "poisson"}
_SETTLE_EVERY = 20
"""Rounds between estimates of a dispersion, each of which costs as much as several trees."""
_NUDGE = 1e-4


class Problem(NamedTuple):
    """What LightGBM is given, and what `Boosted` needs to read its answer.

    Attributes:
        scoring: Replaces the objective in `parameters`, for a loss that LightGBM lacks.
    """

    parameters: dict[str, object]
    labels: ts.Array
    weights: ts.Array
    start: ts.Array | None = None
    scale: float = 1.0
    activation: str | None = None
    intercept: float = 0.0
    scoring: _Scoring | None = None


def problem_of(task: ts.Training) -> Problem:
    head = task.head
    if head.kind == "class":
        classes = {"objective": "multiclass", "num_class": task.y.shape[1]}
        return Problem(classes, task.y.argmax(axis=1), (task.weights * task.y).sum(axis=1))
    offset = task.x.roles.get("offset")
    if offset is None and head.loss in _OBJECTIVES:
        return _built_in(task, task.y)
    if offset is None:
        offset = np.zeros(len(task.y))
    # From a start of its own, LightGBM fits no intercept.
    intercept = ts.intercept_for(head.activation, task.y, task.weights, offset)
    start = offset + intercept
    if ts.CANONICAL.get(head.loss) != head.activation:
        own = {"objective": "regression", "max_delta_step": 3.0}
        problem = Problem(own, task.y, task.weights, start, scoring=_Scoring(task, head))
    elif head.activation == "identity":
        problem = _built_in(task, task.y - start)
    else:
        problem = _built_in(task, task.y)._replace(start=start)
    return problem._replace(activation=head.activation, intercept=intercept)


def _built_in(task: ts.Training, y: ts.Array) -> Problem:
    objective = _OBJECTIVES[task.head.loss]
    if objective == "binary" and task.head.kind != "binary":
        objective = "cross_entropy"  # "binary" reads every share above 0 as a presence
    # LightGBM holds labels in single precision, and its limits on gains are absolute.
    scale = (float(y.std()) or 1.0) if objective == "regression" else 1.0
    return Problem({"objective": objective}, y / scale, task.weights, scale=scale)


@attrs.define
class _Scoring:
    """Fisher scoring on the head's `cost`: each unit's slope and expected curvature."""

    task: ts.Training
    settled: ts.Head
    rounds: int = 0

    def __call__(self, eta: ts.Array, _: object) -> tuple[ts.Array, ts.Array]:
        task = self.task
        p = ts.activate(task.head.activation, eta)
        if self.rounds % _SETTLE_EVERY == 0:
            self.settled = task.head.settled(task.y, p, task.weights)
        self.rounds += 1
        nudged = ts.activate(task.head.activation, eta + _NUDGE)
        rise = task.weights * (nudged - p) / _NUDGE
        slope = self.settled.cost(task.y, p)[1]
        # The slope is linear in y and 0 at y = p, so its expected change is read there.
        curvature = self.settled.cost(p, nudged)[1] / _NUDGE
        return slope * rise, curvature * rise

    def __deepcopy__(self, _: object) -> _Scoring:
        # LightGBM copies its parameters, which would copy the matrix.
        return self
