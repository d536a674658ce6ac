"""The LightGBM learner."""

import pickle

import numpy as np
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
