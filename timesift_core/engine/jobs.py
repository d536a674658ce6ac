"""The unit of work that is sent to a thread or a process."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, NamedTuple

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner, TrainControl, Training
from timesift_core.contracts.metric import Metric
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array
from timesift_core.data.errors import FitError, listed
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import observed_together
from timesift_core.engine.fitting import Part, case_weights, fit_part


@attrs.frozen(eq=False, kw_only=True)
class Job:
    """One call of a learner's `fit`. It holds the responses of its training units alone.

    Attributes:
        train: The positions of the units to fit on, and `predict` of those to predict.
        columns: The positions of its `variables` among all responses.
        keep: Whether the model is wanted too.
        place: Which fold this is, for error messages.
    """

    arm: ArmKey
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

    def failure(self, cause: str) -> FitError:
        responses = listed(self.variables, 3)
        return FitError(f"Arm {self.arm!r} failed {self.place}, response {responses}: {cause}")


class Work(NamedTuple):
    x: TimesiftMatrix
    job: Job

    @property
    def cost(self) -> float:
        """A rough size, for ordering and for the time left."""
        return float(len(self.job.train) * (10 + self.x.n_columns**0.5) + 1)


class Outcome(NamedTuple):
    predicted: Array
    part: Part | None


def run_job(x: TimesiftMatrix, job: Job) -> Outcome:
    """Predictions for the job's other units, and the model if it is to be kept."""
    try:
        task = Training(
            x=x.take(job.train),
            y=job.y,
            weights=case_weights(job.y, job.head),
            head=job.head,
            control=job.control,
            groups=job.groups,
            seed=job.seed,
            variables=job.variables,
            metric=job.metric,
        )
        part = fit_part(job.learner, task, job.columns)
        predicted = np.empty((0, len(job.columns)))
        if len(job.predict):
            predicted = part.predict(x.take(job.predict), job.head, job.variables)
    except (Exception, SystemExit) as error:
        raise job.failure(f"{type(error).__name__}: {error}") from error
    return Outcome(predicted, part if job.keep else None)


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
    if learner.multi == "separate":
        for byte in variable.encode():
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
