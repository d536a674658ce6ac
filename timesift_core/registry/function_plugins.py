"""Metrics, heads, statistics and fold schemes that are one plain function each."""

from collections.abc import Callable
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from timesift_core.contracts.fold_scheme import FoldScheme, Splits, Targets
from timesift_core.contracts.head import Head
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.statistic import Bins, Statistic
from timesift_core.data.alignment import PerUnit, per_unit
from timesift_core.data.arrays import Array
from timesift_core.data.folds import Folds
from timesift_core.data.ids import as_ids
from timesift_core.data.pairs import is_pairs

ScoreFunction = Callable[..., float]
ValidFunction = Callable[[Array], ArrayLike]
ReduceFunction = Callable[[Array], float]
SplitFunction = Callable[[Targets], Splits | PerUnit]


@attrs.frozen(slots=False)
class FunctionMetric(Metric):
    name = ""
    higher_is_better = None

    function: ScoreFunction = attrs.field(repr=False)

    def score(self, y: Array, p: Array, **roles: Array) -> float:
        return float(self.function(y, p, **roles))


@attrs.frozen(slots=False)
class FunctionHead(Head):
    name = ""
    default_metric = ""
    loss = "squared_error"
    activation = "identity"

    function: ValidFunction = attrs.field(repr=False)

    def valid(self, y: Array) -> Array:
        return np.broadcast_to(np.asarray(self.function(y), bool), y.shape)


@attrs.frozen(slots=False)
class FunctionStatistic(Statistic):
    name = ""

    function: ReduceFunction = attrs.field(repr=False)

    def reduce(self, bins: Bins) -> Array:
        if self.finest == "day":
            return bins.days.each(self.function, bins.daily.mean)
        return bins.readings.each(self.function, bins.value)


@attrs.frozen(slots=False)
class FunctionScheme(FoldScheme):
    name = ""

    function: SplitFunction = attrs.field(repr=False)
    reads: tuple[str, ...]

    def columns(self) -> tuple[str, ...]:
        return self.reads

    def split(self, targets: Targets) -> Splits:
        folds: Any = self.function(targets)
        if isinstance(folds, Folds) or is_pairs(folds):
            return cast(Splits, folds)
        labels = per_unit(folds, targets.y.units, f"the folds of {self.name}")
        # Units that the function put together stay together in the inner splits too.
        return Folds(pd.factorize(labels, sort=True)[0] + 1, targets.y.units, as_ids(labels))
