"""A learner as a scikit-learn estimator. Importing this file imports scikit-learn."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import timesift_core as ts
from timesift_core.contracts import HeadLike, LearnerLike, settings_of
from timesift_core.registry import as_head, as_learner, with_settings


class _Wrapper(BaseEstimator):  # type: ignore[misc]
    """The learner's settings are parameters too, by their own names or after `learner__`."""

    def __init__(self, learner: LearnerLike, response: HeadLike | None = None) -> None:
        self.learner = learner
        self.response = response

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {"learner": self.learner, "response": self.response}
        if not deep:
            return own
        try:
            settings = settings_of(as_learner(self.learner))
        except ts.TimesiftError:  # scikit-learn wants a wrong parameter refused in `fit`
            return own
        return {**settings, **own}

    def set_params(self, **params: Any) -> Self:
        self.learner = params.pop("learner", self.learner)
        self.response = params.pop("response", self.response)
        current = self.get_params()
        settings = {
            name.removeprefix("learner__"): value
            for name, value in params.items()
            if name not in current or value is not current[name]
        }
        if settings:
            self.learner = with_settings(as_learner(self.learner), settings)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _fit(
        self, X: ts.Array, y: ts.Array, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Self:
        check_consistent_length(X, groups)
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(y))
        kept = slice(None) if weights is None else weights > 0
        x = ts.TimesiftMatrix.from_array(X[kept])
        values = y[kept].reshape(len(x.units), -1).astype(float)
        # As a `Response`, which no head rescales: `score` compares predictions with this very y.
        response = ts.Response(values, x.units, [str(at) for at in range(values.shape[1])])
        self.fit_ = ts.fit_learner(
            self.learner,
            x,
            response,
            self.response,
            group=None if groups is None else np.asarray(groups)[kept],
            weights=None if weights is None else weights[kept],
            n_jobs=1,
        )
        return self

    def _predict(self, X: ArrayLike) -> ts.Array:
        check_is_fitted(self, "fit_")
        values = validate_data(self, X, reset=False, allow_nd=True)
        return self.fit_.predict(ts.TimesiftMatrix.from_array(values))


def _checked_weights(given: ArrayLike, units: int) -> ts.Array:
    weights: ts.Array = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (units,) or weights.min() < 0 or not weights.any():
        raise ts.TimesiftError(
            f"sample_weight must be {units} weights that are not negative, and not all zero."
        )
    return weights


class TimesiftClassifier(ClassifierMixin, _Wrapper):  # type: ignore[misc]
    """What `ts.as_estimator` makes for presences and for classes. `fit_` is the `ts.Fit`."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`groups` are kept whole in the learner's own splits."""
        values, labels = validate_data(self, X, y, allow_nd=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ts.TimesiftError("y holds one class only, and a classifier needs two.")
        if as_head(self.response).kind == "class":
            return self._fit(values, np.eye(len(self.classes_))[codes], sample_weight, groups)
        if len(self.classes_) > 2:
            raise ts.TimesiftError(
                "Only binary classification is supported by this head. Set response='multiclass'."
            )
        return self._fit(values, codes, sample_weight, groups)

    def predict_proba(self, X: ArrayLike) -> ts.Array:
        p = self._predict(X)
        return np.hstack([1 - p, p]) if p.shape[1] == 1 else p

    def predict(self, X: ArrayLike) -> ts.Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = as_head(self.response).kind == "class"
        return tags


class TimesiftRegressor(RegressorMixin, _Wrapper):  # type: ignore[misc]
    """What `ts.as_estimator` makes for all other heads. `fit_` is the `ts.Fit`."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`y` is [unit] or [unit, response]. `groups` are kept whole in the learner's splits."""
        values, observed = validate_data(
            self, X, y, allow_nd=True, multi_output=True, y_numeric=True
        )
        self._row_shape = observed.shape[1:]
        return self._fit(values, observed, sample_weight, groups)

    def predict(self, X: ArrayLike) -> ts.Array:
        return self._predict(X).reshape(-1, *self._row_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = as_head(self.response).bounds[0] >= 0
        return tags


def estimator_for(
    learner: LearnerLike, response: HeadLike | None
) -> TimesiftClassifier | TimesiftRegressor:
    as_learner(learner)  # a misspelt name is refused here, and not in each fit of a search
    labelled = as_head(response).kind in ("binary", "class")
    return (TimesiftClassifier if labelled else TimesiftRegressor)(learner, response)
