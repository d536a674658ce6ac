"""Gradient-boosted trees, fitted by LightGBM."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
lazy import lightgbm

import timesift_core as ts
from timesift_lightgbm.objectives import problem_of


@attrs.frozen(eq=False, slots=False)
class Boosted:
    """LightGBM's own text form of the model, and what its output is multiplied by.

    With an `activation`, the trees give only what is added to the `intercept` and any offset.
    """

    text: str
    scale: float
    activation: str | None = None
    intercept: float = 0.0

    @cached_property
    def _booster(self) -> Any:
        return lightgbm.Booster(model_str=self.text)

    def __reduce__(self) -> tuple[type[Boosted], tuple[object, ...]]:
        # Unpickling a booster would load LightGBM into a process that may hold torch.
        return Boosted, attrs.astuple(self)

    def predict(self, x: ts.TimesiftMatrix) -> ts.Array:
        raw = self.activation is not None
        output = self._booster.predict(x.flat(), raw_score=raw, num_threads=1) * self.scale
        if self.activation is None:
            return np.asarray(output)
        return ts.activate(self.activation, output + self.intercept + x.roles.get("offset", 0.0))


def _can_be_split(data: Any) -> bool:
    """If not, every tree is 0 under any objective, and LightGBM fails on one that is ours."""
    data.construct()
    return any(data.feature_num_bin(column) > 1 for column in range(data.num_feature()))


@attrs.frozen(kw_only=True)
class boosting(ts.BaseLearner):
    """Gradient-boosted trees, kept shallow and slow for studies of a few hundred units.

    Args:
        subsample: The share of the units that each tree sees.
        colsample: The share of the columns that each tree sees.
    """

    name = "boosting"
    needs = ("lightgbm",)
    kinds = ("binary", "proportion", "count", "number", "class")
    losses = (*ts.CANONICAL, "multinomial", "negative_binomial")
    roles = ("offset",)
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
        problem = problem_of(task)
        parameters = {
            **problem.parameters,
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
        data = lightgbm.Dataset(
            task.x.flat(),
            problem.labels,
            weight=problem.weights,
            init_score=problem.start,
            params=parameters,
        )
        if problem.scoring and _can_be_split(data):
            parameters["objective"] = problem.scoring
        booster = lightgbm.train(parameters, data, self.trees, keep_training_booster=True)
        text = booster.model_to_string()
        return Boosted(text, problem.scale, problem.activation, problem.intercept)
