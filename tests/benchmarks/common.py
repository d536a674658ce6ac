"""Inputs and timing for the benchmarks, in both libraries' types."""

import functools
import sys
import threading
import time
from pathlib import Path

import psutil
import timesift as old

import timesift_core as ts

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import their_folds, their_response

GRAINS = ["day", "week", "month", "season"]
ARTICLE_NET = {"n_inner": 5, "n_lambda": 50, "tol": 1e-6, "s": "lambda.1se"}
COLUMNS = ("unit", "time", "reading")


class Study:
    """A simulated study, binned and dealt on first use."""

    def __init__(self, n=200, mechanism="lag", variables=8, prevalence=0.3, auc=0.9, **more):
        more = {"step_hours": 6, "seed": 2, **more}
        self.sim = ts.simulate_records(n, mechanism, variables, prevalence, auc, **more)
        self.y, self.readings, self.targets = (
            self.sim.y,
            self.sim.readings,
            self.sim.y.reset_index(),
        )
        self.folds = ts.fold_map(self.y, 5)
        self.old_y, self.old_folds = their_response(self.y), their_folds(self.folds)

    def binned(self, library, grains=GRAINS, **more):
        return library.grain_matrix(
            self.readings, *COLUMNS, grain=grains, year_start="09-01", **more
        )

    @functools.cached_property
    def x(self):
        return self.binned(ts)

    @functools.cached_property
    def old_x(self):
        return self.binned(old)

    def inputs(self, library, grains=GRAINS):
        """(x, y, folds) as that library takes them."""
        x, *rest = (
            (self.x, self.y, self.folds)
            if library is ts
            else (self.old_x, self.old_y, self.old_folds)
        )
        return {grain: x[grain] for grain in grains}, *rest

    def ladder(self, library, learner, grains=GRAINS, **more):
        x, y, folds = self.inputs(library, grains)
        return library.grain_ladder(x, y, learner, folds=folds, verbose=False, **more)


def learner(library, name, **settings):
    """A learner by name; the incumbent's gets both cores where it takes `threads`."""
    if library is old and name not in ("mlp", "cnn", "rescnn", "envelope"):
        settings["threads"] = 2
    return getattr(library, name)(**settings)


class Seconds(float):
    """What work in another process returns, to be timed without that process's start."""


def measure(work):
    """Seconds, and the peak rise in resident megabytes of this process and its children."""

    def resident():
        total = 0
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            try:
                total += process.memory_info().rss
            except psutil.Error:
                continue
        return total

    def watch():
        while not finished.wait(0.05):
            peak[0] = max(peak[0], resident())

    before, finished = resident(), threading.Event()
    peak, watcher = [before], threading.Thread(target=watch)
    watcher.start()
    began = time.perf_counter()
    try:
        own = work()
        seconds = own if isinstance(own, Seconds) else time.perf_counter() - began
        return seconds, (max(peak[0], resident()) - before) / 1e6
    finally:
        finished.set()
        watcher.join()


def warm_up():
    study = Study(60, variables=1, days=60)
    for library in (ts, old):
        study.ladder(library, learner(library, "elasticnet", n_lambda=5), ["month"])
    study.ladder(ts, ["forest", "tree", "boosting", "window", "extra_trees", "kernel"], ["month"])
    for library in (ts, old):  # starts the worker processes, and loads torch
        study.ladder(library, learner(library, "mlp", epochs=1), ["month"])
