import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from support import fit_ridge, incumbent, matrix_of, predict_ridge, ridge, run_on, their_ridge

STATS = ["cold_day", "mean", "warm_day"]


@pytest.fixture(scope="module")
def runs(sim):
    old = incumbent()
    options = {"keep_fits": True, "n_inner": None, "ensemble": "mean", "verbose": False}
    theirs = old.timesift(
        sim.y.reset_index(),
        sim.readings,
        y="v*",
        id="unit",
        time="time",
        learners=their_ridge(),
        sift=old.grains("week", "month", stats=STATS),
        resampling=old.cv(v=5),
        **options,
    )
    return run_on(sim, sift=ts.grains("week", "month", stats=STATS), **options), theirs


@pytest.mark.parametrize("substitute", ["permute", "fold_mean", "unit_mean"])
@pytest.mark.parametrize(
    ("arm", "over"),
    [("ridge / week", "bin"), ("ridge / month", "channel"), ("ensemble", "channel")],
)
def test_occlusion_agrees_with_the_incumbent(runs, arm, over, substitute):
    options = {"over": over, "substitute": substitute, "permutations": 3}
    ours, theirs = (
        ts.occlusion(runs[0], arm, **options),
        incumbent().occlusion(runs[1], arm, **options),
    )
    for name in ("weight", "importance"):
        assert_allclose(ours[name], np.ravel(theirs[name]), atol=1e-9)


def test_occlusion_puts_the_anchor_week_first():
    sim = ts.simulate_records(200, "lag", 8, 0.3, 0.9, step_hours=6, seed=2)
    x = ts.grain_matrix(sim.readings, "unit", "time", "reading", "week")
    ladder = ts.grain_ladder(x, sim.y, "elasticnet:n_inner=5", ts.cv(5), keep_fits=True)
    weights = ts.occlusion(ladder, "week|elasticnet", permutations=5)
    heaviest = weights.loc[weights.groupby("variable")["weight"].idxmax(), "part"]
    assert heaviest.tolist() == [x.bins[anchor] for anchor in sim.design["anchor"]]


@pytest.mark.parametrize("metric", ["roc_auc", "brier"])
def test_near_copies_matter_together_though_not_alone(metric):
    rng = np.random.default_rng(0)
    driver = rng.normal(size=(300, 1))
    x = matrix_of(np.c_[driver + rng.normal(0, 0.2, (300, 12)), rng.normal(size=(300, 12))])
    ladder = ts.grain_ladder(
        x,
        rng.random(300) < ts.expit(3 * driver[:, 0]),
        ridge,
        ts.cv(5),
        metric=metric,
        keep_fits=True,
    )
    together = ts.occlusion(ladder, over="stretch", width=12)
    assert together["part"].tolist() == ["b0 to b11", "b12 to b23"]
    assert together["weight"][0] > max(0.15, 8 * ts.occlusion(ladder)["weight"].max())


def test_occlusion_needs_kept_fits(sim):
    with pytest.raises(ts.TimesiftError, match="keep_fits=True"):
        ts.occlusion(run_on(sim, n_inner=None), "week|ridge")


def test_a_curve_sweeps_one_cell_with_the_rest_at_their_mean(sim, x):
    week = x["week"]
    curve = ts.response_curve(
        run_on(sim, n_inner=None), "week|ridge", {"bin": week.bins[1], "channel": "mean"}, n=7
    )
    table = np.tile(week.flat().mean(axis=0), (7, 1))
    table[:, 1] = np.linspace(week.values[:, 1].min(), week.values[:, 1].max(), 7)
    assert_allclose(
        curve["prediction"],
        predict_ridge(fit_ridge(week, sim.y.to_numpy()), matrix_of(table)).T.ravel(),
    )


def test_an_ensembles_surface_agrees_with_the_incumbent(runs):
    week = runs[0].ladder.arms["week|ridge"].x.bins[1]
    cells = [{"bin": week, "channel": channel} for channel in ("mean", "cold_day")]
    ours = ts.response_curve(runs[0], "ensemble", *cells, "median", n=4)
    theirs = incumbent().response_curve(runs[1], "ensemble", *cells, "median", n=4)
    assert_allclose(ours["prediction"], np.transpose(theirs.prediction).ravel())
    with pytest.raises(ts.TimesiftError, match="Did you mean 'cold_day'"):
        ts.response_curve(runs[0], "ensemble", "cold")


def test_a_categorical_predictor_is_one_part_and_one_curve(sim):
    soil = np.resize(["clay", "peat", "sand"], 120)
    targets = pd.DataFrame(
        {"unit": sim.y.index, "soil": soil, "v": 3.0 * (soil == "peat") + sim.driver[:, 0] / 5}
    )
    run = run_on(
        attrs.evolve(sim, readings=None),
        targets,
        static="soil",
        learners="elasticnet",
        response="continuous",
        keep_fits=True,
    )
    assert ts.occlusion(run, over="channel")["part"].tolist() == ["soil"]
    assert_allclose(ts.response_curve(run, predictor="soil")["prediction"], [0, 3, 0], atol=0.25)
