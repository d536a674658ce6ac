"""Finds the groupings that show in the data, and settles which of them folds must hold out."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array
from timesift_core.data.errors import TimesiftError, listed
from timesift_core.data.groupings import (
    Grouping,
    codes_of,
    combined,
    distinct,
    linked,
    outermost,
)
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.data.response import Response
from timesift_core.data.roles import GROUP
from timesift_core.data.years import year_cut, year_labels

_FEWEST_VALUES = 5
"""Rows with fewer distinct values may be equal by chance, as a count of frost days is."""
_FEWEST_FOUND = 3
"""With fewer groups, a training set could not be split again."""
_MOST_CROSSED = 3


def find_groupings(
    y: Response, matrices: Sequence[TimesiftMatrix], declared: Sequence[Grouping] = ()
) -> list[Grouping]:
    """The declared groupings, the role "group", and shared loggers, records and years.

    All of them hold the units in one order.
    """
    groupings = list(declared)
    if GROUP in y.roles:
        groupings.append(Grouping(GROUP, y.roles[GROUP]))
    if matrices:
        groupings += _shown_by(max(matrices, key=lambda x: x.values.size), dates_of(matrices))
    return distinct(groupings)


def dates_of(matrices: Iterable[TimesiftMatrix]) -> Array | None:
    """The units' days, if any of their matrices is dated."""
    return next((x.dates for x in matrices if x.dates is not None), None)


def _shown_by(x: TimesiftMatrix, dates: Array | None) -> list[Grouping]:
    found = []
    places = np.arange(len(x.units))
    if x.sources is not None:
        found.append(Grouping("logger", x.sources, "logger"))
        places = found[0].codes
    if dates is not None:
        years = Grouping("year", year_labels(dates, year_cut(dates)), "year")
        found += [years] * (years.count > 1)
    records = places if x.twins is None else codes_of(x.twins)
    same_rows = _same_rows(x, records)
    if same_rows is not None:
        records = linked(records, same_rows)
    if records.max() < places.max():
        names = np.array(x.units) if x.sources is None else x.sources
        found.append(Grouping("record", _first_of(names, records), "record"))
    if same_rows is not None:
        found.append(Grouping("date", _first_of(np.array(x.units), same_rows), "date"))
    return found


def _first_of(names: Array, codes: Array) -> Array:
    """Each unit's group, under the lowest name in it."""
    return np.asarray(pd.Series(names).groupby(codes).min(), str)[codes]


def _same_rows(x: TimesiftMatrix, records: Array) -> Array | None:
    """A code for each distinct row, if any row stands twice other than by chance."""
    own = [at for at, name in enumerate(x.channels) if name not in x.fixed_channels]
    if not (own and x.bins) or pd.Index(x.values[:, len(x.bins) // 2, own[0]]).is_unique:
        return None
    rows = x.values[..., own].reshape(len(x.units), -1) + 0.0  # -0.0 has other bytes than 0.0
    codes = pd.factorize(np.array([row.tobytes() for row in rows], object))[0]
    if codes.max() + 1 == len(codes):
        return None
    varied = (np.diff(np.sort(rows, axis=1), axis=1) != 0).sum(axis=1) + 1 >= _FEWEST_VALUES
    codes = combined(codes, np.where(varied, 0, records + 1))
    return codes if codes.max() + 1 < len(codes) else None


def to_hold_out(groupings: Sequence[Grouping]) -> list[Grouping]:
    """The crossed groupings that a scheme is asked to keep whole; that of the loggers first."""
    loggers = [each for each in groupings if each.origin == "logger"]
    if loggers and loggers[0].count == 1:
        others = {each.origin for each in groupings}
        if not others & {"declared", "year"}:
            return loggers  # nothing says which of its targets are independent
    ways = outermost(
        each
        for each in groupings
        if not each.is_predictor
        if each.origin in ("declared", "logger") or each.count >= _FEWEST_FOUND
    )
    return sorted(ways, key=lambda way: not any(map(way.holds, loggers)))


def refuse_many_crossed(ways: Sequence[Grouping]) -> None:
    if len(ways) > _MOST_CROSSED:
        raise TimesiftError(
            f"The groupings {listed(way.name for way in ways)} all cross one another, and holding "
            f"out more than {_MOST_CROSSED} leaves almost nothing to train on. Move one from "
            "`group` to `static`."
        )
