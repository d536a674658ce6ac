"""The threads that run the fits which release the GIL."""

import threading

import numpy as np
import pytest

from timesift_core.engine.threads import on_threads


@pytest.mark.parametrize("threads", [1, 2, 9])
@pytest.mark.parametrize("count", [0, 1, 200])
def test_each_job_is_reported_once_in_the_callers_thread(threads, count):
    reported = []

    def done(job, result):
        reported.append((job, result, threading.current_thread()))

    on_threads(lambda job: job**2, done, range(count), threads)
    assert sorted(reported) == [(job, job**2, threading.current_thread()) for job in range(count)]


@pytest.mark.parametrize("error", [IndexError, KeyboardInterrupt])
@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_either_thread_reaches_the_caller(error, failing):
    both_began = threading.Barrier(2)

    def run(job):
        both_began.wait(60)
        if job == failing:
            raise error

    with pytest.raises(error):
        on_threads(run, lambda *_: None, range(2), 2)


def test_finished_jobs_are_reported_while_a_long_one_runs():
    quick_ones_reported = threading.Event()
    results = {}

    def done(job, result):
        results[job] = result
        if len(results) == 3:
            quick_ones_reported.set()

    on_threads(lambda job: job < 3 or quick_ones_reported.wait(60), done, range(4), 2)
    assert results == dict.fromkeys(range(4), True)


def test_jobs_keep_the_callers_handling_of_numerical_errors():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        on_threads(lambda _: np.ones(1) / 0, lambda *_: None, range(2), 2)
