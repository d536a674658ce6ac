"""Shares jobs that release the GIL among threads."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context

_REPORT_SECONDS = 0.02
"""Waking the caller for every job would take the GIL from the threads that work."""


def on_threads[Result](
    run: Callable[[int], Result],
    done: Callable[[int, Result], None],
    jobs: Sequence[int],
    threads: int,
) -> None:
    """Call `done(job, run(job))` in this thread for each of the jobs, which come heaviest first.

    One thread works from the light end. Light jobs are mostly Python and heavy ones mostly
    compiled, so the two seldom wait for each other's GIL. The caller's stays free for Ctrl-C.
    """
    if threads == 1:
        for job in jobs:
            done(job, run(job))
        return
    waiting = deque(jobs)
    finished: deque[tuple[int, Result] | BaseException] = deque()

    def work(pop: Callable[[], int]) -> None:
        try:
            for job in _taken(pop):
                finished.append((job, run(job)))
        except BaseException as error:
            finished.append(error)

    def report() -> None:
        for news in _taken(finished.popleft):
            if isinstance(news, BaseException):
                raise news
            done(*news)

    ends = [waiting.pop, *[waiting.popleft] * (threads - 1)][: len(jobs)]
    workers = [
        threading.Thread(target=copy_context().run, args=[work, end], daemon=True) for end in ends
    ]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(_REPORT_SECONDS)
                report()
        report()
    finally:
        waiting.clear()


def _taken[Result](pop: Callable[[], Result]) -> Iterator[Result]:
    with suppress(IndexError):
        while True:
            yield pop()
