"""Checks of a learner."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import attrs
import numpy as np

from timesift_core.contracts.learner import Learner, can_fit
from timesift_core.contracts.sample import Sample
from timesift_core.data.arrays import Array, correlation
from timesift_core.data.roles import OFFSET
from timesift_core.engine.parts import fit_part
from timesift_core.testing import fit_checks
from timesift_core.testing.failures import SampleCheck, blamed, close, require
from timesift_core.testing.planting import Data, heads_for, plantable
from timesift_core.testing.tasks import data_for, fitted_heads, trial_for

_MEND = "Mend that, or narrow `kinds` and `losses`."


def checks(learner: Learner, sample: Sample) -> Iterator[SampleCheck]:
    yield from (check_shape_and_range, check_losses, check_weights)
    yield from fit_checks.checks(learner)
    if learner.multi == "joint" and learner.masks_missing:
        yield check_missing_responses
    if any(head.kind == "class" and can_fit(learner, head) for head in heads_for(sample)):
        yield check_absent_class
    if OFFSET in learner.roles:
        yield check_offset
    if learner.releases_gil:
        yield check_threads


def _each_kind(learner: Learner, sample: Sample) -> Iterator[tuple[Data, Data]]:
    for head in fitted_heads(learner, sample):
        yield data_for(learner, sample, head).halves()


def _through_the_engine(learner: Learner, train: Data) -> Callable[[Data], Array]:
    """Fit, and give what predicts new units under the engine's own checks."""
    task = train.task(learner.roles)
    what = f"it fails on a {task.head.kind} response with the {task.head.loss} loss"
    with blamed(learner, what, _MEND):
        part = fit_part(learner, task, np.arange(task.y.shape[1]))

    def predict(new: Data) -> Array:
        with blamed(learner, what, _MEND):
            return part.predict(learner, new.shown(learner.roles), task.head, task.variables)

    return predict


def _on_scale(learner: Learner, train: Data, p: Array) -> bool:
    if learner.output != "mean" or not plantable(train.head):
        return True
    return bool(abs(p.mean() - np.nanmean(train.y)) < 0.75 * np.nanstd(train.y))


def check_shape_and_range(learner: Learner, sample: Sample) -> None:
    for train, new in _each_kind(learner, sample):
        _through_the_engine(learner, train)(new)


def check_losses(learner: Learner, sample: Sample) -> None:
    for train, new in _each_kind(learner, sample):
        p = _through_the_engine(learner, train)(new)
        backwards = new.good is not None and correlation(p[:, 0], new.good[:, 0]) < -0.3
        require(
            _on_scale(learner, train, p) and not backwards,
            learner,
            f"it declares the kind {train.head.kind!r} and the {train.head.loss} loss, but its "
            f"predictions (mean {p.mean():.3g}) do not follow such a response (mean "
            f"{np.nanmean(train.y):.3g}). Read task.head and predict on the response's own scale, "
            "or narrow `kinds` and `losses`.",
        )


def check_weights(learner: Learner, sample: Sample) -> None:
    trial = trial_for(learner, sample)
    y = trial.task.y
    first = y.reshape(len(y), -1)[:, 0]
    even = (~np.isnan(y)).astype(float)
    cases = np.where(first > np.nanmean(first), 6.0, 1.0)
    # A user's weights reach a learner both ways.
    roles = {**trial.task.roles, "weights": cases} if learner.weighted else trial.task.roles
    unmoved = close(trial.run(weights=even), trial.run(weights=(even.T * cases).T, roles=roles))
    if learner.weighted:
        advice = "it declares weighted = True but ignores task.weights. Use them, or declare False."
    else:
        advice = "it uses task.weights. Declare weighted = True, so that their shift is undone."
    require(unmoved != learner.weighted, learner, advice)


def check_missing_responses(learner: Learner, sample: Sample) -> None:
    trial = trial_for(learner, sample)
    if trial.task.head.kind == "class":  # a unit has all of its classes or none
        return
    trial.task.y[::4, 0] = np.nan
    trial.task.weights[::4, 0] = 0
    advice = "a missing response spoils its predictions. Mask NaN, or set masks_missing = False."
    require(np.isfinite(trial.run()).all(), learner, advice)


def check_absent_class(learner: Learner, sample: Sample) -> None:
    for train, new in _each_kind(learner, sample):
        if train.head.kind == "class":
            _through_the_engine(learner, train.take(np.flatnonzero(train.y[:, 0] == 0)))(new)


def _with_offset(data: Data, offset: float) -> Data:
    return attrs.evolve(data, roles={**data.roles, OFFSET: np.full(len(data.y), offset)})


def check_offset(learner: Learner, sample: Sample) -> None:
    """An offset that all units share is only another intercept."""
    for train, new in _each_kind(learner, sample):
        if train.head.kind == "class":
            continue
        offset = 3 * float(np.nanstd(train.y) if train.head.activation == "identity" else 1)
        predict = _through_the_engine(learner, _with_offset(train, offset))
        p = predict(_with_offset(new, offset))
        require(
            predict(_with_offset(new, 1.5 * offset)).mean() > p.mean(),
            learner,
            f"a larger offset does not raise its {train.head.kind} predictions. Add "
            "x.roles['offset'] on the scale of the link in `predict`.",
        )
        require(
            _on_scale(learner, train, p),
            learner,
            f"an offset moves the level of its {train.head.kind} predictions away from the "
            "response. Allow for task.x.roles['offset'] in `fit` too.",
        )


def check_threads(learner: Learner, sample: Sample) -> None:
    trial = trial_for(learner, sample)
    tasks = [{}, {"seed": 8, "y": trial.task.y[::-1], "weights": trial.task.weights[::-1]}]
    start = Barrier(len(tasks))

    def at_once(changes: dict[str, object]) -> Array:
        start.wait()
        return trial.run(**changes)

    alone = [trial.run(**changes) for changes in tasks]
    advice = "Keep no state on the learner or in a global generator, or set releases_gil = False."
    with blamed(learner, "two fits at once fail", advice), ThreadPoolExecutor(len(tasks)) as pool:
        together = list(pool.map(at_once, tasks))
    require(close(alone, together), learner, f"two fits at once disturb each other. {advice}")
