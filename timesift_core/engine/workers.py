"""Runs jobs on threads or processes, one core each, under one progress bar."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.jobs import Job, Outcome, one_thread, run_job

Work = tuple[TimesiftMatrix, Job]
Done = Callable[[int, Outcome], None]

_TRIAL_SECONDS = 0.25
_POOL_SECONDS = 2.0
"""About what starting worker processes costs; less work than this stays in the caller's."""


def cost(work: Work) -> float:
    """A rough size of a job, for ordering and for the time left."""
    return len(work[1].train) * (10 + float(np.sqrt(work[0].n_columns))) + 1


class Workers:
    """Runs one procedure's jobs: on this machine, or on the Dask cluster that joblib points to."""

    def __init__(self, n_jobs: int | None) -> None:
        from joblib.parallel import get_active_backend

        self._n_jobs, self._cluster = n_jobs, None
        if n_jobs != 1 and (client := getattr(get_active_backend()[0], "client", None)):
            from timesift_core.engine.cluster import Cluster

            self._cluster = Cluster(client)

    def execute(self, work: Sequence[Work], done: Done) -> None:
        """Call `done(position, outcome)` in the caller's thread as each job ends."""
        order = sorted(range(len(work)), key=lambda at: -cost(work[at]))
        if self._cluster is None:
            _run_here(work, order, self._n_jobs, done)
        elif work:
            for at, outcome in self._cluster.run([work[at] for at in order]):
                done(order[at], outcome)


def _run_here(work: Sequence[Work], order: list[int], n_jobs: int | None, done: Done) -> None:
    import joblib

    workers = joblib.effective_n_jobs(-1 if n_jobs is None else n_jobs)

    def spread(positions: list[int], **backend: Any) -> None:
        if positions:
            pool = joblib.Parallel(workers, return_as="generator_unordered", **backend)
            for finished in pool(joblib.delayed(_tagged)(at, *work[at]) for at in positions):
                done(*finished)

    with one_thread():
        threaded = [at for at in order if work[at][1].learner.releases_gil]
        spread(threaded, backend="threading", pre_dispatch="8*n_jobs")
        pending = [at for at in order if not work[at][1].learner.releases_gil]
        _run_if_light(work, pending, workers, done)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            spread(pending)


def _tagged(position: int, x: TimesiftMatrix, job: Job) -> tuple[int, Outcome]:
    return position, run_job(x, job)


def _run_if_light(work: Sequence[Work], pending: list[int], workers: int, done: Done) -> None:
    """Run jobs here, lightest first, for as long as the rest look too quick to ship."""
    left, spent, size = sum(cost(work[at]) for at in pending), 0.0, 0.0
    while pending:
        loaded = all(name in sys.modules for name in work[pending[-1]][1].learner.needs)
        trial = spent < _TRIAL_SECONDS and loaded
        light = size > 0 and left * spent / size < _POOL_SECONDS
        if not (trial or light or workers == 1 or (len(pending) == 1 and not size)):
            return
        at, began = pending.pop(), time.perf_counter()
        done(at, run_job(*work[at]))
        spent, size, left = (
            spent + time.perf_counter() - began,
            size + cost(work[at]),
            left - cost(work[at]),
        )


class Progress:
    """One bar for a whole procedure. Its total grows when a later stage adds fits."""

    def __init__(self, verbose: bool) -> None:
        self._bar: Any = None
        self._total = 0.0
        if verbose:
            from rich import console, progress

            self._bar = progress.Progress(
                "fitting",
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                "left",
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("", total=0)

    @contextmanager
    def adding(self, total: float) -> Iterator[Callable[[float], None]]:
        if self._bar is None or not (self._bar.console.is_terminal or self._bar.console.is_jupyter):
            yield lambda _: None
            return
        self._total += total
        self._bar.update(self._task, total=self._total)
        with self._bar:
            yield lambda amount: self._bar.advance(self._task, amount)
