"""The default learners, their shared inner fits, and the one procedure that a run reports."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import timesift_core as ts
from support import fit_ridge, predict_ridge

SIM = ts.simulate_records(
    90, "lag", 2, days=56, step_hours=24, response="continuous", r_squared=0.7
)
PLOTS = SIM.y.reset_index().assign(
    site=np.arange(90) // 3, east=np.arange(90) % 10, north=np.arange(90) // 10
)


def run_on(plots=PLOTS, **more):
    usual = {"sift": ["week", "month"], "resampling": ts.cv(5), "response": "continuous"}
    return ts.timesift(plots, SIM.readings, y="v*", id="unit", **usual | more)


@pytest.fixture(scope="module")
def run():
    return run_on()


def test_the_headline_the_gain_and_the_predictions_are_of_one_procedure(run):
    assert set(run.candidates["learner"]) == {"elasticnet", "extra_trees", "kernel", "window"}
    assert run.best_grain == "week"
    y = SIM.y.loc[run.held_out.index]
    blind = np.array([y[run.folds.fold != fold].mean() for fold in run.folds.fold])
    skill = 1 - ((y - run.held_out) ** 2).sum() / ((y - blind) ** 2).sum()
    assert run.headline()["score"] == pytest.approx(skill.mean())
    assert run.gain["diff"] == pytest.approx(skill.mean())
    mixed = sum(
        weight * run.predict(PLOTS, SIM.readings, name) for name, weight in run.weights.items()
    )
    assert_allclose(run.predict(PLOTS, SIM.readings), mixed)


def test_a_folds_prediction_is_that_of_a_run_without_it(run):
    test = run.folds.fold == 1
    for name, weight in run.fold_weights.loc[1].items():
        assert weight >= 0
        alone = ts.fit_learner(
            run.ladder.arms[name].learner,
            run.ladder.arms[name].x.take(np.flatnonzero(~test)),
            SIM.y[~test],
            "continuous",
        )
        assert_allclose(alone.predict(run.ladder.arms[name].x)[test], run.oof[name][test], 1e-6)


@pytest.mark.parametrize(("v", "fits"), [(5, 16), (10, 26), (4, 25)])
def test_searches_share_their_fits(v, fits):
    seen = []
    spy = ts.learner("spy", lambda x, y: seen.append(x.grain) or fit_ridge(x, y), predict_ridge)
    run_on(learners=spy, n_inner="shared", resampling=ts.cv(v), n_jobs=1)
    assert seen.count("week") == fits


@pytest.mark.parametrize("v", [5, 7, 10])
def test_shared_fits_tell_a_fold_nothing_of_its_own_responses(v):
    folds = ts.fold_map(SIM.y, v, group=PLOTS["site"].to_numpy())
    test = folds.fold == 2
    moved = PLOTS.assign(v01=PLOTS["v01"] + 9 * test, v02=PLOTS["v02"].mask(test, 0))
    one, other = (
        run_on(
            plots, learners="kernel:steps=2", n_inner="shared", ensemble="hedged", resampling=folds
        )
        for plots in (PLOTS, moved)
    )
    assert_array_equal(one.held_out[test], other.held_out[test])
    assert not np.allclose(one.held_out[~test], other.held_out[~test])


def test_shared_fits_keep_a_buffer():
    def fit(x, y):
        return PLOTS.set_index("unit").loc[list(x.units), ["east", "north"]].to_numpy()

    def predict(places, x):
        own = PLOTS.set_index("unit").loc[list(x.units), ["east", "north"]].to_numpy()
        nearest = np.linalg.norm(own[:, None] - places, axis=2).min(axis=1)
        return np.column_stack([nearest, nearest])

    zeros = PLOTS.assign(v01=np.arange(90) % 2 * 1e-3, v02=np.arange(90) % 2 * 1e-3)
    run = run_on(
        zeros, learners=ts.learner("distance", fit, predict), coords=("east", "north"),
        resampling=ts.spatial_cv(v=6, buffer=1.5), n_inner="shared", metric="mae", n_jobs=1,
    )  # fmt: skip
    assert run.inner["score"].min() > 1.99


def test_the_hedge_is_the_mean_unless_the_stack_clearly_beats_it():
    truth = SIM.y.to_numpy()
    noises = np.random.default_rng(0).normal(size=(2, *truth.shape))
    rows = pd.Series(np.arange(90), SIM.y.index)

    def weights(*spreads):
        learners = {
            str(at): ts.learner(
                "noisy",
                lambda x, y: None,
                lambda _, x, p=truth + spread * noise: p[rows[list(x.units)]],
            )
            for at, (spread, noise) in enumerate(zip(spreads, noises))
        }
        run = run_on(learners=learners, sift="week", ensemble="hedged", n_inner=None)
        return list(run.weights.values())

    assert weights(1, 1.1) == pytest.approx([0.5, 0.5], abs=0.01)
    assert weights(0.1, 3) == pytest.approx([1, 0], abs=0.01)


def test_defaults_that_do_not_suit_are_left_out():
    plots = PLOTS.assign(kind=np.where(PLOTS["east"] < 5, "bog", "heath"))
    run = ts.timesift(plots, y="kind", static="east", response="multiclass", n_inner=None)
    assert list(run.candidates["learner"]) == ["elasticnet", "extra_trees", "kernel"]
    assert r2_score(plots["kind"] == "bog", run.held_out["bog"]) > 0.9


def test_real_skill_among_few_groups_does_not_pass_for_chance():
    site = np.arange(200) // 10
    rng = np.random.default_rng(0)
    level = rng.normal(size=20)[site] + 0.3 * rng.normal(size=200)
    plots = pd.DataFrame({"site": site, "height": level, "fern": level > 0})
    run = ts.timesift(
        plots, y="fern", static="height", group="site", learners="tree", resampling=ts.cv(5)
    )
    assert run.chance == pytest.approx(0.5)


def test_a_member_that_explodes_does_not_ruin_the_ensemble():
    def wild(model, x):
        return predict_ridge(model, x) + 1e3 * (np.array(x.units) == SIM.y.index[0])[:, None]

    learners = {"a": "kernel", "b": "extra_trees", "wild": ts.learner("wild", fit_ridge, wild)}
    run = run_on(learners=learners, sift="week", ensemble="hedged", n_inner="shared")
    assert run.weights["wild / week"] < 0.01
    assert run.headline()["score"] > 0.8 * run.candidates["score"].max()


def test_a_runs_contrasts_are_of_its_best_learner_by_default(run):
    best = run.candidates.query("learner != 'window'").nlargest(1, "score")["learner"].item()
    assert set(ts.grain_contrasts(run)["learner"]) == {best}


def test_an_ensemble_without_a_method_keeps_the_hedge(run):
    assert run_on(ensemble=ts.ensemble()).weights == run.weights
    with pytest.raises(ts.TimesiftError, match="'hedged' has no `decay`"):
        run_on(ensemble=ts.ensemble(decay=2))


@pytest.mark.parametrize("procedure", [ts.grain_ladder, ts.select_grain])
def test_repeats_that_would_do_nothing_are_refused(procedure):
    values = np.random.default_rng(0).normal(size=(40, 2))
    x = {name: ts.TimesiftMatrix.from_array(values) for name in "ab"}
    with pytest.raises(ts.TimesiftError, match=r"ts.cv\(repeats=3\)"):
        procedure(x, values[:, 0] > 0, "tree", repeats=3)
