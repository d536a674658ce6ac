"""The unit of work that is sent to a thread or a process."""

import sys
import time
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, NamedTuple

import attrs
import numpy as np
lazy from threadpoolctl import ThreadpoolController

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner, TrainControl, Training
from timesift_core.contracts.metric import Metric
from timesift_core.data.arm_key import ArmKey
from timesift_core.data.arrays import Array
from timesift_core.data.errors import FitError, listed
from timesift_core.data.folds import Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import observed_together
from timesift_core.data.roles import Roles, take_roles
from timesift_core.engine.parts import Part, case_weights, fit_part, fits_apart


@attrs.frozen(eq=False, kw_only=True)
class Job:
    """One call of a learner's `fit`. It holds the responses of its training units alone.

    Attributes:
        train: The positions of the units to fit on, and `predict` of those to predict.
        columns: The positions of its `variables` among all responses.
        outer: The training units' part of the outer folds, for `Training.splits`.
        outcomes: The training units' case weights, and the head's further columns.
        shown: Every unit's roles that go with the matrix.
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
    groupings: Roles
    outer: Folds | None
    outcomes: Roles
    shown: Roles
    columns: Array
    variables: tuple[str, ...]
    predict: Array
    keep: bool
    place: str

    def task(self, x: TimesiftMatrix) -> Training:
        """What the fit sees, from the matrix of all units with its `shown` roles."""
        return Training(
            x=x.take(self.train),
            y=self.y,
            weights=case_weights(self.y, self.head, self.outcomes),
            head=self.head,
            control=self.control,
            groups=self.groups,
            seed=self.seed,
            variables=self.variables,
            metric=self.metric,
            roles={**take_roles(self.shown, self.train), **self.outcomes},
            outer=self.outer,
            groupings=self.groupings,
            final=len(self.predict) == 0,
        )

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
    seconds: float


def run_job(x: TimesiftMatrix, job: Job) -> Outcome:
    """Predictions for the job's other units, and the model if it is to be kept."""
    began = time.perf_counter()
    if job.shown or x.roles:
        x = attrs.evolve(x, roles=job.shown)
    try:
        part = fit_part(job.learner, job.task(x), job.columns)
        seconds = time.perf_counter() - began
        predicted = np.empty((0, len(job.columns)))
        if len(job.predict):
            predicted = part.predict(job.learner, x.take(job.predict), job.head, job.variables)
    except (Exception, SystemExit) as error:
        raise job.failure(f"{type(error).__name__}: {error}") from error
    return Outcome(predicted, part if job.keep else None, seconds)


def divide(learner: Learner, head: Head, y: Array) -> list[tuple[Array, Array]]:
    """(rows, columns) of the training responses for each call of `fit`."""
    observed = ~np.isnan(y)
    if fits_apart(learner, head):
        return [(np.flatnonzero(flags), np.array([at])) for at, flags in enumerate(observed.T)]
    if learner.masks_missing:
        return [(np.flatnonzero(observed.any(axis=1)), np.arange(y.shape[1]))]
    return observed_together(y)


def seed_for(learner: Learner, head: Head, seed: int, variable: str) -> int:
    """A seed that follows the response's name, so that column order changes nothing."""
    offset = 0
    if fits_apart(learner, head):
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
    return ThreadpoolController()
