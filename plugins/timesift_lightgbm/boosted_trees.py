"""Gradient-boosted trees, fitted by LightGBM."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

import timesift_core as ts

_OBJECTIVES = {"cross_entropy": "binary", "squared_error": "regression", "poisson": "poisson"}


@attrs.frozen(eq=False, slots=False)
class Boosted:
    """LightGBM's own text form of the model, and what its output is multiplied by."""

    text: str
    scale: float

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def __reduce__(self) -> tuple[type["Boosted"], tuple[str, float]]:
        # Unpickling a booster would load LightGBM into a process that may hold torch.
        return Boosted, (self.text, self.scale)

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        return np.asarray(self._booster.predict(x.flat(), num_threads=1) * self.scale)


@attrs.frozen(kw_only=True)
class boosting(ts.BaseLearner):
    """Gradient-boosted trees, kept shallow and slow for studies of a few hundred units.

    Args:
        subsample: The share of the units that each tree sees.
        colsample: The share of the columns that each tree sees.
    """

    name = "boosting"
    needs = ("lightgbm",)
    weighted = True
    releases_gil = True
    model = Boosted

    trees: int = ts.setting(100, 1)
    depth: int = ts.setting(2, 1, 16)
    shrinkage: float = ts.setting(0.06, 1e-6, 1)
    min_leaf: int = ts.setting(5, 1)
    subsample: float = ts.setting(0.6, 0.01, 1)
    colsample: float = ts.setting(0.5, 0.001, 1)

    def fit(self, task: ts.Training) -> Boosted:
        import lightgbm

        # LightGBM holds labels in single precision, and its limits on gains are absolute.
        scale = float(task.y.std()) if task.head.loss == "squared_error" else 1.0
        parameters = {
            "objective": _OBJECTIVES[task.head.loss],
            "learning_rate": self.shrinkage,
            "max_depth": self.depth,
            "num_leaves": 2**self.depth,
            "min_data_in_leaf": self.min_leaf,
            "bagging_fraction": self.subsample,
            "bagging_freq": 1,
            "feature_fraction": self.colsample,
            "lambda_l2": 1.0,
            "max_bin": 31,
            "seed": task.seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        labels = task.y / scale
        data = lightgbm.Dataset(task.x.flat(), labels, weight=task.weights, params=parameters)
        booster = lightgbm.train(parameters, data, self.trees, keep_training_booster=True)
        return Boosted(booster.model_to_string(), scale)
