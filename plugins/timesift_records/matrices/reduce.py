"""Runs the statistics over a record's bins, and measures how well each bin is covered."""

from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.contracts import Statistic, label_of
from timesift_core.data import Array, PluginError, TimesiftError, TimesiftMatrix
from timesift_records.calendars.grains import day_edges
from timesift_records.calendars.layout import Layout, Rows, check_size
from timesift_records.cleaning.bins import Days, SeriesBins
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY

_BINS_AT_ONCE = 2_000_000


@attrs.frozen(eq=False)
class Plan:
    name: str
    layout: Layout
    stats: tuple[Statistic, ...]


@attrs.frozen(eq=False)
class Binned:
    """A matrix whose gaps are not yet judged. `coverage[sensor, row, bin]` is 0 where empty."""

    matrix: TimesiftMatrix
    coverage: Array

    def take_bins(self, columns: Array) -> "Binned":
        if len(columns) == len(self.matrix.bins):
            return self
        return Binned(self.matrix.take_bins(columns), self.coverage[..., columns])


def reduce_record(record: Record, rows: Rows, plans: Sequence[Plan]) -> list[Binned]:
    results = [_allocate(record, rows, plan) for plan in plans]
    midnights = day_edges(record)
    for piece in record.pieces:
        local = np.full(len(record.units), -1)
        local[piece.units] = np.arange(len(piece.units))
        inside = np.flatnonzero(local[rows.unit] >= 0)
        for sensor, series in enumerate(piece.series):
            days = Days(series, midnights)
            for plan, result in zip(plans, results):
                batch = max(1, _BINS_AT_ONCE // len(plan.layout.labels))
                for first in range(0, len(inside), batch):
                    some = inside[first : first + batch]
                    _reduce_rows(days, local[rows.unit[some]], some, sensor, plan, result)
    return results


def _allocate(record: Record, rows: Rows, plan: Plan) -> Binned:
    layout, stats = plan.layout, [label_of(stat) for stat in plan.stats]
    for name, stat in zip(stats, plan.stats):
        if stat.finest == "day" and not layout.whole_days:
            raise TimesiftError(
                f"Statistic {name!r} reads whole days, and the bins of {plan.name!r} do not all "
                "run from midnight to midnight. Use another statistic, or bins of whole days."
            )
    if len(record.sensors) > 1:
        stats = [f"{sensor}_{name}" for sensor in record.sensors for name in stats]
    shape = len(rows.names), len(layout.labels)
    check_size(plan.name, shape[1], shape[0], len(stats))
    shared = len(np.unique(rows.unit)) < len(rows.unit)
    matrix = TimesiftMatrix(
        np.empty((*shape, len(stats))),
        rows.names,
        layout.labels,
        stats,
        plan.name,
        bin_n=np.zeros(shape, np.int32),
        bin_partial=np.zeros(shape[1], bool) if layout.partial is None else layout.partial,
        bin_days=layout.bin_days,
        bin_start=layout.bin_start,
        sources=np.array(record.units)[rows.unit] if shared else None,
    )
    return Binned(matrix, np.zeros((len(record.sensors), *shape), np.float32))


def _reduce_rows(
    days: Days, units: Array, rows: Array, sensor: int, plan: Plan, out: Binned
) -> None:
    layout, matrix = plan.layout, out.matrix
    edges = layout.row_edges(rows)
    length = np.diff(edges if layout.within is None else edges.clip(*layout.within)) / DAY
    bins = SeriesBins(days, units, edges, layout.whole_days, length.ravel())
    count, covered = (each.reshape(length.shape) for each in (bins.summary.n, bins.summary.covered))
    # A bin is due only the readings that surely fit into it at the unit's own interval.
    due = np.floor(length * count / np.maximum(covered, 1e-12) + 1e-3) * (not layout.instants)
    out.coverage[sensor, rows] = np.minimum(1, count / np.maximum(due, 1))
    assert matrix.bin_n is not None
    matrix.bin_n[rows] = np.minimum(matrix.bin_n[rows], count) if sensor else count
    for index, stat in enumerate(plan.stats):
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(stat.reduce(bins), float).reshape(length.shape)
        except Exception as error:
            raise PluginError(
                f"Statistic {stat.name!r} must give one value per bin of {plan.name!r}: {error}"
            ) from error
        if (bad := ~np.isfinite(values) & (count > 0)).any():
            row, column = np.argwhere(bad)[0]
            raise PluginError(
                f"Statistic {stat.name!r} is undefined for unit {matrix.units[rows[row]]!r} in bin "
                f"{matrix.bins[column]} of {plan.name!r}. Use a coarser grain or another statistic."
            )
        matrix.values[rows, :, sensor * len(plan.stats) + index] = values
