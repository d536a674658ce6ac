"""A transform sees its training units alone, once for all learners."""

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import timesift_core as ts
from support import numeric_ridge, ridge


@pytest.mark.parametrize("bins", [6, 90])
def test_pca_gives_scikit_learns_components(bins):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, bins)).cumsum(axis=1)
    x = ts.TimesiftMatrix.from_array(values)
    last = ts.learner("last", lambda x, y: None, lambda _, x: x.values[:, -1, 0], "separate")
    fit = ts.fit_learner(
        ts.pipeline(ts.pca(3), last), x.take(np.arange(40)), values[:40, 0], "continuous"
    )
    expected = PCA(3, svd_solver="full").fit(values[:40]).transform(values)[:, 2]
    assert_allclose(
        np.abs(fit.predict(x)[:, 0]) * values[:40].var(axis=0).mean() ** 0.5, np.abs(expected)
    )


def test_a_transform_is_fitted_once_in_each_training_set(sim, x, folds):
    seen = []

    @attrs.frozen
    class Noting(ts.pca):
        name = "noting"

        def fit(self, task):
            seen.append(set(task.x.units))
            return super().fit(task)

    learners = [ts.pipeline(Noting(), each) for each in (ridge, "tree")]
    ts.grain_ladder(x["week"], sim.y, learners, folds, n_jobs=2)
    assert seen == [set(np.array(folds.units)[train]) for train, _ in folds.splits()]


def test_tune_reaches_a_step_and_the_traits_survive(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 4)) * [9, 6, 3, 1]
    x = ts.TimesiftMatrix.from_array(values)
    tuned = ts.tune(ts.pipeline("pca", "elasticnet"), {"pca__n_components": [1, 3]})
    assert (tuned.weighted, tuned.multi) == (ts.elasticnet.weighted, ts.elasticnet.multi)
    fit = ts.fit_learner(tuned, x, values[:, 2], "continuous")
    assert ts.pearson(values[:, 2], fit.predict(x)) > 0.95
    ts.save(fit, tmp_path / "fit")
    assert_allclose(ts.load(tmp_path / "fit").predict(x), fit.predict(x))


def test_a_sequence_learner_is_refused_after_components(sim, x):
    with pytest.raises(ts.TimesiftError, match="pca gives none"):
        ts.grain_ladder(x["week"], sim.y, ts.pipeline("pca", "window"))


def test_a_ladder_has_each_arms_fitting_time(sim, x, folds):
    ladder = ts.grain_ladder(x, sim.y, numeric_ridge, folds, "continuous")
    by_arm = ladder.table.groupby("grain", sort=False)["seconds"].first()
    assert (by_arm > 0).all()
    assert by_arm.tolist() == ladder.summary()["seconds"].tolist()
