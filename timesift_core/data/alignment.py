"""Matches named rows. Whatever carries labels goes by them, and never by position."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from timesift_core.data.arrays import Array
from timesift_core.data.columns import Column
from timesift_core.data.errors import TimesiftError, counted, listed
from timesift_core.data.ids import id_text

type PerUnit = Column | Mapping[Any, Any] | Sequence[Any] | Array
"""A value for each unit: by id in a Series or a mapping, or else in the units' order."""


class ForeignTable(Protocol):
    """A polars or Arrow table, or an xarray."""

    def to_pandas(self) -> Any: ...


def is_xarray(value: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(value, xarray.DataArray | xarray.Dataset)


def indexed_by_labels(value: Any) -> Any:
    """An xarray whose dimensions without an index take their coordinate of names as one."""
    for dimension in [each for each in value.dims if each not in value.indexes]:
        along = [name for name, each in value.coords.items() if each.dims == (dimension,)]
        names = [name for name in along if _could_be_names(value[name].to_index())]
        if len(names) > 1:
            raise TimesiftError(
                f"The dimension {dimension!r} has no index, and {listed(names)} could each label "
                f"it. Choose one with .swap_dims({{{dimension!r}: {names[0]!r}}})."
            )
        if names:
            value = value.swap_dims({dimension: names[0]})
    return value


def _could_be_names(labels: pd.Index[Any]) -> bool:
    return labels.is_unique and labels.dtype.kind != "f"


def is_unindexed(value: object) -> bool:
    """Whether it is a polars or Arrow table or column, whose rows have no labels."""
    return type(value).__module__.partition(".")[0] in ("polars", "pyarrow")


def as_pandas(value: Any) -> Any:
    """An xarray, polars or Arrow object as a pandas one. Others pass.

    What has no labels of its own and is no table becomes a bare array.
    """
    if is_unindexed(value):
        eager = value.collect() if hasattr(value, "collect") else value
        converted = eager.to_pandas()
        return converted if isinstance(converted, pd.DataFrame) else converted.to_numpy()
    if not is_xarray(value):
        return value
    if len(value.dims) > (1 if isinstance(value, Mapping) else 2):
        raise TimesiftError(
            f"Expected a row per unit, but got the dimensions {listed(value.dims)}. Select from "
            "them, or give a DataFrame indexed by unit."
        )
    value = indexed_by_labels(value)
    plain = value.reset_coords(drop=True).to_pandas()
    return plain if value.indexes or isinstance(value, Mapping) else plain.to_numpy()


def lookalike_hint(missing: Sequence[str], present: Sequence[str]) -> str:
    """Point out ids that differ only in case or leading zeros."""
    plain = {name.casefold().lstrip("0"): name for name in present}
    for name in missing:
        if (twin := plain.get(name.casefold().lstrip("0"))) is not None:
            return (
                f" {name!r} looks like {twin!r}: ids match as text, so spell them alike and read "
                "them as text on both sides."
            )
    return ""


def refuse_repeats(names: Sequence[str], holder: str, noun: str = "unit") -> None:
    """Refuse names that stand more than once in what `holder` describes."""
    if len(set(names)) < len(names):
        index = pd.Index(names)
        twice = listed(index[index.duplicated()].unique())
        raise TimesiftError(f"{holder.capitalize()} lists {noun} {twice} more than once.")


def match_names(
    have: Sequence[str], want: Sequence[str], holder: str, asker: str, noun: str = "unit"
) -> Array:
    """The positions in `have` of the names in `want`. Both must hold the same names, once."""
    refuse_repeats(have, holder, noun)
    if tuple(have) == tuple(want):
        return np.arange(len(want))
    refuse_repeats(want, asker, noun)
    lacking = sorted(set(want) - set(have))
    extra = sorted(set(have) - set(want))
    faults = [
        f"{counted(len(names), noun)} in {inside} but not in {outside}: {listed(names)}."
        for names, inside, outside in ((lacking, asker, holder), (extra, holder, asker))
        if names
    ]
    if faults:
        advice = f" Give both the same {noun}s; a table's index holds its units."
        raise TimesiftError(" ".join(faults) + (lookalike_hint(lacking, extra) or advice))
    return pd.Index(have).get_indexer(pd.Index(want))


def per_unit(values: PerUnit, units: Sequence[str], what: str) -> Column:
    """One value per unit: by name from a mapping or a Series indexed by unit, else in order."""
    given = as_pandas(values)
    series: Column = pd.Series(given, name=getattr(given, "name", None) or what)
    labels = [id_text(label) for label in series.index.tolist()]
    if _goes_by_name(given, labels, units, what):
        return series.iloc[match_names(labels, units, f"`{what}`", "the response")]
    if len(series) != len(units):
        raise TimesiftError(
            f"`{what}` has {len(series)} values for {len(units)} units. If some units are left "
            "out, give a column's name or a Series indexed by unit."
        )
    return series


def is_positional(values: Any, units: Sequence[str], what: str) -> bool:
    """Whether values, or the rows of a table, would be taken in order and not by name."""
    given = as_pandas(values)
    if isinstance(given, pd.DataFrame):
        given = given.iloc[:, 0]
    if not isinstance(given, pd.Series):
        return not isinstance(given, Mapping)
    return not _goes_by_name(given, [id_text(label) for label in given.index], units, what)


def positions_in_doubt(what: str) -> TimesiftError:
    return TimesiftError(
        f"`{what}` goes by position, and the response lists the units in another order than the "
        "matrix does, so either could be meant. Give values indexed by unit, or put everything in "
        "one order, as with x.take(pd.Index(x.units).get_indexer(y.index))."
    )


def _goes_by_name(values: PerUnit, labels: list[str], units: Sequence[str], what: str) -> bool:
    if not isinstance(values, pd.Series) or values.index.dtype.kind not in "iu":
        return isinstance(values, Mapping | pd.Series)
    # Row numbers and whole-numbered ids look alike.
    row_numbers = values.index.name is None and values.index.equals(pd.RangeIndex(len(values)))
    if row_numbers and set(labels) == set(units) and labels != list(units):
        raise TimesiftError(
            f"The index of `{what}` could be ids or row numbers. Pass its `.to_numpy()` to go "
            "by position, or name the index to go by id."
        )
    return not row_numbers and not set(labels).isdisjoint(units)
