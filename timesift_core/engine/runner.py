"""The engine: procedures state the fits they need, and each distinct fit runs once."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import TrainControl
from timesift_core.contracts.metric import Metric
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, check_number
from timesift_core.data.response import Response
from timesift_core.engine.arms import Arm
from timesift_core.engine.cache import Cache
from timesift_core.engine.fitting import Fit, Part
from timesift_core.engine.jobs import Job, Outcome, Work, divide, seed_for
from timesift_core.engine.progress import Progress
from timesift_core.engine.workers import Workers
from timesift_core.registry.resolving import as_metric
from timesift_core.storage.atomic import PathLike

_Key = tuple[Arm, bytes]


@attrs.frozen(eq=False)
class Request:
    """Fit `arm` on the units at `train`, and predict all others.

    Attributes:
        place: Which fold this is, for error messages.
        groups: Every unit's group, which the learner's own splits keep whole.
        keep: Whether the model is wanted too.
    """

    arm: Arm
    train: Array
    place: str
    groups: Array | None = None
    keep: bool = False

    @property
    def key(self) -> _Key:
        return self.arm, self.train.tobytes()


def on_all_units(arm: Arm, groups: Array | None) -> Request:
    """The request for an arm's final model."""
    return Request(arm, np.arange(len(arm.x.units)), "on all units", groups, keep=True)


class _Pending(NamedTuple):
    key: _Key
    work: Work
    entry: Path | None


class Engine:
    """Runs and remembers the fits of one procedure.

    Args:
        metric: What a learner compares models of its own by; the head's default unless given.
    """

    def __init__(
        self,
        y: Response,
        head: Head,
        control: TrainControl | None = None,
        seed: int = 1,
        *,
        n_jobs: int | None = None,
        cache: PathLike | None = None,
        verbose: bool = False,
        metric: Metric | None = None,
    ) -> None:
        check_number("seed", seed, 0, whole=True)
        if n_jobs not in (None, -1):
            check_number("n_jobs", n_jobs, 1, whole=True)
        if not isinstance(control, TrainControl | None):
            raise TimesiftError(f"control must come from ts.train_control(...), not {control!r}.")
        self.y = y
        self.head = head
        self.control = control or TrainControl()
        self.seed = seed
        self.metric = metric or as_metric(None, head)
        self._cache = Cache(cache) if cache else None
        self._progress = Progress(verbose)
        self._workers = Workers(n_jobs)
        self._predicted: dict[_Key, Array] = {}
        self._parts: dict[_Key, list[Part]] = {}

    def run(self, requests: Iterable[Request]) -> None:
        """Run, in parallel, those of the fits that have not run yet."""
        pending = [each for request in self._new(requests) for each in self._uncached(request)]
        if not pending:
            return
        with self._progress.adding(sum(each.work.cost for each in pending)) as advance:

            def done(at: int, outcome: Outcome) -> None:
                key, work, entry = pending[at]
                self._record(key, work.job, outcome)
                if self._cache and entry:
                    self._cache.put(entry, work.job, outcome)
                advance(work.cost)

            self._workers.execute([each.work for each in pending], done)

    def predicted(self, request: Request) -> Array:
        """[unit, variable] predictions, NaN for the training units."""
        self.run([request])
        return self._predicted[request.key]

    def fit(self, request: Request) -> Fit:
        """The request's model."""
        self.run([attrs.evolve(request, keep=True)])
        parts = sorted(self._parts[request.key], key=lambda part: part.columns[0])
        x = request.arm.x
        return Fit(
            learner=request.arm.learner,
            parts=tuple(parts),
            variables=self.y.variables,
            head=self.head,
            bins=x.bins,
            channels=x.channels,
            static_names=x.static_names,
        )

    def _new(self, requests: Iterable[Request]) -> Iterable[Request]:
        """Each fit that is not yet known, once. One that keeps its model serves the others."""
        wanted: dict[_Key, Request] = {}
        for request in requests:
            key = request.key
            known = self._parts if request.keep else self._predicted
            if key not in known and (request.keep or key not in wanted):
                wanted[key] = request
        return wanted.values()

    def _uncached(self, request: Request) -> Iterator[_Pending]:
        """The request's jobs, less those whose outcome is taken from the cache."""
        key = request.key
        self._predicted[key] = np.full(self.y.values.shape, np.nan)
        for job in self._jobs(request):
            entry = self._cache.path(request.arm.x, job) if self._cache else None
            if self._cache and entry and (outcome := self._cache.get(entry, job)):
                self._record(key, job, outcome)
            else:
                yield _Pending(key, Work(request.arm.x, job), entry)

    def _record(self, key: _Key, job: Job, outcome: Outcome) -> None:
        self._predicted[key][job.predict[:, None], job.columns] = outcome.predicted
        if outcome.part is not None:
            self._parts.setdefault(key, []).append(outcome.part)

    def _jobs(self, request: Request) -> Iterator[Job]:
        name = request.arm.name
        learner = request.arm.learner
        y = self.y.values[request.train]
        others = np.delete(np.arange(len(self.y.units)), request.train)
        for rows, columns in divide(learner, y):
            train = request.train if len(rows) == len(y) else request.train[rows]
            variables = tuple(self.y.variables[column] for column in columns)
            yield Job(
                arm=name,
                learner=learner,
                head=self.head,
                control=self.control,
                metric=self.metric,
                seed=seed_for(learner, self.seed, variables[0]),
                train=train,
                y=y[rows[:, None], columns],
                groups=None if request.groups is None else request.groups[train],
                columns=columns,
                variables=variables,
                predict=others,
                keep=request.keep,
                place=request.place,
            )
