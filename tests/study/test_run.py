import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import timesift_core as ts
from support import GRAINS, fit_ridge, incumbent, predict_ridge, ridge, run_on, their_ridge


@pytest.fixture(scope="module")
def run(sim):
    return run_on(sim)


def test_a_run_is_a_ladder_and_a_selection(sim, x):
    shuffled = sim.y.reset_index().sample(frac=1, random_state=0)
    net = ts.elasticnet(n_inner=3)
    run = run_on(sim, targets=shuffled, learners=net)
    assert_allclose(
        run.candidates["score"], ts.grain_ladder(x, sim.y, net, run.folds).summary()["score"]
    )
    selection = ts.select_grain(x, sim.y, net, run.folds, n_inner=3)
    pd.testing.assert_frame_equal(run.selected.drop(columns="candidate"), selection.selected)
    assert run.verdict.startswith("The record predicts better than chance. The best grain is week")
    assert "choice on every target  elasticnet / week" in repr(run)
    assert run.chance == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("method", ["stack", "mean", "median", "weighted", "committee"])
def test_ensembles_agree_with_the_incumbent(sim, method):
    old, targets = incumbent(), sim.y.reset_index()
    theirs = old.timesift(
        targets,
        sim.readings,
        y="v*",
        id="unit",
        time="time",
        learners=their_ridge(),
        sift=old.grains(*GRAINS),
        resampling=old.cv(v=5),
        n_inner=3,
        ensemble=old.ensemble(method),
        verbose=False,
    )
    ours = run_on(sim, ensemble=method)
    assert_allclose(
        ours.predict(targets, sim.readings), theirs.predict(targets, sim.readings), atol=2e-3
    )
    expected = pd.DataFrame(theirs.estimate).query("arm == 'ensemble' and metric == 'roc_auc'")
    assert ours.headline("ensemble")["score"] == pytest.approx(expected["score"].item(), abs=2e-3)


def test_no_other_weights_lose_less_than_the_stacks(sim, run):
    members = np.stack([each.to_numpy().ravel() for each in run.oof.values()], axis=1)
    y = sim.y.to_numpy().ravel()
    best = log_loss(y, members @ list(run.weights.values()))
    assert all(
        best <= log_loss(y, members @ w) for w in np.random.default_rng(0).dirichlet([0.5] * 3, 50)
    )


@pytest.mark.parametrize("method", ["stack", "weighted", "committee"])
def test_a_test_folds_responses_change_nothing_fitted_or_weighted_for_it(sim, folds, method):
    test = folds.fold == 3
    flipped = sim.y.mask(pd.Series(test, sim.y.index), 1 - sim.y, axis=0)
    one, other = (
        run_on(sim, targets=y.reset_index(), resampling=folds, ensemble=method)
        for y in (sim.y, flipped)
    )
    assert one.fold_weights.loc[3].equals(other.fold_weights.loc[3])
    for part in ("ladder", "procedure"):
        for arm, p in getattr(one, part).predictions.items():
            assert_array_equal(p[test], getattr(other, part).predictions[arm][test])


def test_no_fit_runs_twice(sim):
    seen = []
    spy = ts.learner(
        "spy", lambda x, y: seen.append((x.grain, x.units)) or fit_ridge(x, y), predict_ridge
    )
    run_on(sim, learners=spy, keep_fits=True, n_jobs=1)
    assert len(seen) == len(set(seen)) == 3 * (5 * 3 + 5 + 1)


def test_predictions_are_labelled_and_columns_match_by_name(sim, x, run):
    targets = sim.y.reset_index().iloc[[9, 2, 5], ::-1]
    p = run.predict(targets, sim.readings.iloc[::-1, ::-1], "ridge / week")
    assert list(p.index) == list(targets["unit"])
    assert_allclose(p, predict_ridge(fit_ridge(x["week"], sim.y.to_numpy()), x["week"])[[9, 2, 5]])
    cut = ts.decision_threshold(sim.y["v02"], run.oof["week|ridge"]["v02"])
    assert_array_equal(
        run.predict(targets, sim.readings, "week|ridge", "presence")["v02"], p["v02"] >= cut
    )


def test_spread_is_the_members_sd(sim):
    run, tables = run_on(sim, ensemble="mean", n_inner=None), (sim.y.reset_index(), sim.readings)
    members = [run.predict(*tables, name) for name in run.oof]
    assert_allclose(run.predict(*tables, type="spread"), np.std(members, axis=0, ddof=1))
    assert run.estimate is None
    assert "no honest score" in run.verdict


def test_a_record_that_stops_inside_the_last_bin_is_refused(sim, run):
    short = sim.readings[sim.readings["time"] < "2021-12-05"]
    with pytest.raises(ts.RecordError, match="thin bin"):
        run.predict(sim.y.reset_index(), short, "month|ridge")


def test_no_grain_beats_chance_on_noise():
    null = ts.simulate_records(120, "none", 4, 0.3, days=90, step_hours=24)
    assert run_on(null).verdict.startswith("No grain beat chance")
    assert run_on(null, metric="tss").chance > 0.2


def test_a_lower_is_better_metric_weighs_the_better_more(sim):
    run = run_on(sim, metric="brier", ensemble="weighted")
    assert max(run.weights, key=run.weights.get) == run.choice
    assert run.choice == run.candidates.sort_values("score")["candidate"].iloc[0]


@pytest.mark.parametrize(
    ("response", "metric"), [("continuous", "r_squared"), ("count", "poisson_deviance")]
)
@pytest.mark.parametrize("sift", ["week", GRAINS])
def test_a_single_numeric_response(sim, response, metric, sift):
    counts = np.random.default_rng(0).poisson(np.exp(1 + 0.8 * sim.driver[:, 0]))
    targets = pd.DataFrame({"unit": sim.y.index, "v": counts})
    run = run_on(
        sim, targets=targets, learners="elasticnet:n_inner=4", response=response, sift=sift
    )
    assert (run.metric, run.beats_chance) == (metric, True)
    assert "roc_auc" not in set(run.estimate["metric"])
    assert np.corrcoef(run.predict(targets, sim.readings)["v"], counts)[0, 1] > 0.7


def test_static_predictors_numeric_and_categorical(sim):
    rng = np.random.default_rng(0)
    targets = pd.DataFrame(
        {
            "unit": sim.y.index,
            "soil": rng.choice(["clay", "peat", "sand"], 120),
            "slope": rng.normal(size=120),
        }
    )
    targets["v"] = 2.0 * (targets["soil"] == "peat") + targets["slope"]
    options = {
        "targets": targets,
        "static": ["soil", "slope"],
        "learners": "elasticnet",
        "response": "continuous",
        "n_inner": None,
    }
    run = run_on(sim, sift="month", **options)
    assert run.candidates["score"][0] > 0.95
    assert_allclose(run.predict(targets[::-1], sim.readings)["v"], targets["v"][::-1], atol=0.3)
    assert run_on(attrs.evolve(sim, readings=None), **options).candidates["score"][0] > 0.95
    with pytest.raises(ts.TimesiftError, match="'loam'"):
        run.predict(targets.assign(soil="loam"), sim.readings)


def test_representations_and_a_pinned_learner(sim):
    pinned = attrs.evolve(ridge, name="pinned", data=ts.grain("week", ["min", "max"]))
    run = run_on(
        sim,
        sift=[ts.grains("auto"), ts.multigrain(["week", "month"])],
        learners=[ridge, pinned],
        n_inner=None,
    )
    bins = dict(zip(run.candidates["candidate"], run.candidates["bins"]))
    assert bins == {
        "ridge / halfday": 240,
        "ridge / day": 120,
        "ridge / week": 18,
        "ridge / month": 4,
        "ridge / season": 2,
        "ridge / multigrain": 22,
        "pinned / week min+max": 18,
    }


def test_repeated_cross_validation(sim):
    run = run_on(sim, resampling=ts.cv(v=4, repeats=2))
    singles = [
        run_on(sim, resampling=ts.cv(v=4, seed=seed), n_inner=None).candidates["score"]
        for seed in (1, 2)
    ]
    assert_allclose(run.candidates["score"], np.mean(singles, axis=0))
    assert run.selected["fold"].tolist() == list(range(1, 9))


def test_targets_that_share_a_logger_stay_together(sim):
    targets = pd.concat([sim.y.reset_index()] * 2, ignore_index=True)
    run = run_on(sim, targets=targets)
    assert pd.Series(run.folds.fold).groupby(run.folds.group).nunique().max() == 1
    assert len(set(run.folds.group)) == 120
    assert run.predict(targets, sim.readings).index.equals(targets.index)
    with pytest.raises(ts.TimesiftError, match="group='nest'"):
        run_on(sim, targets=targets.assign(unit=sim.y.index[0]))
