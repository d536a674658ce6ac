"""Groupings with too few groups to hold out, such as three years. Every model reads them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Array, Grouping, TimesiftMatrix, year_cut, year_labels
from timesift_core.engine import dates_of

FEWEST_HELD_OUT = 5


@attrs.frozen(eq=False)
class Indicator:
    """A grouping as a categorical predictor.

    Attributes:
        shares: Each group's share of the training targets.
        known: The group of each year, logger, logger in a year or logger on a day that lies in one.
        cut: The day on which the targets' years begin.
    """

    name: str
    shares: dict[str, float]
    known: dict[str, str]
    cut: int

    @classmethod
    def of(cls, grouping: Grouping, ids: Array, dates: Array | None) -> Indicator:
        labels = pd.Series(grouping.labels)
        cut = 0 if dates is None else year_cut(dates)
        known = {}
        by_year, *by_logger = _keys(ids, dates, cut)
        for keys in [by_year] if grouping.origin == "year" else by_logger:
            groups = labels.groupby(keys)
            known.update(_plain(groups.first()[groups.nunique() == 1]))
            if groups.nunique().max() == 1:
                break
        return cls(
            grouping.name, _plain(labels.value_counts(normalize=True).sort_index()), known, cut
        )

    @property
    def names(self) -> list[str]:
        return [f"{self.name}={group}" for group in self.shares]

    def labels(self, ids: Array, dates: Array | None) -> Array:
        """The groups of new targets; "" where that is not known."""
        by_target = zip(*_keys(ids, dates, self.cut))
        return np.array([next(filter(None, map(self.known.get, keys)), "") for keys in by_target])

    def columns(self, labels: Array) -> Array:
        return np.asarray(labels[:, None] == np.array(list(self.shares)), float)

    def guesses(self, labels: Array) -> list[tuple[float, Array]]:
        """The labels with each known group in place of the new ones, and that group's share."""
        known = np.isin(labels, list(self.shares))
        if known.all():
            return [(1.0, labels)]
        return [(share, np.where(known, labels, group)) for group, share in self.shares.items()]


def _keys(ids: Array, dates: Array | None, cut: int) -> list[Array]:
    """What the targets' groups may go by, from the coarsest to the finest."""
    days = np.zeros(len(ids), "M8[D]") if dates is None else dates
    years = np.asarray(year_labels(days, cut), object)
    loggers = "logger " + np.asarray(ids, object)
    return [
        years,
        loggers,
        loggers + " in " + years,
        loggers + " on " + days.astype(str).astype(object),
    ]


def _plain(values: pd.Series[Any]) -> dict[str, Any]:
    return dict(zip(map(str, values.index), values.tolist()))


def with_indicators(
    matrices: Mapping[str, TimesiftMatrix], indicators: Sequence[Indicator], labels: Sequence[Array]
) -> dict[str, TimesiftMatrix]:
    """The matrices, with a static column for each group."""
    if not indicators:
        return dict(matrices)
    first = next(iter(matrices.values()))
    columns = [each.columns(own) for each, own in zip(indicators, labels)]
    static = np.hstack(columns if first.static is None else [first.static, *columns])
    names = (*first.static_names, *(name for each in indicators for name in each.names))
    return {
        grain: attrs.evolve(x, static=static, static_names=names) for grain, x in matrices.items()
    }


def in_every_group(
    matrices: Mapping[str, TimesiftMatrix], indicators: Sequence[Indicator], ids: Array
) -> Iterator[tuple[float, dict[str, TimesiftMatrix]]]:
    """Weighted versions of the matrices, where a target of a new group joins each known one."""
    dates = dates_of(matrices.values())
    for guess in product(*(each.guesses(each.labels(ids, dates)) for each in indicators)):
        weight = math.prod(share for share, _ in guess)
        yield weight, with_indicators(matrices, indicators, [labels for _, labels in guess])
