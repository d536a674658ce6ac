"""The unit of work that is sent to a thread or a process."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner, TrainControl, Training
from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array
from timesift_core.data.errors import FitError, listed
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import observed_together
from timesift_core.engine.fitting import Part, case_weights, fit_part


@attrs.frozen(eq=False)
class Job:
    """One call of a learner's `fit`. It holds the responses of its training units alone."""

    learner: Learner
    head: Head
    control: TrainControl
    metric: Metric
    seed: int
    train: Array
    y: Array
    groups: Array | None
    columns: Array
    variables: tuple[str, ...]
    predict: Array
    keep: bool
    place: str


Outcome = tuple[Array, Part | None]


def run_job(x: TimesiftMatrix, job: Job) -> Outcome:
    """Predictions for the job's other units, and the model if it is to be kept."""
    try:
        weights = case_weights(job.y, job.head)
        task = Training(
            x.take(job.train),
            job.y,
            weights,
            job.head,
            job.control,
            job.groups,
            job.seed,
            job.variables,
            job.metric,
        )
        part = fit_part(job.learner, task, job.columns)
        predicted = np.empty((0, len(job.columns)))
        if len(job.predict):
            predicted = part.predict(x.take(job.predict), job.head, job.variables)
    except Exception as error:
        raise FitError(
            f"{job.place}, response {listed(job.variables, 3)}: {type(error).__name__}: {error}"
        ) from error
    return predicted, part if job.keep else None


def divide(learner: Learner, y: Array) -> list[tuple[Array, Array]]:
    """(rows, columns) of the training responses for each call of `fit`."""
    observed = ~np.isnan(y)
    if learner.multi == "separate":
        return [(np.flatnonzero(flags), np.array([at])) for at, flags in enumerate(observed.T)]
    if learner.masks_missing:
        return [(np.flatnonzero(observed.any(axis=1)), np.arange(y.shape[1]))]
    return observed_together(y)


def seed_for(learner: Learner, seed: int, variable: str) -> int:
    """A seed that follows the response's name, so that column order changes nothing."""
    offset = 0
    for byte in variable.encode() if learner.multi == "separate" else b"":
        offset = (31 * offset + byte) % 104729
    return (seed if learner.seed is None else learner.seed) + offset


def one_thread() -> AbstractContextManager[Any]:
    """Holds BLAS and OpenMP to one thread, as the engine gives each fit one core."""
    limiter: AbstractContextManager[Any] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limiter


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Scanning for BLAS and OpenMP libraries is slow, so it is redone only after new imports."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
