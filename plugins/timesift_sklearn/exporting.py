"""The way from a learner to a scikit-learn estimator, which loads scikit-learn only if taken."""

from timesift_core.contracts import HeadLike, LearnerLike
lazy from timesift_sklearn.estimators import TimesiftClassifier, TimesiftRegressor, estimator_for


def as_estimator(
    learner: LearnerLike, response: HeadLike | None = None
) -> TimesiftClassifier | TimesiftRegressor:
    """A learner as a scikit-learn estimator over [unit, bin, channel] or [unit, bin] arrays.

    Args:
        learner: A learner or its name. Its settings become the estimator's parameters.
        response: The head; presence and absence by default.

    Returns:
        A classifier for presences and classes, and else a regressor.

    Examples:
        >>> from sklearn.model_selection import GridSearchCV
        >>> x = np.random.default_rng(0).normal(size=(90, 4, 2))
        >>> search = GridSearchCV(ts.as_estimator("tree"), {"min_leaf": [60, 5]}, cv=3)
        >>> search.fit(x, x[:, 2, 1] > 0).best_params_
        {'min_leaf': 5}
    """
    return estimator_for(learner, response)
