"""The features, against their formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import timesift_core as ts
from timesift_shapes.features import feature_table

matrix = ts.TimesiftMatrix.from_array


def test_each_feature_is_what_its_formula_says():
    series = np.random.default_rng(0).normal(size=(5, 156))
    means = [series.reshape(5, count, -1).mean(axis=2) for count in (1, 4, 12, 52)]
    twelfths = means[2]
    expected = [
        *means,
        twelfths[:, 1:] - twelfths[:, :-1],
        twelfths.cumsum(axis=1),
        twelfths - means[0],
        np.quantile(series, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1], axis=1).T,
        series.std(axis=1)[:, None],
    ]
    assert_allclose(feature_table(matrix(series)), np.hstack(expected), atol=1e-12)


@pytest.mark.parametrize("bins", [1, 2, 5, 13, 53])
def test_a_units_features_are_its_own_at_any_length(bins):
    values = np.random.default_rng(bins).normal(size=(6, bins, 2))
    assert_allclose(feature_table(matrix(values[2:3])), feature_table(matrix(values))[2:3])


def test_the_transform_shows_the_spread_to_a_linear_learner():
    rng = np.random.default_rng(0)
    spread = rng.uniform(1, 3, 150)
    x = matrix(rng.normal(size=(150, 100)) * spread[:, None])
    net = ts.elasticnet(squares=False)
    learners = {"plain": net, "shaped": ts.pipeline("shape_features", net)}
    plain, shaped = ts.grain_ladder(x, spread, learners, ts.cv(3), "continuous").levels.values()
    assert plain < 0.1 < 0.85 < shaped
