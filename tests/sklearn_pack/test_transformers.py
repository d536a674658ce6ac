"""scikit-learn transformers as steps of a pipeline."""

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import timesift_core as ts

RNG = np.random.default_rng(0)
X = ts.TimesiftMatrix.from_array(RNG.normal(size=(60, 3, 2)) * [1, 5])
Y = X.flat()[:, 1] + RNG.normal(0, 0.1, 60)


def fitted(step, x=X, y=Y):
    return ts.fit_learner(ts.pipeline(step, KNeighborsRegressor()), x, y, "continuous")


@pytest.mark.parametrize(
    "step",
    [
        PCA(2),
        StandardScaler(),
        SelectKBest(f_regression, k=2),
        make_pipeline(StandardScaler(), PCA(2)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_step_gives_what_scikit_learns_pipeline_does_also_once_saved(step, tmp_path):
    ts.save(fitted(step), tmp_path / "fit")
    expected = make_pipeline(step, KNeighborsRegressor()).fit(X.flat(), Y).predict(X.flat())
    assert_allclose(ts.load(tmp_path / "fit").predict(X)[:, 0], expected)


def test_a_regressor_that_transforms_is_a_step_too():
    made = fitted(PLSRegression(2)).steps[0].apply(X).flat()
    assert_allclose(made, PLSRegression(2).fit(X.flat(), Y).transform(X.flat()))


def test_a_scaler_keeps_the_bins_and_scales_static_predictors():
    x = attrs.evolve(X, static=1000 * Y[:, None], static_names=("elevation",))
    made = fitted(StandardScaler(), x).steps[0].apply(x)
    assert made.bins == x.bins
    assert_allclose(made.flat(), StandardScaler().fit_transform(x.flat()))


def test_a_selector_keeps_the_columns_of_every_response():
    y = np.column_stack([Y, Y, X.flat()[:, 4] + Y / 10])
    y[:5, 2] = np.nan
    made = fitted(SelectKBest(f_regression, k=1), y=y).steps[0].apply(X)
    assert_allclose(made.flat(), X.flat()[:, [1, 4]])


def test_tune_reaches_a_transformers_parameters():
    pipeline = ts.pipeline(PCA(1), KNeighborsRegressor())
    assert pipeline.name == "PCA(n_components=1)+KNeighborsRegressor"
    tuned = ts.tune(pipeline, {"PCA__n_components": [1, 6]}, n_inner=3)
    assert ts.fit_learner(tuned, X, Y, "continuous").model["v01"].chosen == 1


def test_a_transformer_is_no_learner():
    with pytest.raises(ts.TimesiftError, match="transform"):
        ts.fit_learner(PCA(2), X, Y, "continuous")
