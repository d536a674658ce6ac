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
from timesift_core.data.folds import Folds
from timesift_core.data.response import Response
from timesift_core.data.roles import WEIGHTS, only, take_roles
from timesift_core.engine.arms import Arm
from timesift_core.engine.cache import Cache
from timesift_core.engine.fitting import Fit
from timesift_core.engine.jobs import Job, Outcome, Work, divide, seed_for
from timesift_core.engine.parts import Part
from timesift_core.engine.pipelines import Step, stages_of
from timesift_core.engine.progress import Progress
from timesift_core.engine.roles import shown_to
from timesift_core.engine.transforming import Transformed, transformed_in_waves
from timesift_core.engine.workers import Workers
from timesift_core.registry.resolving import as_metric
from timesift_core.storage.atomic import PathLike

_Key = tuple[Arm, bytes]


@attrs.frozen(eq=False)
class Request:
    """Fit `arm` on the units at `train`, and predict all others.

    Attributes:
        place: Which fold this is, for error messages.
        folds: The outer map of all units, whose rules the learner's own splits keep.
        keep: Whether the model is wanted too.
    """

    arm: Arm
    train: Array
    place: str
    folds: Folds | None = None
    keep: bool = False

    @property
    def key(self) -> _Key:
        return self.arm, self.train.tobytes()


def on_all_units(arm: Arm, folds: Folds | None) -> Request:
    """The request for an arm's final model."""
    return Request(arm, np.arange(len(arm.x.units)), "on all units", folds, keep=True)


class _Pending(NamedTuple):
    key: _Key
    work: Work
    entry: Path | None


@attrs.define(eq=False)
class _Result:
    predicted: Array
    steps: tuple[Step, ...]
    seconds: float
    parts: list[Part] = attrs.Factory(list)


class Engine:
    """Runs and remembers the fits of one procedure. Their roles are those of `y`.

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
        self._results: dict[_Key, _Result] = {}

    def run(self, requests: Iterable[Request]) -> None:
        """Run, in parallel, those of the fits that have not run yet."""
        if not (new := self._new(requests)):
            return
        piped = [each for each in new if stages_of(each.arm.learner)[0]]
        plain = [each for each in new if not stages_of(each.arm.learner)[0]]
        self._run((request, Transformed(request.arm.x)) for request in plain)
        whole = (Work(each.arm.x, self._job(each, each.train)) for each in piped)
        for wave in transformed_in_waves(list(whole)):
            self._run((piped[at], transformed) for at, transformed in wave)

    def _run(self, requests: Iterable[tuple[Request, Transformed]]) -> None:
        pending = [each for pair in requests for each in self._uncached(*pair)]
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
        return self._results[request.key].predicted

    def forget(self, requests: Iterable[Request]) -> None:
        """Let go of these fits' predictions. They would be fitted again if asked for."""
        for request in requests:
            self._results.pop(request.key, None)

    def seconds(self, request: Request) -> float:
        """How long its fits took on one core each, also if that was in an earlier, cached run."""
        self.run([request])
        return self._results[request.key].seconds

    def fit(self, request: Request) -> Fit:
        """The request's model."""
        self.run([attrs.evolve(request, keep=True)])
        result = self._results[request.key]
        x = request.arm.x
        return Fit(
            learner=request.arm.learner,
            parts=tuple(sorted(result.parts, key=lambda part: part.columns[0])),
            variables=self.y.variables,
            head=self.head,
            bins=x.bins,
            channels=x.channels,
            static_names=x.static_names,
            roles=tuple(shown_to(request.arm.learner, self.y.roles)),
            steps=result.steps,
        )

    def _new(self, requests: Iterable[Request]) -> list[Request]:
        """Each fit that is not yet known, once. One that keeps its model serves the others."""
        wanted: dict[_Key, Request] = {}
        for request in requests:
            key = request.key
            known = key in self._results and (self._results[key].parts or not request.keep)
            if not known and (request.keep or key not in wanted):
                wanted[key] = request
        return list(wanted.values())

    def _uncached(self, request: Request, transformed: Transformed) -> Iterator[_Pending]:
        """The request's jobs, less those whose outcome is taken from the cache."""
        key = request.key
        x = transformed.x
        steps = transformed.steps if request.keep else ()
        blank = np.full(self.y.values.shape, np.nan)
        self._results[key] = _Result(blank, steps, transformed.seconds)
        for job in self._jobs(request):
            entry = self._cache.path(x, job) if self._cache else None
            if self._cache and entry and (outcome := self._cache.get(entry, job)):
                self._record(key, job, outcome)
            else:
                yield _Pending(key, Work(x, job), entry)

    def _record(self, key: _Key, job: Job, outcome: Outcome) -> None:
        result = self._results[key]
        result.predicted[job.predict[:, None], job.columns] = outcome.predicted
        result.seconds += outcome.seconds
        if outcome.part is not None:
            result.parts.append(outcome.part)

    def _jobs(self, request: Request) -> Iterator[Job]:
        """A job for each call of `fit` of the learner that follows any transforms."""
        whole = self._job(request, request.train)
        learner = stages_of(whole.learner)[1]
        roles = shown_to(learner, self.y.roles)
        for rows, columns in divide(learner, self.head, whole.y):
            own = whole if len(rows) == len(whole.y) else self._job(request, request.train[rows])
            variables = tuple(self.y.variables[column] for column in columns)
            yield attrs.evolve(
                own,
                learner=learner,
                seed=seed_for(whole.learner, self.head, self.seed, variables[0]),
                y=own.y.take(columns, axis=1),
                columns=columns,
                variables=variables,
                shown=roles,
            )

    def _job(self, request: Request, train: Array) -> Job:
        """The job that fits the whole of the request's learner to all responses."""
        learner = request.arm.learner
        folds = request.folds
        has_rules = folds is not None and (folds.group is not None or folds.bars_more_than_groups)
        own = folds.within(train) if folds and has_rules else None
        return Job(
            arm=request.arm.name,
            learner=learner,
            head=self.head,
            control=self.control,
            metric=self.metric,
            seed=self.seed,
            train=train,
            y=self.y.values[train],
            groups=own.group if own else None,
            groupings=take_roles(folds.alike_by, train) if folds else {},
            outer=own if own and own.bars_more_than_groups else None,
            outcomes=take_roles(only(self.y.roles, (*self.head.roles, WEIGHTS)), train),
            shown=shown_to(learner, self.y.roles),
            columns=np.arange(len(self.y.variables)),
            variables=self.y.variables,
            predict=np.delete(np.arange(len(self.y.units)), request.train),
            keep=request.keep,
            place=request.place,
        )
