"""Checks of heads, statistics and fold schemes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.binning.matrices import grain_matrix
from timesift_core.contracts.fold_scheme import FoldScheme, Targets
from timesift_core.contracts.head import Head, activate
from timesift_core.contracts.statistic import Statistic
from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds
from timesift_core.data.response import Response
from timesift_core.registry.lookup import as_metric
from timesift_core.testing.samples import ConformanceError, planted, require

Checks = list[Callable[[Any], None]]


def head_checks(_: Head) -> Checks:
    return [check_default_metric, check_case_weights, check_scorable, check_activation]


def _accepted(head: Head) -> Array:
    values = np.r_[np.zeros(6), np.ones(3), np.arange(2, 12), np.linspace(-1.95, 1.95, 14)]
    valid = np.asarray(head.valid(values))
    usable = valid.shape == values.shape and valid.dtype == bool and valid.any()
    require(usable, head, "`valid` must return True or False for each value, and accept some.")
    return np.asarray(values[valid])


def check_default_metric(head: Head) -> None:
    try:
        directed = as_metric(None, head).higher_is_better is not None
    except TimesiftError:
        directed = False
    require(directed, head, "`default_metric` must name a registered metric that has a direction.")


def check_case_weights(head: Head) -> None:
    for y in (_accepted(head), _accepted(head)[:1]):
        with np.errstate(all="ignore"):
            weights = np.asarray(head.weights(y))
        usable = weights.shape == y.shape and np.isfinite(weights).all() and (weights > 0).all()
        require(
            usable, head, "`weights` must be finite and positive for every value, in one class too."
        )


def check_scorable(head: Head) -> None:
    y = _accepted(head)
    require(head.scorable(y, y), head, "`scorable` must accept a cell that varies on both sides.")
    empty = head.scorable(y, y[:0]) or head.scorable(y[:0], y)
    require(not empty, head, "`scorable` must refuse a cell with no unit on one side.")


def check_activation(head: Head) -> None:
    p, (low, high) = activate(head.activation, np.array([-9.0, 0, 9])), head.bounds
    require(
        head.clips or low <= p.min() <= p.max() <= high,
        head,
        f"the {head.activation} activation leaves `bounds`. Widen them, or set clips = True.",
    )


def statistic_checks(_: Statistic) -> Checks:
    return [check_one_value_per_bin, check_bins_independent]


def _readings() -> pd.DataFrame:
    times = pd.date_range("2021-01-04", periods=21 * 8, freq="3h")
    table = pd.MultiIndex.from_product([list("abc"), times], names=["id", "time"]).to_frame(
        index=False
    )
    return table.assign(value=np.random.default_rng(0).normal(2, 5, len(table)))


def _reduced(statistic: Statistic, table: pd.DataFrame, grain: str) -> Array:
    try:
        return np.asarray(grain_matrix(table, "id", "time", "value", grain, statistic).values)
    except TimesiftError as error:
        raise ConformanceError(f"{statistic.name}: {error}") from error


def check_one_value_per_bin(statistic: Statistic) -> None:
    for grain in ("day", "week") if statistic.finest == "day" else ("halfday", "day", "week"):
        _reduced(statistic, _readings(), grain)


def check_bins_independent(statistic: Statistic) -> None:
    table = _readings()
    own = (table["id"] == "b") & table["time"].between("2021-01-11", "2021-01-17 23:59")
    changed = table.assign(value=table["value"].where(own, 3 * table["value"] + 7))
    require(
        np.isclose(
            _reduced(statistic, table, "week")[1, 1], _reduced(statistic, changed, "week")[1, 1]
        ),
        statistic,
        "a bin's value depends on other bins or units, which leaks between folds. Reduce through "
        "`bins.readings` or `bins.days` alone.",
    )


def scheme_checks(_: FoldScheme) -> Checks:
    return [check_partition, check_groups_whole, check_same_folds]


def _split(scheme: FoldScheme, shared: bool = False) -> tuple[Folds, Targets]:
    x, y, _ = planted("cross_entropy", 120)
    rng, logger = np.random.default_rng(0), np.arange(120) // (2 if shared else 1)
    place = rng.uniform(0, 1000, (120, 2))[logger]
    columns = {name: rng.integers(0, 12, 120)[logger] for name in scheme.columns()}
    targets = Targets(
        Response(y, x.units, ("a", "b")),
        pd.DataFrame(columns, list(x.units)),
        logger.astype(str) if shared else None,
        pd.DataFrame(place, columns=["x", "y"]),
        x.levels()[logger],
    )
    folds = scheme.split(targets)
    require(isinstance(folds, Folds), scheme, "`split` must return a ts.Folds.")
    return folds, targets


def check_partition(scheme: FoldScheme) -> None:
    folds, targets = _split(scheme)
    once = sorted(folds.units) == sorted(targets.y.units) and len(folds.fold) == len(folds.units)
    numbered = folds.fold.dtype.kind in "iu" and folds.v > 1 and folds.fold.min() > 0
    advice = "give every unit of targets.y.units one fold, numbered from 1, and make two or more."
    require(once and numbered, scheme, advice)


def check_groups_whole(scheme: FoldScheme) -> None:
    folds, targets = _split(scheme, shared=True)
    folds = folds.align(targets.y.units)
    for name, groups in (("its own `group`", folds.group), ("targets.sources", targets.sources)):
        whole = groups is None or pd.Series(folds.fold).groupby(groups).nunique().max() == 1
        require(whole, scheme, f"it parts units that share {name}. Deal whole groups.")


def check_same_folds(scheme: FoldScheme) -> None:
    same = np.array_equal(_split(scheme)[0].fold, _split(scheme)[0].fold)
    require(same, scheme, "two calls give different folds. Seed them from a `seed` setting.")
