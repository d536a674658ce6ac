"""Runs jobs on threads or processes, one core each."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor

lazy import joblib
lazy from joblib.parallel import get_active_backend

from timesift_core.data.errors import FitError
from timesift_core.engine.jobs import Outcome, Work, one_thread, run_job
from timesift_core.engine.threads import on_threads
from timesift_core.engine.watchdog import named_on_death
lazy from timesift_core.engine.cluster import Cluster

Done = Callable[[int, Outcome], None]

_TRIAL_SECONDS = 0.25
_POOL_SECONDS = 2.0
"""About what starting worker processes costs; less work than this stays in the caller's."""


class Workers:
    """Runs one procedure's jobs: on this machine, or on the Dask cluster that joblib points to."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._cluster = None
        if n_jobs != 1 and (client := getattr(get_active_backend()[0], "client", None)):
            self._cluster = Cluster(client)

    def execute(self, work: Sequence[Work], done: Done) -> None:
        """Call `done(position, outcome)` in the caller's thread as each job ends."""
        if not work:
            return
        order = sorted(range(len(work)), key=lambda at: -work[at].cost)
        if self._cluster is None:
            _Batch(work, done, self._n_jobs).run(order)
            return
        for at, outcome in self._cluster.run([work[at] for at in order]):
            done(order[at], outcome)


class _Batch:
    """Jobs for this machine. Lists of their positions run from the heaviest to the lightest."""

    def __init__(self, work: Sequence[Work], done: Done, n_jobs: int | None) -> None:
        self._work = work
        self._report = done
        self._finished: set[int] = set()
        self._cores = joblib.effective_n_jobs(-1 if n_jobs is None else n_jobs)
        self._processes_asked_for = n_jobs is not None and self._cores > 1

    def run(self, order: list[int]) -> None:
        threaded = [at for at in order if self._work[at].job.learner.releases_gil]
        others = [at for at in order if not self._work[at].job.learner.releases_gil]
        with one_thread():
            if threaded:
                with named_on_death(map(self._label, threaded)):
                    on_threads(self._run, self._done, threaded, self._cores)
            if not self._processes_asked_for:
                self._run_while_light(others)
            self._in_processes(self._unfinished(others))

    def _label(self, at: int) -> str:
        return self._work[at].job.arm.learner

    def _unfinished(self, positions: list[int]) -> list[int]:
        return [at for at in positions if at not in self._finished]

    def _done(self, at: int, outcome: Outcome) -> None:
        self._report(at, outcome)
        self._finished.add(at)

    def _run(self, at: int) -> Outcome:
        return run_job(*self._work[at])

    def _run_here(self, at: int) -> None:
        with named_on_death([self._label(at)]):
            outcome = self._run(at)
        self._done(at, outcome)

    def _run_while_light(self, positions: list[int]) -> None:
        """Run jobs here, lightest first, for as long as the rest look too quick to ship."""
        left = sum(self._work[at].cost for at in positions)
        spent = 0.0
        size = 0.0
        for at in reversed(positions):
            loaded = all(name in sys.modules for name in self._work[at].job.learner.needs)
            on_trial = spent < _TRIAL_SECONDS and loaded
            light = size > 0 and left * spent / size < _POOL_SECONDS
            if not (on_trial or light or self._cores == 1 or len(positions) == 1):
                return
            began = time.perf_counter()
            self._run_here(at)
            spent += time.perf_counter() - began
            size += self._work[at].cost
            left -= self._work[at].cost

    def _in_processes(self, positions: list[int]) -> None:
        if not positions:
            return
        try:
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                pool = joblib.Parallel(self._cores, return_as="generator_unordered")
                for job in pool(joblib.delayed(_tagged)(at, self._work[at]) for at in positions):
                    self._done(*job)
        except BrokenExecutor as error:
            self._find_the_crash(self._unfinished(positions), error)
        except FitError:
            raise
        except Exception:  # a fit's own errors are FitErrors, so a learner or model cannot travel
            for at in self._unfinished(positions):
                self._run_here(at)

    def _find_the_crash(self, positions: list[int], error: BrokenExecutor) -> None:
        """A dead worker does not say what it ran, so each learner that is left runs on its own."""
        labels = list(dict.fromkeys(map(self._label, positions)))
        if len(labels) == 1:
            raise FitError(
                f"Learner {labels[0]!r} ended its worker process: it crashed or called os._exit, "
                f"or was killed for its memory, which fewer n_jobs would save. {error}"
            ) from error
        for label in labels:
            self._in_processes([at for at in positions if self._label(at) == label])


def _tagged(position: int, work: Work) -> tuple[int, Outcome]:
    return position, run_job(*work)
