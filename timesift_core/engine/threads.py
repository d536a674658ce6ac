"""Shares jobs that release the GIL among threads, of which the caller's is one."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

_Result = TypeVar("_Result")


def on_threads(
    run: Callable[[int], _Result],
    done: Callable[[int, _Result], None],
    jobs: Sequence[int],
    threads: int,
) -> None:
    """Call `done(job, run(job))` in this thread for each of the jobs, which come heaviest first.

    This thread works from the light end. Light jobs are mostly Python and heavy ones mostly
    compiled, so the two seldom wait for each other's GIL.
    """
    waiting = deque(jobs)
    finished: SimpleQueue[tuple[int, _Result] | BaseException] = SimpleQueue()
    unreported = len(jobs)

    def help_out() -> None:
        try:
            for job in _taken(waiting.popleft):
                finished.put((job, run(job)))
        except BaseException as error:
            finished.put(error)

    def report_one() -> None:
        nonlocal unreported
        if isinstance(news := finished.get(), BaseException):
            raise news
        done(*news)
        unreported -= 1

    try:
        for _ in range(min(threads, len(jobs)) - 1):
            threading.Thread(target=help_out, daemon=True).start()
        for job in _taken(waiting.pop):
            finished.put((job, run(job)))
            while not finished.empty():
                report_one()
        while unreported:
            report_one()
    finally:
        waiting.clear()


def _taken(pop: Callable[[], int]) -> Iterator[int]:
    with suppress(IndexError):
        while True:
            yield pop()
