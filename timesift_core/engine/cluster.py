"""Runs jobs on a Dask cluster, under `joblib.parallel_config(backend="dask")`."""

import contextlib
import uuid
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from distributed import KilledWorker, WorkerPlugin, as_completed, get_worker

from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.jobs import Job, Outcome, Work, one_thread, run_job


class _Resident(WorkerPlugin):
    """A matrix that every worker gets once, and a worker that joins or restarts gets too.

    As a task's result it would be dropped and fetched again whenever Dask trims its replicas.
    """

    def __init__(self, x: TimesiftMatrix) -> None:
        self.x = x


def _run(name: str, job: Job) -> Outcome:
    resident: Any = get_worker().plugins[name]
    with one_thread():
        return run_job(resident.x, job)


def _withdraw(client: Any, names: dict[TimesiftMatrix, str]) -> None:
    for name in names.values():
        with contextlib.suppress(Exception):  # the cluster may be gone already
            client.unregister_worker_plugin(name)


class Cluster:
    """Holds a procedure's matrices on the workers for as long as this object lives."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._names: dict[TimesiftMatrix, str] = {}
        weakref.finalize(self, _withdraw, client, self._names).atexit = False

    def run(self, work: Sequence[Work]) -> Iterator[tuple[int, Outcome]]:
        """(position, outcome) as each job ends."""
        for x, _ in work:
            if x not in self._names:
                self._names[x] = f"timesift-matrix-{uuid.uuid4().hex}"
                self._client.register_plugin(_Resident(x), name=self._names[x])
        names = [self._names[each.x] for each in work]
        jobs = [each.job for each in work]
        futures = self._client.map(_run, names, jobs, pure=False, batch_size=500)
        positions = {future.key: at for at, future in enumerate(futures)}
        try:
            for future in as_completed(futures):  # type: ignore[no-untyped-call]
                at = positions[future.key]
                try:
                    yield at, future.result()
                except KilledWorker as error:
                    cause = "every worker that ran it died. Check their memory."
                    raise jobs[at].failure(cause) from error
        finally:
            self._client.cancel(futures)
