"""Cross-validation that trains on the past and tests on what follows."""

import re
from typing import Any

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_standard.fold_schemes import column_named, labels_of

_NUMBER = r"-?\d+([.,]\d+)?"
_YEAR_FIRST = r"\d{4}([-/.T :WQ]+\d+)*Z?"
_YEAR_AND_PART = r"\d{4}\.(0?[1-9]|[1-4]\d|5[0-3])"


@attrs.frozen(eq=False)
class forward_cv(ts.FoldScheme):
    """Each fold tests some periods, and trains on all the earlier ones.

    The places may be the same on both sides, as in a forecast. Inner splits run forward too.

    Args:
        period: A column, or a value per unit: numbers such as years, or dates.
        v: The most folds. With more periods to test, each fold takes several in a row.
        start: How many of the first periods only ever train; by default half of them.
        gap: How many periods are left out between a fold's training and its test.
    """

    name = "forward_cv"
    same_places = True
    gives_way = True

    period: Any = None
    v: int = ts.setting(10, 1)
    start: int | None = ts.setting(None, 1, whole=True)
    gap: int = ts.setting(0, 0)

    def columns(self) -> tuple[str, ...]:
        return column_named(self.period)

    def split(self, targets: ts.Targets) -> list[ts.Folds]:
        if self.period is None:
            raise ts.TimesiftError("forward_cv needs a period, as in ts.forward_cv('year').")
        order = self._order(targets)
        count = order.max() + 1
        first = (self.start or max(1, (count - self.gap) // 2)) + self.gap
        if first >= count:
            raise ts.TimesiftError(
                f"forward_cv needs {first + 1} periods or more, and there are {count}. Give more "
                "periods, or lower `start` or `gap`."
            )
        blocks = np.array_split(np.arange(first, count), min(self.v, count - first))
        pairs = [(order < block[0] - self.gap, np.isin(order, block)) for block in blocks]
        return ts.maps_from_pairs(pairs, targets.y.units, group=order + 1)

    def inner(self, targets: ts.Targets, v: int) -> ts.Splits:
        if last := int(self._order(targets).max()):
            return attrs.evolve(self, v=v, start=None, gap=min(self.gap, last - 1)).split(targets)
        # With no later period to test on, only the places can be parted.
        places = targets.sources
        if places is not None and len(set(places)) < 2:
            places = None
        items = len(targets.y.units if places is None else set(places))
        return ts.fold_map(targets.y, min(v, items), targets.seed, group=places)

    def _order(self, targets: ts.Targets) -> ts.Array:
        """Each unit's period, counted from 0."""
        if not isinstance(self.period, str):
            targets.refuse_positions("period", self.period)
        periods = labels_of(self.period, targets, "period")
        if periods.isna().any():
            unit = targets.y.units[int(periods.isna().argmax())]
            raise ts.TimesiftError(f"{periods.name!r} is missing for unit {unit!r}. Fill it in.")
        if pd.api.types.infer_dtype(periods) == "string":
            periods = _sortable(periods.str.strip())
        return pd.factorize(periods, sort=True)[0]


def _sortable(text: pd.Series[Any]) -> pd.Series[Any]:
    if not text.str.fullmatch(_NUMBER).all():
        return text.map(_date_parts)
    numbers = pd.Series(ts.as_numbers(text, decimal_comma=True), text.index)
    if text.str.fullmatch(_YEAR_AND_PART).all():
        as_dates = pd.factorize(text.map(_date_parts), sort=True)[0]
        if (as_dates != pd.factorize(numbers, sort=True)[0]).any():
            raise ts.TimesiftError(
                f"Periods such as {text.iloc[0]!r} may be decimal years, or years with a month or "
                "a week, and the order differs. Write them as 2020-05, or with three decimals."
            )
    return numbers


def _date_parts(text: str) -> tuple[int, ...]:
    if not re.fullmatch(_YEAR_FIRST, text):
        raise ts.TimesiftError(
            f"forward_cv cannot tell where the period {text!r} lies in time. Write periods as "
            "numbers, or as dates with the year first."
        )
    return tuple(map(int, re.findall(r"\d+", text)))
