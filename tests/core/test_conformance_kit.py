"""Every shipped plugin passes the kit, and every check catches a plugin made to fail it."""

import os
import threading

import attrs
import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import timesift_core as ts
from support import ridge
from timesift_core.testing import (
    ConformanceError,
    check_plugin,
    checks_for,
    pack_plugins,
    parametrize_with_checks,
)
from timesift_linear import elasticnet
from timesift_standard.heads import Continuous

WRAPPED = [
    make_pipeline(StandardScaler(), LogisticRegression()),
    RandomForestRegressor(10),
    ts.tune("elasticnet:n_inner=3", {"alpha": [0.2, 1]}, n_inner=2),
]


@parametrize_with_checks([*pack_plugins("timesift-core"), *WRAPPED])
def test_shipped_plugins_conform(plugin, check):
    check(plugin)


def learner(
    fit=lambda x, y: y.mean(),
    predict=lambda level, x: np.full(len(x.units), level),
    multi="separate",
):
    return ts.learner("faulty", fit, predict, multi)


def spoil(x, y):
    y[:] = y[::-1]
    return y.mean()


class Unmasked(ts.BaseLearner):
    name, multi, masks_missing = "faulty", "joint", True

    def fit(self, task):
        return ridge.fit(task)


class Undeclared(ts.BaseLearner):
    name = "faulty"

    def fit(self, task):
        return learner().fit(
            attrs.evolve(task, y=np.average(task.y, weights=task.weights, keepdims=True))
        )


class Forgetful(elasticnet):
    def load(self, state):
        return super().load({**state, "intercept": 0.0})


def made(base, **members):
    return type("Faulty", (base,), {"name": "faulty", **members})()


def metric(score=lambda _, y, p: -np.abs(y - p).mean(), **members):
    return made(ts.Metric, **{"higher_is_better": True, "score": score, **members})


def scheme(fold, group=None):
    return made(ts.FoldScheme, split=lambda _, targets: ts.Folds(fold(), targets.y.units, group))


FAULTS = [
    (
        "shape_and_range",
        learner(predict=lambda level, x: np.zeros((len(x.units), 2))),
        "return shape",
    ),
    ("shape_and_range", learner(predict=lambda level, x: x.values[:, 0, 0]), "sigmoid"),
    ("same_seed", learner(lambda x, y: np.random.default_rng().random()), "task.seed"),
    (
        "rows_independent",
        learner(predict=lambda _, x: x.values[:, 0, 0] - x.values.mean()),
        "training units",
    ),
    ("inputs_unchanged", learner(spoil), "task.y was changed"),
    ("weights", learner(lambda x, y, weights: y.mean()), "ignores task.weights"),
    ("weights", Undeclared(), "Declare weighted = True"),
    ("losses", learner(lambda x, y: (y > 0).mean()), "squared_error loss"),
    ("missing_responses", Unmasked(), "Mask NaN"),
    (
        "worker_process",
        learner(lambda x, y: threading.Lock(), lambda _, x: x.values[:, 0, 0]),
        "cannot travel",
    ),
    ("worker_process", learner(lambda x, y: os.getpid() % 997 / 997), "per-process state"),
    ("storage", learner(lambda x, y: {1}, lambda _, x: x.values[:, 0, 0]), "only arrays"),
    ("storage", Forgetful(), "predicts differently"),
    ("direction", metric(higher_is_better=False), "Turn that round"),
    ("bounds", metric(bounds=(0, 1)), "Widen"),
    ("ties", metric(lambda _, y, p: y[np.argsort(-p, kind="stable")[:5]].mean()), "enter together"),
    ("one_class", metric(lambda _, y, p: 1 / int(y.sum())), "Return NaN"),
    ("forms_agree", metric(batch=lambda _, y, p: p.mean(axis=1)), "`batch` must"),
    ("default_metric", made(Continuous, default_metric="bias"), "has a direction"),
    ("case_weights", made(Continuous, weights=lambda _, y: y), "positive"),
    ("scorable", made(Continuous, scorable=lambda _, train, test: True), "no unit"),
    ("activation", made(Continuous, bounds=(0, 1)), "clips = True"),
    (
        "one_value_per_bin",
        made(ts.Statistic, reduce=lambda _, bins: bins.value),
        "one value per bin",
    ),
    (
        "one_value_per_bin",
        made(ts.Statistic, reduce=lambda _, b: b.days.max(b.daily.mean)),
        "finest",
    ),
    (
        "bins_independent",
        made(ts.Statistic, reduce=lambda _, b: b.summary.mean - b.value.mean()),
        "leaks",
    ),
    ("partition", scheme(lambda: np.arange(100) % 2 + 1), "every unit"),
    ("groups_whole", scheme(lambda: np.arange(120) % 2 + 1), "targets.sources"),
    ("groups_whole", scheme(lambda: np.arange(120) // 60 + 1, np.arange(120) % 7), "its own"),
    ("same_folds", scheme(lambda: np.random.default_rng().integers(1, 5, 120)), "Seed them"),
]


@pytest.mark.parametrize(("name", "plugin", "advice"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_faulty_plugin_is_told_what_to_change(name, plugin, advice):
    (check,) = [check for _, check in checks_for(plugin) if check.__name__ == f"check_{name}"]
    with pytest.raises(ConformanceError, match=advice):
        check(plugin)


def test_every_check_has_a_faulty_plugin():
    checks = {
        check.__name__
        for plugin in pack_plugins("timesift-core")
        for _, check in checks_for(plugin)
    }
    assert checks == {f"check_{name}" for name, _, _ in FAULTS}


def test_check_plugin_stops_at_the_first_fault():
    with pytest.raises(ConformanceError, match="Turn that round"):
        check_plugin(metric(higher_is_better=False))
