"""How a run's matrices were built, so that new tables can be built the same way."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import FINEST, Statistic
from timesift_core.data import Array, TimesiftError, TimesiftMatrix, as_ids, column, id_text, warn
from timesift_records.calendars.layout import Rows
from timesift_records.calendars.representations import (
    Lookback,
    Representation,
    SiftLike,
    as_representations,
    labelled,
    parts_of,
)
from timesift_records.cleaning.assembling import read_record
from timesift_records.cleaning.problems import Problem, describe_problems
from timesift_records.cleaning.record import Record
from timesift_records.files.dates import as_times
from timesift_records.files.tables import RecordLike, TableLike, read_table
from timesift_records.files.zones import are_bare_dates, from_clock, to_instants
from timesift_records.matrices.build import Period, build, expand
from timesift_records.matrices.rescaling import as_trained
from timesift_records.reading.columns import ONE_SERIES, SensorsLike
from timesift_records.reading.rules import Rules
from timesift_records.reading.shapes import Asked
from timesift_records.reading.source import Source
from timesift_records.reading.static_predictors import Levels, static_columns, static_levels
from timesift_records.reading.time_columns import TimeLike

STATIC = "static"
Matrices = dict[str, TimesiftMatrix]


@attrs.frozen(eq=False)
class Recipe:
    """The columns, reading rules and representations of a run.

    Attributes:
        by_id: Whether ids name the targets; if they repeat in training, the index always does.
        repairs: Everything that was repaired, left out or noted in the training record.
        source: How that was read; None without one, and in runs that were stored without this.
        least_coverage: Of any bin that is read, within the record and after any filling.
    """

    id: str | None
    time: TimeLike | None
    target_time: str | None
    static: Levels
    rules: Rules
    by_id: bool
    sensors: tuple[str, ...] = ()
    representations: dict[str, Representation] = attrs.Factory(dict)
    periods: dict[str, list[Period]] = attrs.Factory(dict)
    repairs: tuple[Problem, ...] = ()
    source: Source | None = None
    least_coverage: float | None = None

    @classmethod
    def of(
        cls,
        targets: pd.DataFrame,
        id: str | None,
        time: TimeLike | None,
        target_time: str | None,
        static: Sequence[Hashable],
        rules: Rules,
        categorical: Collection[Hashable] = (),
    ) -> Recipe:
        by_id = id is not None and pd.Index(as_ids(column(targets, id))).is_unique
        return cls(id, time, target_time, static_levels(targets, static, categorical), rules, by_id)

    @property
    def statistics(self) -> list[Statistic]:
        parts = (part for each in self.representations.values() for part in parts_of(each))
        return [stat for part in parts for stat in part.stats]

    def index(self, targets: pd.DataFrame) -> pd.Index[Any]:
        """The targets' names: their ids, or the table's own index where ids repeat."""
        if self.by_id:
            ids = pd.Index(as_ids(column(targets, self.id)), name=self.id)
            if ids.is_unique:
                return ids
        return targets.index if targets.index.is_unique else pd.RangeIndex(len(targets))

    def ids(self, targets: pd.DataFrame) -> Array:
        """The logger that each target reads."""
        if self.id is None:
            return np.full(len(targets), ONE_SERIES, object)
        return as_ids(column(targets, self.id))

    def build(
        self,
        targets: pd.DataFrame,
        series: RecordLike | None,
        value: SensorsLike | None,
        sift: SiftLike,
        pinned: Mapping[str, Any],
        in_order: bool = False,
        outcomes: Collection[str] = (),
    ) -> tuple[Recipe, Matrices, dict[str | None, list[str]]]:
        """The finished recipe, its matrices, and the names of those that each learner reads.

        Learners that are not `pinned` read the names under None. One that is pinned to FINEST may
        also read the longest lookback of one bin, cut as finely as the record allows. Rows are
        sorted by id unless they are wanted `in_order`.
        """
        if series is None:
            if not self.static:
                raise TimesiftError("There is nothing to predict from. Give `series` or `static`.")
            return self, self._with_static(targets, self._without_record(targets)), {None: [STATIC]}
        asked: dict[str | None, list[Representation]] = {None: as_representations(sift)}
        asked.update(
            {label: as_representations(each) for label, each in pinned.items() if each != FINEST}
        )
        every = [each for own in asked.values() for each in own]
        record, rows = self._read(targets, series, value, self.rules, every, outcomes)
        rows = rows if in_order else rows.take(np.argsort(rows.unit, kind="stable"))
        asked = {
            key: [found for each in own for found in expand(each, record, rows)]
            for key, own in asked.items()
        }
        uncut = [each for each in asked[None] if isinstance(each, Lookback) and each.bins == 1]
        for label in (label for label, each in pinned.items() if each == FINEST):
            longest = sorted(uncut, key=lambda each: each.span)[-1:]
            asked[label] = [*asked[None], *(each.at_finest(record) for each in longest)]
        named = labelled([each for own in asked.values() for each in own])
        built = build(record, rows, named)
        recipe = attrs.evolve(
            self,
            sensors=record.sensors,
            representations=named,
            periods=built.periods,
            repairs=built.repairs,
            source=record.source,
            least_coverage=built.least_coverage,
        )
        offered = {
            key: [name for name in named if named[name] in own] for key, own in asked.items()
        }
        return recipe, self._with_static(targets, built.matrices), offered

    def rebuild(
        self,
        targets: TableLike,
        series: RecordLike | None,
        grains: Sequence[str],
        changes: Mapping[str, Any],
    ) -> tuple[pd.Index[Any], pd.Index[Any], Matrices]:
        """For new tables: all targets' names, those of the matrices' rows, and the matrices."""
        # Dated targets say what they read, and may well lie in another year.
        own = attrs.evolve(self.rules, period=None) if self.target_time else self.rules
        rules = own.changed(changes, self.id)
        table = read_table(targets, rules.encoding)
        if not self.representations:
            matrices = self._without_record(table)
        elif series is None:
            raise TimesiftError("This run reads a record. Give the targets' readings too.")
        else:
            matrices = self._binned_again(table, series, grains, rules, bool(changes.get("units")))
        index = self.index(table)
        return index, index[self._positions(table, matrices)], self._with_static(table, matrices)

    def _binned_again(
        self,
        targets: pd.DataFrame,
        series: RecordLike,
        grains: Sequence[str],
        rules: Rules,
        declares_units: bool,
    ) -> Matrices:
        asked = {name: self.representations[name] for name in grains}
        record, rows = self._read(
            targets, series, self.sensors, rules, list(asked.values()), strict=False
        )
        if len(record.sensors) != len(self.sensors):
            raise TimesiftError(
                f"The run reads one sensor. Give only that one, not {record.sensors}."
            )
        if self.source:
            is_summed = any(stat.name == "sum" for stat in self.statistics)
            record = as_trained(record, self.source, declares_units, is_summed)
        built = build(attrs.evolve(record, sensors=self.sensors), rows, asked, self.periods)
        if notes := [each for each in built.repairs if each.problem != "no plot"]:
            warn(f"In the record to predict from:\n{describe_problems(notes)}")
        return built.matrices

    def _names(self, targets: pd.DataFrame) -> list[str]:
        return [id_text(name) for name in self.index(targets).tolist()]

    def _positions(self, targets: pd.DataFrame, matrices: Matrices) -> Array:
        """Where the rows that all the matrices share stand among the targets."""
        units = next(iter(matrices.values())).units
        return pd.Index(self._names(targets)).get_indexer(pd.Index(units))

    def _read(
        self,
        targets: pd.DataFrame,
        series: RecordLike,
        value: SensorsLike | None,
        rules: Rules,
        asked: Sequence[Representation],
        outcomes: Collection[str] = (),
        strict: bool = True,
    ) -> tuple[Record, Rows]:
        """The record, and a row for each target that has a logger, in the targets' order."""
        if self.id is None and self.target_time is None:
            raise TimesiftError(
                "Give `id`, the column that links each target to its readings; or, for one series "
                "that all targets share, `target_time`."
            )
        ids = self.ids(targets)
        times = None
        if self.target_time is not None:
            times = as_times(column(targets, self.target_time), rules.date_order)
        dated = all(part.dated for each in asked for part in parts_of(each))
        wanted = Asked(self.id, self.time, value, set(ids), outcomes, strict)
        record = read_record(series, wanted, rules.with_values_of(targets, ids), dated)
        at = None
        if times is not None:
            zone = record.naive_zone if times.tz is None else None
            zone = record.zone if are_bare_dates(times) else zone
            at = from_clock(to_instants(times).view("M8[us]"), zone)
        unit = pd.Index(record.units).get_indexer(pd.Index(ids))
        return record, Rows(tuple(self._names(targets)), unit, at).take(np.flatnonzero(unit >= 0))

    def _without_record(self, targets: pd.DataFrame) -> Matrices:
        """A matrix with no bins, to carry the static predictors."""
        ids = None if self.id is None else as_ids(column(targets, self.id))
        sources = ids if ids is not None and len(set(ids)) < len(ids) else None
        empty = np.empty((len(targets), 0, 0))
        names = self._names(targets)
        return {
            STATIC: TimesiftMatrix(empty, names, (), (), STATIC, sources=sources, sequential=False)
        }

    def _with_static(self, targets: pd.DataFrame, matrices: Matrices) -> Matrices:
        if not self.static:
            return matrices
        values, names = static_columns(
            targets.iloc[self._positions(targets, matrices)],
            self.static,
            self.rules.extremes == "keep",
        )
        return {
            name: attrs.evolve(x, static=values, static_names=names) for name, x in matrices.items()
        }
