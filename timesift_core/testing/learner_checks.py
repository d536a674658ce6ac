"""Checks of a learner."""

import copy
from collections.abc import Iterator

import attrs
import numpy as np

from timesift_core.contracts.learner import Learner, TrainControl, Training
from timesift_core.data.arrays import Array, correlation
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.parts import case_weights, fit_part
from timesift_core.registry.resolving import as_metric
from timesift_core.storage.archive import round_trip
from timesift_core.testing.failures import Check, ConformanceError, require
from timesift_core.testing.samples import head_for, planted


def checks(learner: Learner) -> Iterator[Check]:
    yield from (check_shape_and_range, check_same_seed, check_rows_independent)
    yield from (check_inputs_unchanged, check_weights, check_losses, check_worker_process)
    if learner.multi == "joint" and learner.masks_missing:
        yield check_missing_responses
    if learner.model is not None or type(learner).dump is not Learner.dump:
        yield check_storage


def _task(
    learner: Learner, loss: str | None = None, raw: bool = True
) -> tuple[Training, TimesiftMatrix]:
    """A task, as the learner gets it if `raw` and else as the engine does, and units to predict."""
    head = head_for(loss or learner.losses[0])
    x, y, _ = planted(head.loss)
    y = y[:, :1] if learner.multi == "separate" else y
    own = (slice(None), 0) if raw and learner.multi == "separate" else ()
    task = Training(
        x=x,
        y=y[own],
        weights=case_weights(y, head)[own],
        head=head,
        control=TrainControl(epochs=12, batch_size=32, device="cpu"),
        groups=None,
        seed=7,
        variables=("a", "b")[: y.shape[1]],
        metric=as_metric(None, head),
    )
    return task, planted(head.loss, 40, seed=1).x


def _fit_and_predict(learner: Learner, task: Training, x: TimesiftMatrix) -> Array:
    return np.asarray(learner.fit(copy.deepcopy(task)).predict(copy.deepcopy(x)), float)


def _through_the_engine(learner: Learner, task: Training, x: TimesiftMatrix) -> Array:
    try:
        part = fit_part(learner, task, np.arange(task.y.shape[1]))
        return part.predict(learner, x, task.head, task.variables)
    except Exception as error:
        raise ConformanceError(
            f"{learner.name}: with the {task.head.loss} loss, {error}. Mend that, or remove the "
            "loss from `losses`."
        ) from error


def _close(a: Array, b: Array) -> bool:
    return np.allclose(a, b, rtol=1e-4, atol=1e-5)


def check_shape_and_range(learner: Learner) -> None:
    for loss in learner.losses:
        task, x = _task(learner, loss, raw=False)
        _through_the_engine(learner, task, x)


def check_same_seed(learner: Learner) -> None:
    task, x = _task(learner)
    same = np.array_equal(_fit_and_predict(learner, task, x), _fit_and_predict(learner, task, x))
    require(same, learner, "two fits with one seed differ. Draw all randomness from task.seed.")


def check_rows_independent(learner: Learner) -> None:
    task, x = _task(learner)
    model = learner.fit(task)
    together = np.asarray(model.predict(x))
    for rows in (np.array([31, 4, 17]), np.array([9])):
        require(
            _close(np.ravel(model.predict(x.take(rows))), together[rows].ravel()),
            learner,
            "a unit's prediction depends on the units predicted with it. Take means, ranks and "
            "scales from the training units, and keep them in the model.",
        )


def check_inputs_unchanged(learner: Learner) -> None:
    task, x = _task(learner)
    same_task, same_x = _task(learner)
    learner.fit(task).predict(x)
    pairs = {
        "task.x.values": (task.x.values, same_task.x.values),
        "task.y": (task.y, same_task.y),
        "task.weights": (task.weights, same_task.weights),
        "the matrix given to predict": (x.values, same_x.values),
    }
    for name, pair in pairs.items():
        require(np.array_equal(*pair), learner, f"{name} was changed in place. Work on a copy.")


def check_weights(learner: Learner) -> None:
    task, x = _task(learner)
    heavy = np.where(task.y > task.y.mean(), 6.0, 1.0)
    plain = _fit_and_predict(learner, attrs.evolve(task, weights=np.ones(heavy.shape)), x)
    tilted = _fit_and_predict(learner, attrs.evolve(task, weights=heavy), x)
    if learner.weighted:
        advice = "it declares weighted = True but ignores task.weights. Use them, or declare False."
        require(not _close(plain, tilted), learner, advice)
    else:
        advice = "it uses task.weights. Declare weighted = True, so that their shift is undone."
        require(_close(plain, tilted), learner, advice)


def check_losses(learner: Learner) -> None:
    for loss in learner.losses:
        task, x = _task(learner, loss, raw=False)
        p = _through_the_engine(learner, task, x)
        truth = planted(loss, 40, seed=1).mean
        on_scale = abs(p.mean() - task.y.mean()) < 0.75 * task.y.std() or learner.output != "mean"
        require(
            on_scale and not correlation(p[:, 0], truth[:, 0]) < -0.3,
            learner,
            f"it declares the {loss} loss, but its predictions (mean {p.mean():.3g}) do not follow "
            f"such a response (mean {task.y.mean():.3g}). Read task.head.loss and predict on the "
            "response's own scale, or remove the loss from `losses`.",
        )


def check_missing_responses(learner: Learner) -> None:
    task, x = _task(learner)
    task.y[::4, 0] = np.nan
    task.weights[::4, 0] = 0
    advice = "a missing response spoils its predictions. Mask NaN, or set masks_missing = False."
    require(np.isfinite(_fit_and_predict(learner, task, x)).all(), learner, advice)


def check_storage(learner: Learner) -> None:
    task, x = _task(learner)
    model = learner.fit(task)
    try:
        loaded = learner.load(round_trip(learner.dump(model)))
    except Exception as error:
        raise ConformanceError(
            f"{learner.name}: its model cannot be saved and loaded ({error}). Have `dump` return "
            "only arrays, numbers, text, bytes, lists and dicts."
        ) from error
    advice = "a saved model predicts differently once loaded. `dump` must keep all that it reads."
    require(np.array_equal(loaded.predict(x), model.predict(x)), learner, advice)


def check_worker_process(learner: Learner) -> None:
    import joblib

    task, x = _task(learner)
    try:
        (model,) = joblib.Parallel(2, backend="loky")([joblib.delayed(learner.fit)(task)])
    except Exception as error:
        raise ConformanceError(
            f"{learner.name}: it or its model cannot travel to a worker process ({error}). Keep "
            "locks, open files and connections out of both."
        ) from error
    advice = "it fits differently in a worker process. Depend on no global or per-process state."
    require(
        _close(np.asarray(model.predict(x)), _fit_and_predict(learner, task, x)), learner, advice
    )
