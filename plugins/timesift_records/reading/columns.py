"""The parts that a table's columns play: the id, the time and the sensors."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Column,
    TimesiftError,
    column,
    column_name,
    has_column,
    id_text,
    listed,
    parse_numbers,
    select_columns,
)

SensorsLike: TypeAlias = str | Sequence[str]
"""A column's name, a pattern such as "T*", or a list of either."""

UNNAMED = "value"
"""The sensor of a wide table, where the user gives it no name."""
ONE_SERIES = "(the series)"
"""The id that all targets ask for, where they share one series and no table has an id."""
_SAMPLE = 1000


@attrs.frozen
class Roles:
    """The columns of a long table. The `unused` ones hold words."""

    id: Any
    time: Any
    sensors: list[Any]
    unused: list[Any]


def time_column(table: pd.DataFrame, asked: str | None) -> Any:
    """Logger exports always call their columns `id` and `time`, whatever the user calls them."""
    if asked and has_column(table, asked):
        return column_name(table, asked)
    if list(table.columns[:2]) == ["id", "time"] and table["time"].dtype.kind == "M":
        return "time"
    usual = "time" if has_column(table, "time") else table.columns[0]
    return column_name(table, asked or usual)


def id_column(table: pd.DataFrame, asked: str | None, wanted: Collection[str] | None) -> Any:
    """None for a wide table, whose columns are named for the loggers."""
    if has_column(table, asked):
        return column_name(table, asked)
    if has_column(table, "id") and (asked is None or wanted):
        return column_name(table, "id")
    wide = asked is None or not set(map(id_text, table.columns)).isdisjoint(wanted or ())
    return None if wide else column_name(table, asked)


def as_one_series(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The batches with an `id` that is the same in every row."""
    seen: set[str] = set()
    for batch in batches:
        if has_column(batch, "id"):
            seen.update(map(id_text, column(batch, "id").dropna().unique()))
            batch = batch.drop(columns=column_name(batch, "id"))
        if len(seen) > 1:
            raise TimesiftError(
                f"The readings are of several loggers ({listed(sorted(seen), 3)}). Give `id`, the "
                "column that links each target to one."
            )
        yield batch.assign(
            id=pd.Categorical.from_codes(np.zeros(len(batch), int), pd.Index([ONE_SERIES]))
        )


def labels_rows(name: Hashable) -> bool:
    """Whether this is the nameless column of row labels that R and pandas write."""
    return str(name).startswith(("(column ", "Unnamed: "))


class Outline:
    """Every column of the batches seen so far, and the first values of each.

    A later batch may bring a column of its own, as a newer logger model brings a sensor.
    """

    def __init__(self, id: Hashable, time: Hashable, value: SensorsLike | None) -> None:
        self._id = id
        self._time = time
        self._value = value
        self._header: pd.DataFrame | None = None
        self._samples: dict[Hashable, list[Column]] = {}
        self._sampled: set[Hashable] = set()

    def add(self, batch: pd.DataFrame) -> None:
        if self._header is None:
            self._header = batch.head(0).copy()
        elif not batch.columns.isin(self._header.columns).all():
            self._header = self._header.reindex(
                columns=self._header.columns.union(batch.columns, sort=False)
            )
        if self._value is None or self._value == (UNNAMED,):
            self._sample(batch)

    def _sample(self, batch: pd.DataFrame) -> None:
        """The values in the table's top rows or, for a column that is blank there, its first."""
        at_top = not self._samples
        for name in batch.columns.drop([self._id, self._time, *self._sampled], errors="ignore"):
            parts = self._samples.setdefault(name, [])
            if at_top and len(top := batch[name].head(_SAMPLE).dropna()):
                parts.append(top.copy())
                self._sampled.add(name)
            elif len(later := batch[name].dropna().head(_SAMPLE - sum(map(len, parts)))):
                parts.append(later.copy())
                if sum(map(len, parts)) == _SAMPLE:
                    self._sampled.add(name)

    def roles(self) -> Roles:
        """The sensors are the named columns, or else every numeric one."""
        assert self._header is not None
        # A run that was fitted on a wide table asks for a sensor that has no name.
        nameless = self._value == (UNNAMED,) and not has_column(self._header, UNNAMED)
        if self._value is not None and not nameless:
            sensors = select_columns(self._header, self._value, [self._id, self._time])
            unused = []
        else:
            numeric = {
                name: parse_numbers(pd.concat(parts))[1].mean() < 0.5
                for name, parts in self._samples.items()
                if parts and not labels_rows(name)
            }
            sensors = [name for name in numeric if numeric[name]]
            unused = [name for name in numeric if not numeric[name]]
        if not sensors:
            raise TimesiftError("The readings have no numeric column besides the id and the time.")
        return Roles(self._id, self._time, sensors, unused)
