"""The forest and the single tree."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import timesift_core as ts
from support import matrix_of


def test_forest_and_tree_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    train, new = rng.normal(size=(2, 150, 6))
    y = np.sin(2 * train[:, 0]) + train[:, 1] + rng.normal(0, 0.2, 150)
    pairs = [
        (
            ts.forest(trees=4000, min_node=1),
            RandomForestRegressor(800, max_features=2, random_state=0),
            0.045,
        ),
        (ts.tree(cp=0), DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7), 1e-9),
    ]
    for ours, theirs, tolerance in pairs:
        p = ts.fit_learner(ours, matrix_of(train), y, "continuous").predict(matrix_of(new))[:, 0]
        assert np.abs(p - theirs.fit(train, y).predict(new)).mean() < tolerance


def test_a_forest_splits_between_neighbouring_floats():
    low = np.nextafter(np.float32(1), np.float32(2))
    values = np.repeat(np.array([low, np.nextafter(low, np.float32(2))], float), 10)
    x = matrix_of(np.r_[values, -values][:, None])
    y = np.repeat([0, 1, 0, 0], 10)
    assert_allclose(
        ts.fit_learner("forest:trees=20,min_node=1", x, y, "continuous").predict(x)[:, 0],
        y,
        atol=0.1,
    )
