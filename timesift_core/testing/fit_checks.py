"""Checks of whatever is fitted: learners and transforms keep the same promises."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy import joblib

from timesift_core.contracts.learner import Learner, Training
from timesift_core.contracts.plugin import Storing
from timesift_core.contracts.sample import Sample
from timesift_core.contracts.transform import Transform
from timesift_core.data.arrays import Array
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.storage.archive import round_trip
from timesift_core.testing.failures import SampleCheck, blamed, close, require
from timesift_core.testing.tasks import Trial, trial_for

Fitting = Learner | Transform


def checks(plugin: Fitting) -> Iterator[SampleCheck]:
    yield from (check_same_seed, check_rows_independent, check_inputs_unchanged)
    yield check_worker_process
    if plugin.model is not None or type(plugin).dump is not Storing.dump:
        yield check_storage


def check_same_seed(plugin: Fitting, sample: Sample) -> None:
    trial = trial_for(plugin, sample)
    same = np.array_equal(trial.run(), trial.run())
    require(same, plugin, "two fits with one seed differ. Draw all randomness from task.seed.")


def check_rows_independent(plugin: Fitting, sample: Sample) -> None:
    trial = trial_for(plugin, sample)
    model = plugin.fit(trial.task)
    together = trial.output(model)
    for rows in (np.array([-2, 1, 4]), np.array([3])):
        require(
            close(trial.output(model, rows).ravel(), together[rows].ravel()),
            plugin,
            "what it gives for a unit depends on the units that come with it. Take means, ranks "
            "and scales from the training units, and keep them in the model.",
        )


def _inputs(task: Training, new: TimesiftMatrix) -> dict[str, Array]:
    return {
        "task.x.values": task.x.values,
        "task.y": task.y,
        "task.weights": task.weights,
        **{f"the role {name!r}": values for name, values in task.roles.items()},
        "the matrix of new units": new.values,
        **{f"the new units' {name!r}": values for name, values in new.roles.items()},
    }


def check_inputs_unchanged(plugin: Fitting, sample: Sample) -> None:
    trial = trial_for(plugin, sample)
    before = copy.deepcopy(_inputs(trial.task, trial.new))
    trial.output(plugin.fit(trial.task))
    for name, values in _inputs(trial.task, trial.new).items():
        same = values.tobytes() == before[name].tobytes()
        require(same, plugin, f"{name} was changed in place. Work on a copy.")


def check_storage(plugin: Fitting, sample: Sample) -> None:
    trial = trial_for(plugin, sample)
    model = plugin.fit(trial.task)
    advice = "Have `dump` return only arrays, numbers, text, bytes, lists and dicts."
    with blamed(plugin, "its model cannot be saved and loaded", advice):
        loaded = plugin.load(round_trip(plugin.dump(model)))
    advice = "a saved model predicts differently once loaded. `dump` must keep all that it reads."
    require(np.array_equal(trial.output(loaded), trial.output(model)), plugin, advice)


def _fitted_elsewhere(trial: Trial) -> Any:
    return joblib.Parallel(2, backend="loky")([joblib.delayed(trial.plugin.fit)(trial.task)])[0]


def check_worker_process(plugin: Fitting, sample: Sample) -> None:
    trial = trial_for(plugin, sample)
    advice = "Keep locks, open files and connections out of both."
    with blamed(plugin, "it or its model cannot travel to a worker process", advice):
        model = _fitted_elsewhere(trial)
    advice = "it fits differently in a worker process. Depend on no global or per-process state."
    require(close(trial.output(model), trial.run()), plugin, advice)
