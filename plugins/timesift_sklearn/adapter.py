"""Any scikit-learn estimator as a learner."""

from typing import Any, Self

import attrs
import numpy as np

import timesift_core as ts

_PLAIN_DATA = {
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
}
"""Types beyond skops's own list that hold arrays and call nothing."""


def _to_bytes(value: object) -> bytes:
    from skops import io

    data: bytes = io.dumps(value)
    if foreign := set(io.get_untrusted_types(data=data)) - _PLAIN_DATA:
        raise ts.TimesiftError(f"loading it would run {', '.join(sorted(foreign))}")
    return data


def _from_bytes(value: object) -> Any:
    """The estimator that `_to_bytes` stored; a live one passes through."""
    if not isinstance(value, bytes):
        return value
    from skops import io

    return io.loads(value, trusted=list(_PLAIN_DATA))


def _last_step(wrapped: Any) -> tuple[str, Any]:
    """The prefix of the parameters of the estimator at the end of any pipelines, and itself."""
    prefix = ""
    while hasattr(wrapped, "steps"):
        name, wrapped = wrapped.steps[-1]
        prefix += f"{name}__"
    return prefix, wrapped


@attrs.frozen(eq=False)
class EstimatorModel:
    """A fitted estimator, and the head's range."""

    fitted: Any = attrs.field(converter=_from_bytes)
    low: float
    high: float

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        from sklearn.base import is_classifier

        fitted = self.fitted
        table = x.flat()
        if not is_classifier(fitted):
            return np.asarray(np.ravel(fitted.predict(table)).clip(self.low, self.high))
        if hasattr(fitted, "predict_proba"):
            presence = list(fitted.classes_).index(1)
            return np.asarray(fitted.predict_proba(table)[:, presence])
        return ts.expit(fitted.decision_function(table))


@attrs.frozen(eq=False, slots=False)
class estimator(ts.BaseLearner):
    """A copy of `wrapped`, fitted to each response on the flat matrix.

    Passing an estimator as a learner makes one of these. An unset `random_state` takes the fit's
    seed. A regressor's predictions are clipped to the head's range, and a classifier with no
    probabilities gives a suitability. With nothing wrapped, it is a standardised ridge regression.
    """

    name = "estimator"
    needs = ("sklearn",)
    model = EstimatorModel

    wrapped: Any = attrs.field(default=None, converter=_from_bytes)

    def __attrs_post_init__(self) -> None:
        if self.wrapped is None:
            return
        from sklearn.base import is_classifier
        from sklearn.utils.validation import has_fit_parameter

        _, last = _last_step(self.wrapped)
        traits: dict[str, Any] = {
            "name": type(last).__name__,
            "weighted": has_fit_parameter(last, "sample_weight"),
        }
        if is_classifier(self.wrapped):
            traits["losses"] = ("cross_entropy",)
            traits["output"] = "mean" if hasattr(self.wrapped, "predict_proba") else "suitability"
        vars(self).update(traits)

    def __call__(self, **settings: Any) -> Self:
        """A copy under other settings, which may be the wrapped estimator's own parameters."""
        from sklearn.base import clone

        own = {name: settings.pop(name) for name in ("wrapped", "data", "seed") if name in settings}
        copy = attrs.evolve(self, **own)
        if settings:
            try:
                copy = attrs.evolve(copy, wrapped=clone(copy.wrapped).set_params(**settings))
            except (TypeError, ValueError) as error:
                raise ts.TimesiftError(f"{self.name}: {error}") from error
        vars(copy)["name"] = self.name if self.wrapped is not None else copy.name
        return copy

    def fit(self, task: ts.Training) -> EstimatorModel:
        from sklearn.base import is_classifier

        fresh = self._unfitted(task.seed)
        extra = {}
        if self.weighted and np.ptp(task.weights) > 0:
            prefix, _ = _last_step(fresh)
            extra[f"{prefix}sample_weight"] = task.weights
        y = task.y.astype(int) if is_classifier(fresh) else task.y
        return EstimatorModel(fresh.fit(task.x.flat(), y, **extra), *task.head.bounds)

    def _unfitted(self, seed: int) -> Any:
        from sklearn.base import clone
        from sklearn.linear_model import RidgeCV
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        if self.wrapped is None:
            return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 4, 11)))
        fresh = clone(self.wrapped)
        unset = [key for key, value in fresh.get_params().items() if value is None]
        fresh.set_params(**{key: seed for key in unset if key.endswith("random_state")})
        return fresh

    def dump(self, model: EstimatorModel) -> dict[str, Any]:
        return {"fitted": _to_bytes(model.fitted), "low": model.low, "high": model.high}

    def stored_settings(self) -> dict[str, Any]:
        wrapped = None if self.wrapped is None else _to_bytes(self.wrapped)
        return {"wrapped": wrapped, "data": self.data, "seed": self.seed}
