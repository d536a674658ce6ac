"""Any scikit-learn estimator as a learner."""

from typing import Any, Self

import attrs
import numpy as np
lazy from sklearn.base import clone, is_classifier
lazy from sklearn.linear_model import RidgeCV
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import StandardScaler
lazy from sklearn.utils import get_tags
lazy from sklearn.utils.validation import has_fit_parameter

import timesift_core as ts
from timesift_sklearn.storing import from_bytes, to_bytes
from timesift_sklearn.tasks import MEAN_KINDS, fresh_copy, split_as_the_run, unit_weights


def _last_step(wrapped: Any) -> tuple[str, Any]:
    """The prefix of the parameters of the estimator at the end of any pipelines, and itself."""
    prefix = ""
    while hasattr(wrapped, "steps"):
        name, wrapped = wrapped.steps[-1]
        prefix += f"{name}__"
    return prefix, wrapped


def _ridge() -> Any:
    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 4, 11)))


def _class_shares(fitted: Any, table: ts.Array) -> ts.Array:
    """[unit, class] for the classes that the estimator has seen."""
    if hasattr(fitted, "predict_proba"):
        return np.asarray(fitted.predict_proba(table))
    scores = fitted.decision_function(table)
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    return ts.activate("softmax", scores)


@attrs.frozen(eq=False)
class EstimatorModel:
    """A fitted estimator, the head's range, and for the kind "class" the number of classes."""

    fitted: Any = attrs.field(converter=from_bytes)
    low: float
    high: float
    classes: int = 0

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        fitted = self.fitted
        table = x.flat()
        if not is_classifier(fitted):
            return np.asarray(np.ravel(fitted.predict(table)).clip(self.low, self.high))
        if self.classes:
            return np.asarray(_class_shares(fitted, table) @ np.eye(self.classes)[fitted.classes_])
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
    Where the run's folds keep groups, a buffer or time, so does an estimator's own `cv`.
    """

    name = "estimator"
    needs = ("sklearn",)
    kinds = MEAN_KINDS
    losses = ts.ANY_LOSS
    model = EstimatorModel

    wrapped: Any = attrs.field(default=None, converter=from_bytes)

    def __attrs_post_init__(self) -> None:
        if self.wrapped is None:
            return
        _, last = _last_step(self.wrapped)
        traits: dict[str, Any] = {
            "name": type(last).__name__,
            "weighted": has_fit_parameter(last, "sample_weight"),
        }
        if is_classifier(self.wrapped):
            tags = get_tags(last).classifier_tags
            traits["kinds"] = ("binary",) if tags and not tags.multi_class else ("binary", "class")
            traits["output"] = "mean" if hasattr(self.wrapped, "predict_proba") else "suitability"
        vars(self).update(traits)

    def __call__(self, **settings: Any) -> Self:
        """A copy under other settings, which may be the wrapped estimator's own parameters."""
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
        fresh = fresh_copy(_ridge() if self.wrapped is None else self.wrapped, task.seed)
        classes = task.y.shape[1] if task.head.kind == "class" else 0
        if classes:
            y = task.y.argmax(axis=1)
            shapes = [key for key in fresh.get_params() if key.endswith("decision_function_shape")]
            fresh.set_params(**dict.fromkeys(shapes, "ovr"))
        else:
            y = task.y.astype(int) if is_classifier(fresh) else task.y
        split_as_the_run(fresh, task, y)
        weights = unit_weights(task)
        extra = {}
        if self.weighted and np.ptp(weights) > 0:
            prefix, _ = _last_step(fresh)
            extra[f"{prefix}sample_weight"] = weights
        return EstimatorModel(fresh.fit(task.x.flat(), y, **extra), *task.head.bounds, classes)

    def dump(self, model: EstimatorModel) -> dict[str, Any]:
        return {**attrs.asdict(model, recurse=False), "fitted": to_bytes(model.fitted)}

    def stored_settings(self) -> dict[str, Any]:
        return {"wrapped": to_bytes(self.wrapped), "data": self.data, "seed": self.seed}
