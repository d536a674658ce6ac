"""Every shipped plugin passes the kit, and every check catches a plugin made to fail it."""

import os
import threading
import time

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import timesift_core as ts
from support import command, installed, ridge
from timesift_core.testing import (
    ConformanceError,
    cases_for,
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
    ts.pipeline(ts.pca(3), "elasticnet:n_inner=3"),
    "r_squared:scope=pooled",
]


@parametrize_with_checks([*pack_plugins("timesift-core"), *WRAPPED])
def test_shipped_plugins_conform(plugin, check):
    check(plugin)


def learner(
    fit=lambda x, y: y.mean(),
    predict=lambda level, x: np.full(len(x.units), level),
    multi="separate",
    **traits,
):
    return ts.learner("faulty", fit, predict, multi, **traits)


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


def pairs(split, **members):
    return made(ts.FoldScheme, split=lambda _, targets: split, **members)


def transform(apply, learn=lambda task: 0.0, **members):
    fitted = attrs.make_class("Fitted", ["state"], class_body={"apply": apply})
    return made(ts.Transform, fit=lambda _, task: fitted(learn(task)), model=fitted, **members)


def chooser(choose):
    return made(ts.Chooser, choose=lambda _, candidates: choose(candidates))


def combiner(weigh=lambda members: ts.Blend(np.ones(len(members.levels))), **members):
    return made(ts.Combiner, weigh=lambda _, given: weigh(given), **members)


def reader(recognises=lambda head: head.startswith("ACME"), **columns):
    table = pd.DataFrame({"id": ["a"], "time": [pd.Timestamp(0)], "air": [4.5], **columns})
    return made(ts.Reader, recognises=lambda _, path, head: recognises(head), read=lambda *_: table)


def share_a_global(x, y, state={}):  # noqa: B006
    state["level"] = y[:30].mean()
    time.sleep(0.05)
    return state["level"]


def class_shares(level, x):
    return np.tile(level, (len(x.units), 1))


def with_offset(level, x):
    return level + x.roles.get("offset", np.zeros(len(x.units)))


def weighted_error(weigh):
    def score(_, y, p, weights=None):
        return -weigh(np.abs(y - p), weights)

    return metric(score, roles=("weights",))


HALVES = [(np.arange(60), np.arange(60, 120))]
RNG = np.random.default_rng(0)


def conversion(derive):
    return made(
        ts.Conversion,
        gives="new",
        reads=lambda _: {"raw": ""},
        derive=lambda _, readings, plot: derive(readings["raw"]),
    )


FAULTS = [
    ("a_value_per_reading", conversion(np.diff), "each reading"),
    ("readings_independent", conversion(lambda raw: raw - raw.mean()), "later readings"),
    ("shape_and_range", learner(predict=lambda _, x: x.roles["coords"][:, 0]), "KeyError"),
    (
        "shape_and_range",
        learner(
            lambda x, y: dict.fromkeys(x.roles["group"], y.mean()),
            lambda levels, x: [levels[group] for group in x.roles["group"]],
            roles=("group",),
        ),
        "KeyError",
    ),
    (
        "shape_and_range",
        learner(lambda x, y: y.max(axis=0), class_shares, kinds=("class",)),
        "sum to one",
    ),
    ("shape_and_range", learner(kinds=("unheard_of",)), "Register one"),
    ("losses", learner(lambda x, y: (y > 0).mean(), kinds=("proportion",)), "'proportion'"),
    (
        "absent_class",
        learner(lambda x, y: y.mean(axis=0)[y.any(axis=0)], class_shares, kinds=("class",)),
        "return shape",
    ),
    ("offset", learner(roles=("offset",)), "in `predict`"),
    ("offset", learner(predict=with_offset, roles=("offset",), kinds=("number",)), "in `fit`"),
    ("threads", learner(share_a_global, releases_gil=True), "disturb each other"),
    ("output", transform(lambda _, x: x.values[:5]), "gave shape"),
    ("unsurveyed_units", transform(lambda f, x: x.values * f.state, lambda t: t.y.mean()), "Mask"),
    ("rows_independent", transform(lambda _, x: x.values - x.values.mean()), "training units"),
    ("storage", transform(lambda _, x: x.values, lambda task: {1}), "only arrays"),
    ("unit_weights", weighted_error(lambda error, _: error.mean()), "ignores them"),
    ("unit_weights", weighted_error(lambda error, weights: error @ weights), "default None"),
    ("direction", metric(scope="all", higher_is_better=False), "Turn that round"),
    (
        "direction",
        metric(
            lambda _, y, p, null: np.std(y - p) / np.std(y - null), scope="pooled", roles=("null",)
        ),
        "Turn that round",
    ),
    ("cost_slope", made(Continuous, cost=lambda _, y, p: ((p - y) ** 2, p - y)), "the slope"),
    ("cost_slope", made(Continuous, loss="huber"), "must write `cost`"),
    ("null", made(Continuous, null=lambda _, y, weights: y.max()), "least cost"),
    ("null", made(Continuous, null=lambda _, y, weights: np.nan), "finite"),
    ("pairs", pairs([(np.arange(61), np.arange(60, 120))]), "both trains and tests"),
    ("pairs", scheme(lambda: np.arange(120) % 2), "from 1"),
    ("pairs", ts.forward_cv(), "ts.Sample"),
    (
        "inner_splits",
        pairs(HALVES, inner=lambda _, targets, v: ts.Folds(np.arange(120) % 2 + 1, targets.among)),
        "no others",
    ),
    (
        "inner_splits",
        pairs(HALVES, inner=lambda _, targets, v: [(np.arange(0, 60, 2), np.arange(1, 60, 2))]),
        "inner splits part",
    ),
    ("position", chooser(lambda candidates: candidates[0]), "a position"),
    ("same_choice", chooser(lambda candidates: RNG.integers(len(candidates))), "differently"),
    ("goes_by_merit", chooser(lambda all: np.argmax([c.score for c in all])), "by `merit`"),
    ("unscored_loses", chooser(lambda all: np.argmin([c.bins for c in all])), "no score"),
    ("blend", combiner(lambda members: ts.Blend(-members.levels)), "from 0 up"),
    ("blend", combiner(combine=lambda _, layers, blend: layers.sum(axis=-1)), "leaves the range"),
    ("same_blend", combiner(lambda members: ts.Blend(RNG.random(3))), "Draw nothing"),
    ("combines_each_row", combiner(contributions=lambda _, p, blend: p / p.max()), "`state`"),
    ("state_storage", combiner(lambda members: ts.Blend(np.ones(3), {"a": {1}})), "only arrays"),
    ("leaves_other_files", reader(lambda head: "," in head), "claims readings.csv"),
    ("leaves_other_files", reader(lambda head: head.split()[0] == "ACME"), "empty.csv"),
    ("recognises", reader(lambda head: False), "does not recognise"),
    ("table", reader(time=["1970-01-01"]), "ts.as_times"),
    ("table", reader(air=["4,5"]), "must be numbers"),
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
    ("pairs", scheme(lambda: np.arange(100) % 2 + 1), "no usable splits"),
    ("groups_whole", scheme(lambda: np.arange(120) % 2 + 1), "targets.sources"),
    (
        "groups_whole",
        scheme(lambda: np.arange(120) // 60 + 1, np.arange(120) % 7),
        "more than one fold",
    ),
    ("same_folds", scheme(lambda: np.random.default_rng().integers(1, 5, 120)), "Seed them"),
]


@pytest.mark.parametrize(("name", "plugin", "advice"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_faulty_plugin_is_told_what_to_change(name, plugin, advice):
    found = checks_for(plugin, ts.Sample(files={"acme.txt": "ACME"}))
    (check,) = [check for _, check in found if check.__name__ == f"check_{name}"]
    with pytest.raises(ConformanceError, match=advice):
        check(plugin)


def test_every_check_has_a_faulty_plugin():
    checks = {case.check.__name__ for case in cases_for("timesift-core")}
    assert checks <= {f"check_{name}" for name, _, _ in FAULTS}


def test_a_scheme_may_leave_units_untested():
    assert len(checks_for(pairs(HALVES))) == 4
    check_plugin(pairs(HALVES, inner=lambda _, targets, v: [(np.arange(20), np.arange(20, 40))]))


def fussy(accepts):
    def fit(_, task):
        assert accepts(task.x)
        return learner().fit(task)

    return made(ts.BaseLearner, fit=fit, objection=lambda _, x: None if accepts(x) else "no good")


def test_a_learner_is_never_fitted_to_a_matrix_that_it_objects_to():
    check_plugin(fussy(lambda x: len(x.bins) > 20))
    needs_soil = fussy(lambda x: "soil" in x.channels)
    with pytest.raises(ConformanceError, match=r"no good.*ts\.Sample"):
        check_plugin(needs_soil)
    soil = ts.TimesiftMatrix.from_array(RNG.normal(size=(90, 4)), channels="soil")
    check_plugin(needs_soil, ts.Sample(x=soil))


MIXED_PACK = """
import timesift_core as ts

class Broken(ts.Metric):
    name = "broken"

class Yearly(ts.FoldScheme):
    name = "yearly"

    def columns(self):
        return ("year",)

    def split(self, targets):
        late = targets.table["year"].to_numpy() > 2020
        return [(~late, late)]

    def inner(self, targets, v):
        return ts.fold_map(targets.y, v)

@ts.hookimpl
def timesift_metrics():
    return [Broken]

@ts.hookimpl
def timesift_fold_schemes():
    return [Yearly]

@ts.hookimpl
def timesift_samples():
    return {"yearly": ts.Sample(roles={"year": [2019, 2020, 2021] * 20})}
"""


def test_the_command_carries_on_past_a_broken_plugin_and_takes_the_packs_samples(tmp_path):
    done = command("plugins", "check", "mixed", env=installed(tmp_path, {"mixed": MIXED_PACK}))
    lines = done.stdout.splitlines()
    assert lines[0].startswith("failed   broken check_contract")
    assert (done.returncode, lines[-1]) == (1, "4 passed, 1 failed, 0 skipped")


def test_check_plugin_stops_at_the_first_fault():
    with pytest.raises(ConformanceError, match="Turn that round"):
        check_plugin(metric(higher_is_better=False))
