import ast
import json
import os

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import (
    ROOT,
    binned,
    command,
    fit_ridge,
    installed,
    predict_ridge,
    python,
    readings,
    ridge,
    run_on,
)
from timesift_core.engine import workers

METRIC = """
import timesift_core as ts
class Twin(ts.Metric):
    name, higher_is_better = "twin", True
    def score(self, y, p): return {value}
@ts.hookimpl
def timesift_metrics(): return [Twin()]
"""
PACKS = {
    "aaa_broken": "import a_package_that_is_gone",
    "future": "TIMESIFT_CONTRACT = 99",
    "misspelt": METRIC.format(value=0).replace("timesift_metrics", "timesift_metric"),
    "careless": METRIC.format(value=0).replace('"twin", True', '"vague", "up"'),
    "clumsy": METRIC.format(value=0).replace("twin", "odd").replace("y, p", "y"),
    "needy": METRIC.format(value=0).replace('"twin", True', '"heavy", True; needs = ("absent",)'),
    "left": METRIC.format(value=1),
    "right": METRIC.format(value=2) + "BORROWED = ts.roc_auc",
}


@pytest.fixture(scope="module")
def with_packs(tmp_path_factory):
    """An environment in which the packs above are installed."""
    return installed(tmp_path_factory.mktemp("site"), PACKS)


def test_the_list_says_why_each_plugin_is_not_ready(with_packs):
    listed = command("plugins", "list", "--json", env={**with_packs, "TIMESIFT_DISABLE": "torch"})
    rows = {
        row["pack"]: f"{row['status']} {row['version']} {row['reason']}"
        for row in json.loads(listed.stdout)
    }
    assert rows["aaa_broken"].startswith("broken 1.2 ModuleNotFoundError")
    assert "upgrade timesift-core" in rows["future"]
    assert "Did you mean 'timesift_metrics'" in rows["misspelt"]
    assert "declares higher_is_better='up'; expected bool | None" in rows["careless"]
    assert "score(self, y, p)" in rows["clumsy"]
    assert rows["needy"] == "missing 1.2 needs absent; install it with: pip install absent"
    assert rows["torch"].startswith("disabled")
    assert rows["linear"].startswith("ready")


def test_faulty_packs_stop_only_what_uses_them(with_packs):
    code = """
import right, timesift_core as ts
y = [0, 1] * 4
for name in ["roc_auc", "right:twin", "twin", "heavy", "vague", "lost"]:
    try: print(ts.score_predictions(y, y, [1] * 4 + [2] * 4, metric=name).score[0])
    except ts.PluginError as error: print(str(error).replace("\\n", " "))
"""
    auc, picked, clash, heavy, vague, lost = python(code, with_packs).stdout.splitlines()
    assert (auc, picked) == ("1.0", "2.0")
    assert "'left:twin', 'right:twin'" in clash
    assert "pip install absent" in heavy
    assert "In pack 'careless'" in vague
    assert "Pack 'aaa_broken' is unusable" in lost


def test_listing_loads_nothing_heavy():
    heavy = "torch lightgbm sklearn numba scipy matplotlib joblib xarray"
    code = "import sys, timesift_core as ts; ts.plugins(); "
    code += f"print(sys.modules.keys() & {heavy.split()})"
    assert python(code).stdout.strip() == "set()"


def test_registered_names_resolve_and_complete():
    assert {"elasticnet", "roc_auc", "cv", "grain_ladder"} <= set(dir(ts))
    assert not hasattr(ts, "elastic_net")


def test_notebook_plugins_work_in_worker_processes(sim, x, folds, monkeypatch):
    monkeypatch.setattr(workers, "_TRIAL_SECONDS", 0)
    ts.register_metric("closeness", lambda y, p: -np.abs(y - p).mean(), higher_is_better=True)
    ts.register_response(
        "share", lambda y: y <= 1, loss="squared_error", default_metric="closeness"
    )
    ts.register_learner(
        "mine",
        lambda x, y, penalty=20: (fit_ridge(x, y, penalty), os.getpid()),
        lambda m, x: ts.activate("identity", predict_ridge(m[0], x)),
    )
    learners = ["mine", ts.mine(penalty=500), ts.tune("mine", {"penalty": [20]})]
    ladder = ts.grain_ladder(x, sim.y, learners, folds, "share", keep_fits=True, n_jobs=2)
    assert ladder.fits["week|mine"][1].model[1] != os.getpid()
    assert ladder.summary()["learner"].nunique() == 3
    expected = ts.grain_ladder(x, sim.y, ridge, folds).predictions["week|ridge"]
    assert_allclose(ladder.predictions["week|mine"], expected)
    assert_allclose(ladder.predictions["week|tuned_mine"], expected)


def test_classes_and_constructors_register(sim, x):
    class Plain:
        multi = "joint"

        def fit(self, task):
            return ridge.fit(task)

    ts.register_learner("plain", Plain)
    ts.register_learner("built", lambda penalty=20: ridge(penalty=penalty))
    ts.register_learner("lasso", ts.elasticnet(alpha=1))
    summary = ts.grain_ladder(x["month"], sim.y, ["plain", "built", "lasso"]).summary()
    assert summary["learner"].tolist() == ["plain", "built", "lasso"]
    assert summary["score"][0] == summary["score"][1]
    with pytest.raises(ts.PluginError, match="overwrite=True"):
        ts.register_learner("elasticnet", Plain)
    with pytest.raises(ts.PluginError, match="direction"):
        ts.register_metric("vague", lambda y, p: 0)


def test_function_statistics_and_fold_schemes(sim):
    ts.register_statistic("middle", np.median)
    table = readings()
    expected = table.groupby(["id", table["time"].dt.month])["temp"].median()
    assert_allclose(binned(table, "month", stats="middle").values.ravel(), expected)
    ts.register_fold_scheme("by_site", lambda targets: targets.table["site"], columns=["site"])
    run = run_on(sim, sim.y.reset_index().assign(site=list("nesw") * 30), resampling="by_site")
    assert run.folds.fold[:4].tolist() == [2, 1, 3, 4]


def test_a_failing_side_metric_is_reported_and_stops_nothing(sim):
    ts.register_metric("fragile", lambda y, p: 1 / 0, higher_is_better=True)
    run = run_on(sim)
    assert "side metric fragile failed" in repr(run)
    assert pd.notna(run.headline()["score"])


def test_a_missing_extra_is_refused_before_any_fit(sim, x):
    with pytest.raises(ts.PluginError, match="pip install absent"):
        ts.grain_ladder(x, sim.y, attrs.evolve(ridge, needs=("absent",)))


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: ts.register_metric("m", ts.brier.score, False, bound=(0, 1)), "'bounds'"),
        (lambda: ts.register_statistic("s", np.median, finset="day"), "'finest'"),
        (lambda: ts.register_learner("l", ts.tree, weigthed=False), "'weighted'"),
        (lambda: ts.register_learner("l", fit_ridge, predict_ridge, ouput="mean"), "'output'"),
        (lambda: ts.register_learner("l", type("L", (ts.tree,), {"ouput": "mean"})), "`output`"),
    ],
)
def test_a_misspelt_trait_is_refused(register, message):
    with pytest.raises(ts.TimesiftError, match=f"Did you mean {message}"):
        register()


def test_a_plugin_may_share_its_name_with_a_function_or_another_kind(sim, folds):
    with pytest.warns(ts.TimesiftWarning, match="ts.correlation stays"):
        ts.register_metric("correlation", lambda y, p: 0.25, higher_is_better=True)
    with pytest.warns(ts.TimesiftWarning, match="ts.count stays the response"):
        ts.register_statistic("count", len)
    assert ts.count.loss == "poisson"
    for metric in ("correlation", ts.correlation):
        assert set(ts.score_predictions(sim.y, sim.y, folds, metric=metric)["score"]) == {0.25}
    for statistic in ("count", ts.count):
        assert set(binned(readings(), stats=statistic).values.ravel()) == {24}


def test_the_core_names_no_plugin():
    """Outside the docstrings, that is, whose examples have to use some."""
    names = set(ts.plugins().query("kind != 'function'")["name"])
    # These are the core's words too.
    words = {"mean", "count", "bias", "kappa", "cv", "weighted", "stack", "kernel"}
    texts = {
        node.value
        for file in (ROOT / "timesift_core").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Constant)
    }
    assert texts & names <= words
