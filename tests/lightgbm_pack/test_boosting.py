"""The LightGBM learner."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import matrix_of

VALUES = np.random.default_rng(0).normal(size=(200, 3))
X = matrix_of(VALUES)
STEP = np.where(VALUES[:, 0] > 0, 1.0, -1.0)


def test_a_planted_step_is_found_whatever_the_unit_of_the_response():
    plain = ts.fit_learner("boosting", X, STEP, "continuous").predict(X)
    tiny = ts.fit_learner("boosting", X, 1e-9 * STEP, "continuous").predict(X)
    assert ts.r_squared(STEP, plain) > 0.9
    assert_allclose(1e9 * tiny, plain, atol=1e-6)


def test_a_model_that_has_predicted_is_pickled_without_lightgbm():
    model = ts.fit_learner("boosting", X, STEP, "continuous").model["v01"]
    expected = model.predict(X)
    pickled = pickle.dumps(model)
    assert b"lightgbm.basic" not in pickled
    assert_array_equal(pickle.loads(pickled).predict(X), expected)


def planted(head, offset):
    """A response with a step in the first column, and the family that fits it."""
    rng = np.random.default_rng(1)
    eta = 0.7 * STEP + offset
    families = sm.families
    return {
        "continuous": (eta + rng.normal(size=200), families.Gaussian()),
        "count": (rng.poisson(np.exp(eta)), families.Poisson()),
        "cover": (ts.expit(eta + rng.normal(size=200)).round(1), families.Binomial()),
        "negative_binomial": (
            rng.negative_binomial(2, 2 / (2 + np.exp(eta))),
            families.NegativeBinomial(alpha=0.5),
        ),
    }[head]


@pytest.mark.parametrize("offset", [None, 1 + VALUES[:, 1]], ids=["plain", "offset"])
@pytest.mark.parametrize("head", ["continuous", "count", "cover", "negative_binomial"])
def test_stumps_on_a_factor_reach_the_weighted_glm(head, offset):
    y, family = planted(head, 0 if offset is None else offset)
    weights = np.exp(VALUES[:, 2] / 2)
    x = matrix_of(STEP[:, None])
    stumps = ts.boosting(subsample=1, shrinkage=0.3)
    response = "negative_binomial:theta=2" if head == "negative_binomial" else head
    fit = ts.fit_learner(stumps, x, y, response, offset=offset, weights=weights)
    glm = sm.GLM(y, sm.add_constant(STEP), family, offset=offset, var_weights=weights).fit()
    assert_allclose(fit.predict(x, offset=offset)[:, 0], glm.fittedvalues, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("units", [6, 200])
def test_overdispersed_counts_without_a_predictor_get_their_mean(units):
    y = np.tile([0, 0, 9], 200)[:units]
    x = matrix_of(np.zeros((units, 2)))
    assert_allclose(ts.fit_learner("boosting", x, y, "negative_binomial").predict(x), y.mean())


def test_stumps_on_a_factor_reach_its_class_frequencies():
    labels = np.digitize(STEP / 2 + VALUES[:, 1], [-0.5, 0.5])
    x = matrix_of(STEP[:, None])
    p = ts.fit_learner(ts.boosting(subsample=1, shrinkage=0.3), x, labels, "multiclass").predict(x)
    assert_allclose(p[STEP > 0][0], np.eye(3)[labels[STEP > 0]].mean(axis=0), atol=1e-3)


def test_an_offset_moves_the_log_odds_of_a_presence_and_is_saved(tmp_path):
    fit = ts.fit_learner("boosting", X, VALUES[:, 0] > 1, offset=VALUES[:, 1])
    ts.save(fit, tmp_path / "fit")
    low = fit.predict(X, offset=np.zeros(200))
    high = ts.load(tmp_path / "fit").predict(X, offset=np.ones(200))
    assert_allclose(ts.link("sigmoid", high) - ts.link("sigmoid", low), 1)
