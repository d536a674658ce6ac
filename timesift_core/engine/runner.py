"""The engine: procedures state the fits they need, and each distinct fit runs once."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import TrainControl
from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, check_number
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.engine.arms import Arm, cross, named_matrices
from timesift_core.engine.cache import Cache
from timesift_core.engine.dealing import per_unit
from timesift_core.engine.fitting import Fit, Part
from timesift_core.engine.jobs import Job, Outcome, divide, seed_for
from timesift_core.engine.workers import Progress, Workers, cost
from timesift_core.registry.lookup import as_head, as_learner, as_metric, with_settings
from timesift_core.tables.columns import as_ids
from timesift_core.tables.responses import as_response


@attrs.frozen(eq=False)
class Request:
    """Fit `arm` on the units at `train`, and predict all others.

    Attributes:
        place: Which fold this is, for error messages.
        keep: Whether the model is wanted too.
    """

    arm: Arm
    train: Array
    place: str
    groups: Array | None = None
    keep: bool = False

    @property
    def key(self) -> tuple[Arm, bytes]:
        return self.arm, self.train.tobytes()


def as_control(given: Any) -> TrainControl:
    if not isinstance(given, TrainControl | None):
        raise TimesiftError(f"control must come from ts.train_control(...), not {given!r}.")
    return given or TrainControl()


@attrs.define(eq=False)
class Engine:
    """Runs and remembers the fits of one procedure."""

    y: Response
    head: Head
    control: TrainControl = attrs.field(default=None, converter=as_control)
    seed: int = 1
    n_jobs: int | None = None
    cache: Any = None
    verbose: bool = False
    metric: Metric = attrs.Factory(lambda self: as_metric(None, self.head), takes_self=True)
    _progress: Progress = attrs.field(init=False)
    _workers: Workers = attrs.field(init=False)
    _predicted: dict[tuple[Arm, bytes], Array] = attrs.field(init=False, factory=dict)
    _parts: dict[tuple[Arm, bytes], list[Part]] = attrs.field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        check_number("seed", self.seed, 0, whole=True)
        if self.n_jobs not in (None, -1):
            check_number("n_jobs", self.n_jobs, 1, whole=True)
        self._progress, self._workers = Progress(self.verbose), Workers(self.n_jobs)

    def run(self, requests: Iterable[Request]) -> None:
        """Run, in parallel, those of the fits that have not run yet."""
        wanted: dict[tuple[Arm, bytes], Request] = {}
        for request in requests:
            known = self._parts if request.keep else self._predicted
            if request.key not in known and (request.keep or request.key not in wanted):
                wanted[request.key] = request
        if not wanted:
            return
        store = Cache(self.cache) if self.cache else None
        work, pending = [], []
        for key, request in wanted.items():
            self._predicted[key] = np.full(self.y.values.shape, np.nan)
            for job in self._jobs(request):
                path = store and store.path(request.arm.x, job)
                if store and path and (outcome := store.get(path, job)):
                    self._record(key, job, outcome)
                else:
                    work.append((request.arm.x, job))
                    pending.append((key, path))

        with self._progress.adding(sum(map(cost, work))) as advance:

            def done(at: int, outcome: Outcome) -> None:
                (key, path), job = pending[at], work[at][1]
                self._record(key, job, outcome)
                if store and path:
                    store.put(path, job, outcome)
                advance(cost(work[at]))

            self._workers.execute(work, done)

    def _record(self, key: tuple[Arm, bytes], job: Job, outcome: Outcome) -> None:
        predicted, part = outcome
        self._predicted[key][job.predict[:, None], job.columns] = predicted
        if part is not None:
            self._parts.setdefault(key, []).append(part)

    def predicted(self, request: Request) -> Array:
        """[unit, variable] predictions, NaN for the training units."""
        self.run([request])
        return self._predicted[request.key]

    def fit(self, request: Request) -> Fit:
        self.run([attrs.evolve(request, keep=True)])
        parts = sorted(self._parts[request.key], key=lambda part: part.columns[0])
        x, variables = request.arm.x, self.y.variables
        return Fit(
            request.arm.learner,
            tuple(parts),
            variables,
            self.head,
            x.bins,
            x.channels,
            x.static_names,
        )

    def _jobs(self, request: Request) -> Iterable[Job]:
        learner, y = request.arm.learner, self.y.values[request.train]
        others = np.delete(np.arange(len(self.y.units)), request.train)
        for rows, columns in divide(learner, y):
            train = request.train if len(rows) == len(y) else request.train[rows]
            variables = tuple(self.y.variables[column] for column in columns)
            yield Job(
                learner,
                self.head,
                self.control,
                self.metric,
                seed_for(learner, self.seed, variables[0]),
                train,
                y[rows[:, None], columns],
                None if request.groups is None else request.groups[train],
                columns,
                variables,
                others,
                request.keep,
                f"Arm {request.arm.name!r} failed {request.place}",
            )


def on_all_units(arm: Arm, groups: Array | None) -> Request:
    return Request(arm, np.arange(len(arm.x.units)), "on all units", groups, keep=True)


def fit_learner(
    learner: Any,
    x: TimesiftMatrix,
    y: Any,
    response: Any = "presence_absence",
    control: TrainControl | None = None,
    group: Any = None,
    *,
    n_jobs: int | None = None,
    cache: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> Fit:
    """Fit one learner to one matrix.

    Args:
        group: A label per unit, by name or in the matrix's order. The learner's own splits keep
            each group whole.
        settings: Replace the learner's own, or go to the `fit` of a function learner.
    """
    learner, head = as_learner(learner), as_head(response)
    (arm, *others) = cross(
        named_matrices(x), {learner.name: with_settings(learner, settings)}, head
    )
    if others:
        raise TimesiftError("fit_learner takes one matrix. Pick a grain, as in x['week'].")
    checked = as_response(y, arm.x.units, head)
    groups = arm.x.sources if group is None else as_ids(per_unit(group, checked.units, "group"))
    return Engine(checked, head, control, 1, n_jobs, cache, verbose).fit(on_all_units(arm, groups))
