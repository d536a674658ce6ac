"""`extra_trees` and `kernel`, against scikit-learn and planted truths."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score

import timesift_core as ts
from timesift_shapes.features import feature_table

matrix = ts.TimesiftMatrix.from_array
both = pytest.mark.parametrize("name", ["extra_trees", "kernel"])
RNG = np.random.default_rng(0)
LEVEL = RNG.normal(size=900)
X = matrix(LEVEL[:, None] + RNG.normal(size=(900, 24)))
TRAIN, NEW = np.arange(400), np.arange(400, 900)


def predicted(name, y, response, offset=None, **more):
    own, new = (None, None) if offset is None else (offset[TRAIN], offset[NEW])
    fit = ts.fit_learner(name, X.take(TRAIN), y[TRAIN], response, offset=own, **more)
    return fit.predict(X.take(NEW), offset=new)


def test_the_trees_predict_as_scikit_learns_do():
    y = np.column_stack([np.sin(2 * LEVEL), LEVEL**2]) + 0.3 * RNG.normal(size=(900, 2))
    y /= y[TRAIN].std(axis=0)
    table = feature_table(X)
    theirs = ExtraTreesRegressor(200, max_features=0.2, min_samples_leaf=3, random_state=0)
    expected = theirs.fit(table[TRAIN], y[TRAIN]).predict(table[NEW])
    assert r2_score(expected, predicted("extra_trees", y, "continuous")) > 0.98


@both
def test_an_optimum_is_found_in_any_unit(name):
    y = np.exp(-(LEVEL**2))
    p = predicted(name, y, "continuous")
    assert r2_score(y[NEW], p) > 0.75
    kelvin = attrs.evolve(X, values=X.values * 1e3 + 1e6)
    fit = ts.fit_learner(name, kelvin.take(TRAIN), y[TRAIN] * 1e9 + 1e12, "continuous")
    assert r2_score(p, (fit.predict(kelvin.take(NEW)) - 1e12) / 1e9) > 0.99


@both
def test_rare_species_get_their_probabilities(name):
    truth = expit(1.5 * LEVEL[:, None] - [4, 3, 0])
    y = (np.random.default_rng(1).random(truth.shape) < truth).astype(float)
    p = predicted(name, y, "presence_absence")
    assert_allclose(p.mean(axis=0), truth[NEW].mean(axis=0), atol=0.03)
    assert np.abs(p - truth[NEW]).mean() < 0.06
    assert 0 < p.min() < p.max() < 1


@both
@pytest.mark.parametrize("response", ["continuous", "count", "presence_absence"])
def test_an_offset_that_follows_the_record_is_not_learnt_twice(name, response):
    rng = np.random.default_rng(2)
    offset = 0.7 * LEVEL + rng.normal(size=900)
    eta = 0.5 + offset - 0.5 * LEVEL
    truth, y = {
        "continuous": (eta, eta + 0.3 * rng.normal(size=900)),
        "count": (np.exp(eta), rng.poisson(np.exp(eta))),
        "presence_absence": (expit(eta), 1 * (rng.random(900) < expit(eta))),
    }[response]
    p = predicted(name, y, response, offset)
    assert r2_score(truth[NEW], p) > 0.65
    assert p.mean() == pytest.approx(truth[NEW].mean(), rel=0.1)


@both
def test_a_missing_response_is_no_zero_and_no_average(name):
    y = np.column_stack([LEVEL, 10 - LEVEL])
    holes = y.copy()
    holes[np.random.default_rng(3).random(900) < 0.7, 1] = np.nan
    assert r2_score(y[NEW, 1], predicted(name, holes, "continuous")[:, 1]) > 0.88


@both
def test_heavy_units_decide(name):
    heavy = np.arange(900) % 2 == 0
    y = np.where(heavy, LEVEL, -LEVEL)
    p = predicted(name, y, "continuous", weights=np.where(heavy, 100, 1)[TRAIN])
    assert r2_score(LEVEL[NEW], p) > 0.7


@both
def test_classes_get_shares_that_sum_to_one(name):
    labels = np.digitize(LEVEL, [-0.5, 0.5])
    p = predicted(name, labels, "multiclass")
    assert_allclose(p.sum(axis=1), 1)
    assert (p.argmax(axis=1) == labels[NEW]).mean() > 0.8


@both
def test_a_static_predictor_counts_beside_the_record(name):
    soil = RNG.normal(size=(900, 1))
    x = attrs.evolve(X, static=soil, static_names=("soil",))
    fit = ts.fit_learner(name, x.take(TRAIN), np.abs(soil[TRAIN]), "continuous")
    assert r2_score(np.abs(soil[NEW]), fit.predict(x.take(NEW))) > 0.6


def test_anchors_stand_for_all_units():
    y = np.sin(2 * LEVEL) + 0.3 * RNG.normal(size=900)
    assert r2_score(*(predicted(f"kernel:anchors={n}", y, "continuous") for n in (400, 200))) > 0.98


def test_a_kernel_that_only_recognises_groups_is_flattened():
    rng = np.random.default_rng(4)
    site = np.arange(300) // 15
    x = matrix(rng.normal(size=(20, 24))[site] + 0.05 * rng.normal(size=(300, 24)))
    y = rng.normal(size=20)[site]
    new = matrix(rng.normal(size=(200, 24)))
    spreads = [
        ts.fit_learner("kernel", x, y, "continuous", group=group).predict(new).std()
        for group in (None, site)
    ]
    assert spreads[1] < 0.6 * spreads[0]


def test_the_spatial_field_finds_a_pattern_that_the_record_lacks():
    rng = np.random.default_rng(5)
    east, north = rng.uniform(0, 1, (2, 300))
    plots = pd.DataFrame({"x": 5e5 + 1e4 * east, "y": 47 + north, "soil": rng.normal(size=300)})
    plots["mass"] = np.sin(8 * east) * np.cos(6 * north) + 0.2 * rng.normal(size=300)
    run = ts.timesift(
        plots, y="mass", static="soil", coords=("x", "y"), response="continuous", n_inner=None,
        learners={"plain": "kernel", "field": ts.kernel(spatial=True)}, resampling=ts.cv(3),
    )  # fmt: skip
    plain, field = run.candidates["score"]
    assert plain < 0.05 < 0.7 < field


def test_damaged_trees_are_refused():
    forest = ts.fit_learner("extra_trees:trees=2", X, LEVEL, "continuous").model
    with pytest.raises(ts.TimesiftError, match="damaged"):
        attrs.evolve(forest, left=forest.left + 10_000)


def test_dummies_without_effect_do_not_stunt_the_trees():
    plots = pd.DataFrame({"height": LEVEL, "soil": np.arange(900) % 8, "mass": np.sin(2 * LEVEL)})
    options = {"learners": "extra_trees", "response": "continuous", "resampling": ts.cv(2)}
    run = ts.timesift(plots, y="mass", static="height", categorical="soil", n_inner=None, **options)
    assert run.candidates["score"].item() > 0.8


def test_the_kernel_keeps_a_species_that_only_the_first_years_had():
    year = 2010 + np.arange(160) // 20
    fern = (year < 2013) & (np.arange(160) % 3 == 0)
    plots = pd.DataFrame(
        {"year": year, "height": LEVEL[:160], "fern": fern, "moss": LEVEL[:160] > 0}
    )
    options = {"learners": "kernel", "resampling": ts.forward_cv("year"), "n_inner": None}
    run = ts.timesift(plots, y=["fern", "moss"], static="height", **options)
    assert run.predict(plots)["fern"].mean() == pytest.approx(fern.mean(), abs=0.01)
