import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import haversine_distances

import timesift_core as ts
from support import incumbent, matrix_of, run_on, their_response
from timesift_sdm.hinges import _basis

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(1300, 5))
TRAIN = matrix_of(VALUES[:300])
TEST = matrix_of(VALUES[300:])
ETA = 1.5 * VALUES[:, 0] - VALUES[:, 1] ** 2
Y = RNG.binomial(1, ts.expit(ETA))
SCHEMES = ["spatial_cv", "block_cv", "env_cv"]


@pytest.mark.parametrize("name", ["linear", "additive", "mars", "discriminant", "maxent"])
def test_learners_come_near_the_true_predictor(name):
    p = ts.fit_learner(name, TRAIN, Y[:300]).predict(TEST)
    assert ts.roc_auc(Y[300:], p) > ts.roc_auc(Y[300:], ETA[300:]) - 0.04
    assert name == "maxent" or p.mean() == pytest.approx(Y.mean(), abs=0.04)


@pytest.mark.parametrize(
    ("name", "settings", "tolerance"),
    [("envelope", {}, 0), ("maxent", {"classes": "lh", "knots": 20}, 0.01)],
)
def test_presence_only_learners_agree_with_the_incumbent(sim, x, name, settings, tolerance):
    old = incumbent()
    theirs = old.grain_matrix(sim.readings, "unit", "time", "reading", grain="month")
    expected = old.fit_learner(
        getattr(old, name)(**settings), theirs, their_response(sim.y)
    ).predict(theirs)
    assert_allclose(
        ts.fit_learner(name, x["month"], sim.y, **settings).predict(x["month"]),
        expected,
        atol=tolerance,
    )


def test_the_discriminant_is_lda_on_its_basis():
    fit = ts.fit_learner("discriminant", TRAIN, Y[:300])
    model = fit.model["v01"]
    basis = _basis((VALUES[:300] - model.scaling[0]) / model.scaling[1], model.terms)[:, 1:]
    assert_allclose(
        fit.predict(TRAIN)[:, 0],
        LinearDiscriminantAnalysis().fit(basis, Y[:300]).predict_proba(basis)[:, 1],
        atol=0.005,
    )


def test_stepwise_keeps_the_true_terms_and_mars_finds_an_interaction():
    assert {0, 6} <= set(ts.fit_learner("linear", TRAIN, Y[:300]).model["v01"].terms)
    y = np.maximum(VALUES[:, 0], 0) * np.maximum(VALUES[:, 1], 0)
    assert (
        ts.r_squared(
            y[300:], ts.fit_learner("mars:degree=2", TRAIN, y[:300], "continuous").predict(TEST)
        )
        > 0.95
    )


def test_a_wide_matrix_is_refused_or_skipped_before_fitting(sim):
    with pytest.raises(ts.TimesiftError, match="at most 120 columns"):
        ts.fit_learner("additive", matrix_of(RNG.normal(size=(300, 200))), Y[:300])
    with pytest.warns(ts.TimesiftWarning, match="envelope / halfday is not fitted"):
        assert list(run_on(sim, learners="envelope", sift=["halfday", "month"]).oof) == [
            "envelope / month"
        ]


def test_a_suitability_is_calibrated_for_the_stack_and_gets_no_brier_score(sim):
    run = run_on(sim, learners=["maxent", "envelope"], sift="month", ensemble="mean")
    brier = run.estimate.query("metric == 'brier' and interval == 'variables'").set_index("arm")[
        "score"
    ]
    assert brier.isna().to_dict() == {"selected": True, "ensemble": False}
    assert_allclose(run.predict(sim.y.reset_index(), sim.readings).mean(), sim.y.mean(), atol=0.06)
    with pytest.raises(ts.TimesiftError, match="gives a suitability"):
        run_on(sim, learners="maxent", metric="brier")


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("names", [("east", "north"), ("lat", "lon")])
def test_sites_stay_whole_and_a_rare_species_is_spread(sim, scheme, names):
    rng = np.random.default_rng(1)
    site = np.arange(120) // 10
    places = rng.uniform(40, 50, (12, 2))[site] + rng.normal(0, 0.02, (120, 2))
    targets = sim.y.reset_index().assign(
        v_rare=np.isin(np.arange(120), [3, 25, 47, 61, 99]), **dict(zip(names, places.T))
    )
    run = run_on(sim, targets, coords=names, resampling=scheme, sift="month")
    assert pd.Series(run.folds.fold).groupby(site).nunique().max() == 1
    scorable = run.cells.table.query("variable == 'v_rare'")["scorable"].sum()
    assert scorable >= (4 if scheme == "env_cv" else 5)
    assert len(ts.plot(run.folds).collections) == 5


def test_a_buffer_in_kilometres_holds_across_the_date_line(sim, x):
    rng = np.random.default_rng(2)
    places = pd.DataFrame(
        {"lon": (rng.uniform(176, 184, 120) + 180) % 360 - 180, "lat": rng.uniform(60, 64, 120)},
        sim.y.index,
    )
    folds = ts.grain_ladder(x["month"], sim.y, "linear", ts.spatial_cv(places, buffer=30)).folds
    kilometres = 6371.0088 * haversine_distances(np.radians(places[["lat", "lon"]]))
    for train, test in folds.splits():
        assert_array_equal(train, np.flatnonzero(kilometres[:, test].min(axis=1) > 30))


def test_spatial_folds_remove_the_false_skill_of_spatial_noise():
    rng = np.random.default_rng(3)
    places = rng.random((400, 2))
    fields = np.linalg.cholesky(
        np.exp(-((cdist(places, places) / 0.1) ** 2)) + 1e-6 * np.eye(400)
    ) @ rng.normal(size=(400, 40))
    targets = (
        pd.DataFrame(fields[:, :30])
        .add_prefix("env")
        .join(pd.DataFrame(fields[:, 30:] > 0).add_prefix("sp"))
    )
    targets[["east", "north"]] = places
    options = {
        "y": "sp*",
        "static": "env*",
        "learners": "forest:trees=100",
        "n_inner": None,
        "coords": ("east", "north"),
    }
    random, spatial, buffered = (
        ts.timesift(targets, resampling=scheme, **options).candidates["score"][0]
        for scheme in ("cv:v=5", None, ts.spatial_cv(buffer=0.1))
    )
    assert random > 0.85
    assert spatial < 0.65
    assert buffered == pytest.approx(0.5, abs=0.05)


def test_pseudo_absences():
    pool = pd.DataFrame(RNG.uniform(0, 10, (500, 3)), columns=["x", "y", "warmth"])
    presences = pool.query("x < 3 and 4 < warmth < 6")
    rest = ts.pseudo_absences(pool, presences, len(pool) - len(presences))
    assert sorted([*rest.index, *presences.index]) == list(range(500))
    outside = ts.pseudo_absences(pool, presences, 100, "envelope", env=["warmth"], quantile=0)
    assert not outside["warmth"].between(presences["warmth"].min(), presences["warmth"].max()).any()
    ring = ts.pseudo_absences(
        pool, presences, 30, "distance", coords=["x", "y"], dist_min=2, dist_max=4
    )
    assert pd.Series(cdist(ring[["x", "y"]], presences[["x", "y"]]).min(axis=1)).between(2, 4).all()
    with pytest.raises(ts.TimesiftError, match="qualify"):
        ts.pseudo_absences(pool, presences, 500)


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
def test_a_projection_equals_predict_on_its_cells(sim, tmp_path):
    targets = sim.y.reset_index().assign(slope=np.linspace(0, 1, 120))
    run = run_on(sim, targets, static="slope", learners="elasticnet:n_inner=3", n_inner=None)
    cube = sim.readings["reading"].to_numpy().reshape(-1, 10, 12).copy()
    cube[:, 0, 0] = np.nan
    cube[50:90, 0, 1] = np.nan
    coords = {
        "time": sim.readings["time"].unique(),
        "lat": np.linspace(47, 46, 10),
        "lon": np.linspace(9, 11, 12),
    }
    grid = xr.Dataset(
        {
            "reading": (tuple(coords), cube),
            "slope": (("lat", "lon"), targets["slope"].to_numpy().reshape(10, 12)),
        },
        coords,
    )
    now = ts.project(run, grid, chunk=7)
    for layer, kind in (
        ("probability", "response"),
        ("presence", "presence"),
        ("spread", "spread"),
    ):
        flat = now[layer].to_numpy().reshape(3, -1).T
        assert np.isnan(flat[:2]).all()
        assert_allclose(flat[2:], run.predict(targets, sim.readings, type=kind)[2:], atol=1e-7)
    now.to_netcdf(tmp_path / "now.nc")
    assert xr.load_dataset(tmp_path / "now.nc")["lat"].equals(grid["lat"])

    later = ts.project(run, grid.assign(reading=grid["reading"] + 1))
    assert float(later["extrapolation"].mean()) > float(now["extrapolation"].max()) == 0
    change = ts.range_change(now, later)
    lost = ((now["presence"] == 1) & (later["presence"] == 0)).sum(["lat", "lon"])
    assert_allclose(change["percent_loss"], 100 * lost / now["presence"].sum(["lat", "lon"]))
    assert_array_equal(sum(change[name] for name in ("absent", "lost", "kept", "gained")), 118)
    assert all(ts.plot(each).has_data() for each in (now, change, later["extrapolation"]))
    with pytest.raises(ts.TimesiftError, match="not from the period"):
        ts.project(run, grid.assign_coords(time=grid["time"] + pd.Timedelta(days=365)))
