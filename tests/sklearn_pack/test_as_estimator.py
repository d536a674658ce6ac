"""Learners as scikit-learn estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import timesift_core as ts

EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are scaled to a mean of 1, and a leaf's least size counts units."
    ),
}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4, 2))
Y = X[:, 2, 1] + RNG.normal(0, 0.3, 90)
FLAT = X.transpose(0, 2, 1).reshape(90, -1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("head", [None, "multiclass", "continuous"])
def test_scikit_learns_checks_pass(head):
    check_estimator(ts.as_estimator(ts.forest(trees=10), head), expected_failed_checks=EXEMPT)


def test_cross_validated_scores_are_those_of_the_wrapped_estimator():
    regressor = ts.as_estimator(Ridge(), "continuous")
    assert is_regressor(regressor)
    assert_allclose(cross_val_score(regressor, X, Y), cross_val_score(Ridge(), FLAT, Y))
    labels = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]
    classifier = ts.as_estimator(LogisticRegression(), "multiclass")
    assert is_classifier(classifier)
    expected = cross_val_score(LogisticRegression(), FLAT, labels, scoring="neg_log_loss")
    assert_allclose(cross_val_score(classifier, X, labels, scoring="neg_log_loss"), expected)


@pytest.mark.parametrize("name", ["min_leaf", "learner__min_leaf"])
def test_a_search_reaches_the_learners_settings(name):
    search = GridSearchCV(ts.as_estimator("tree:cp=0.01"), {name: [60, 5]}, cv=3).fit(X, Y > 0)
    settings = clone(search.best_estimator_).get_params()
    assert (settings["min_leaf"], settings["cp"]) == (5, 0.01)


def test_misspelt_settings_and_cover_in_percent_are_refused():
    with pytest.raises(ValueError, match="min_leaf"):
        ts.as_estimator("tree").set_params(min_leef=3)
    with pytest.raises(ValueError, match="cover"):
        ts.as_estimator("tree", "cover").fit(X, 100 * ts.expit(Y))
