"""The forest and the single tree."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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


RNG = np.random.default_rng(1)
TRAIN, NEW = RNG.normal(size=(2, 200, 4))
LABELS = np.array(list("abc"))[(2 * TRAIN[:, :3] + RNG.gumbel(size=(200, 3))).argmax(axis=1)]
WEIGHTS = RNG.uniform(0.2, 3, 200)


@pytest.mark.parametrize("min_node", [1, 10])
def test_a_forest_of_classes_agrees_with_scikit_learn(min_node):
    ours = ts.forest(trees=3000, min_node=min_node)
    p = ts.fit_learner(ours, matrix_of(TRAIN), LABELS, "multiclass").predict(matrix_of(NEW))
    # scikit-learn counts a node's distinct units, which are 63% of its draws.
    theirs = RandomForestClassifier(
        400, min_samples_split=round(1.26 * min_node) + 1, random_state=0
    )
    assert np.abs(p - theirs.fit(TRAIN, LABELS).predict_proba(NEW)).mean() < 0.02
    assert p.min() > 0


def test_a_weighted_tree_of_classes_is_scikit_learns_but_for_empty_classes():
    fit = ts.fit_learner(ts.tree(cp=0), matrix_of(TRAIN), LABELS, "multiclass", weights=WEIGHTS)
    p = fit.predict(matrix_of(NEW))
    theirs = DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7)
    expected = theirs.fit(TRAIN, LABELS, WEIGHTS).predict_proba(NEW)
    mixed = expected.min(axis=1) > 0.06
    assert mixed.any()
    assert_allclose(p[mixed], expected[mixed])
    assert_allclose(p, expected, atol=0.1)
    assert p.min() > 0 == expected.min()


@pytest.mark.parametrize("learner", ["tree", "forest:mtry=4"])
@pytest.mark.parametrize(("head", "high"), [("cover", 0.4), ("negative_binomial", 6)])
def test_a_planted_step_is_found_and_no_mean_is_zero(learner, head, high):
    y = high * (TRAIN[:, 0] > 0)
    p = ts.fit_learner(learner, matrix_of(TRAIN), y, head).predict(matrix_of(TRAIN))[:, 0]
    assert np.abs(p - y).mean() < 0.01 * high
    assert p.min() > 0


@pytest.mark.parametrize("learner", ["tree", "forest", LogisticRegression(), "boosting"])
def test_a_class_that_training_lacks_gets_no_share_and_weights_set_the_others(learner):
    y = pd.DataFrame(np.eye(3)[np.tile([0, 2], 50)], columns=list("abc"))
    x = ts.TimesiftMatrix.from_array(np.zeros((100, 2)))
    fit = ts.fit_learner(learner, x, y, "multiclass", weights=np.tile([3, 1], 50))
    assert_allclose(fit.predict(x)[0], [0.75, 0, 0.25], atol=0.01)


def test_a_forest_of_classes_is_saved_and_damage_is_refused(tmp_path):
    x = matrix_of(TRAIN)
    fit = ts.fit_learner("forest:trees=10,min_node=5", x, LABELS, "multiclass")
    ts.save(fit, tmp_path / "fit")
    assert_allclose(ts.load(tmp_path / "fit").predict(x), fit.predict(x))
    with pytest.raises(ts.TimesiftError, match="damaged"):
        attrs.evolve(fit.model, shares=fit.model.shares[:2])
