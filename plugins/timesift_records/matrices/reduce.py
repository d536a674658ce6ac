"""Runs the statistics over a record's bins, and measures how well each bin is covered."""

from collections.abc import Sequence
from itertools import chain

import attrs
import numpy as np

from timesift_core.contracts import Statistic, label_of
from timesift_core.data import Array, PluginError, TimesiftError, TimesiftMatrix
from timesift_records.calendars.grains import day_edges
from timesift_records.calendars.layout import Layout, Rows, check_size
from timesift_records.calendars.statistics import channel_names
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.twins import first_twins
from timesift_records.files.faults import is_machine_fault
from timesift_records.files.units import Rescaling
from timesift_records.files.zones import DAY, to_clock
from timesift_records.matrices.rescaling import converted, for_thresholds
from timesift_records.matrices.series_bins import Days, SeriesBins

_BINS_AT_ONCE = 2_000_000


@attrs.frozen(eq=False)
class Plan:
    """A matrix to make: its name, its bins and each sensor's statistics."""

    name: str
    layout: Layout
    stats: Sequence[Sequence[Statistic]]


@attrs.frozen(eq=False)
class Binned:
    """A matrix whose gaps are not yet judged. `coverage[sensor, row, bin]` is 0 where empty."""

    matrix: TimesiftMatrix
    coverage: Array

    def take_bins(self, columns: Array) -> Binned:
        if len(columns) == len(self.matrix.bins):
            return self
        return Binned(self.matrix.take_bins(columns), self.coverage[..., columns])


def reduce_record(record: Record, rows: Rows, plans: Sequence[Plan]) -> list[Binned]:
    twins = first_twins(record)
    results = [_allocate(record, rows, plan, twins) for plan in plans]
    midnights = day_edges(record)
    changes = [
        {id(stat): for_thresholds(record, name, stat) for plan in plans for stat in plan.stats[at]}
        for at, name in enumerate(record.sensors)
    ]
    for piece in record.pieces:
        local = np.full(len(record.units), -1)
        local[piece.units] = np.arange(len(piece.units))
        inside = np.flatnonzero(local[rows.unit] >= 0)
        for sensor, series in enumerate(piece.series):
            days = {
                by: Days(converted(series, by, record.scratch), midnights)
                for by in {Rescaling(), *changes[sensor].values()}
            }
            for plan, result in zip(plans, results):
                by_stat = [days[changes[sensor][id(stat)]] for stat in plan.stats[sensor]]
                batch = max(1, _BINS_AT_ONCE // len(plan.layout.labels))
                for first in range(0, len(inside), batch):
                    some = inside[first : first + batch]
                    _reduce_rows(
                        days[Rescaling()],
                        by_stat,
                        local[rows.unit[some]],
                        some,
                        sensor,
                        plan,
                        result,
                    )
    return results


def _allocate(record: Record, rows: Rows, plan: Plan, twins: Array | None) -> Binned:
    layout = plan.layout
    for stat in chain(*plan.stats):
        if stat.finest == "day" and not layout.whole_days:
            raise TimesiftError(
                f"Statistic {label_of(stat)!r} reads whole days, and the bins of {plan.name!r} do "
                "not all run from midnight to midnight. Use another statistic, or bins of whole "
                "days."
            )
    channels = channel_names(plan.stats, record.sensors)
    shape = len(rows.names), len(layout.labels)
    check_size(plan.name, len(layout.labels), len(rows.names), len(channels))
    shared = len(np.unique(rows.unit)) < len(rows.unit)
    matrix = TimesiftMatrix(
        np.empty((*shape, len(channels))),
        rows.names,
        layout.labels,
        channels,
        plan.name,
        bin_n=np.zeros(shape, np.int32),
        bin_partial=np.zeros(len(layout.labels), bool)
        if layout.partial is None
        else layout.partial,
        bin_days=layout.bin_days,
        bin_start=layout.bin_start,
        sources=np.array(record.units)[rows.unit] if shared else None,
        twins=None if twins is None else np.array(record.units)[twins[rows.unit]],
        dates=_dates(record, rows, layout),
        bin_lags=layout.lags,
        sensors=tuple(sensor for sensor, own in zip(record.sensors, plan.stats) for _ in own),
    )
    return Binned(matrix, np.zeros((len(record.sensors), *shape), np.float32))


def _dates(record: Record, rows: Rows, layout: Layout) -> Array | None:
    """Each row's own day, or else the last of the span that it reads, if spans differ."""
    if rows.at is None and len(layout.edges) == 1:
        return None
    instants = layout.edges[:, -1] - 1 if rows.at is None else rows.at
    return np.asarray(to_clock(instants, record.zone), "M8[D]")


def _reduce_rows(
    days: Days,
    by_stat: Sequence[Days],
    units: Array,
    rows: Array,
    sensor: int,
    plan: Plan,
    out: Binned,
) -> None:
    """`by_stat` has the days in the unit that each of the plan's statistics expects."""
    layout = plan.layout
    matrix = out.matrix
    edges = layout.row_edges(rows)
    length = np.diff(edges if layout.within is None else edges.clip(*layout.within)) / DAY
    bins = SeriesBins(days, units, edges, layout.whole_days, length.ravel())
    count = bins.summary.n.reshape(length.shape)
    due = 1 if layout.instants else np.maximum(bins.due, 1).reshape(length.shape)
    out.coverage[sensor, rows] = np.minimum(1, count / due)
    assert matrix.bin_n is not None
    matrix.bin_n[rows] = np.minimum(matrix.bin_n[rows], count) if sensor else count
    first = sum(map(len, plan.stats[:sensor]))
    for channel, (stat, own) in enumerate(zip(plan.stats[sensor], by_stat), first):
        read = (
            bins
            if own is days
            else SeriesBins(own, units, edges, layout.whole_days, length.ravel())
        )
        values = _values_of(stat, read, length.shape, plan.name)
        if (bad := ~np.isfinite(values) & (count > 0)).any():
            row, column = np.argwhere(bad)[0]
            raise PluginError(
                f"Statistic {stat.name!r} is undefined for unit {matrix.units[rows[row]]!r} in bin "
                f"{matrix.bins[column]} of {plan.name!r}. Use a coarser grain or another statistic."
            )
        matrix.values[rows, :, channel] = values


def _values_of(stat: Statistic, bins: SeriesBins, shape: tuple[int, ...], grain: str) -> Array:
    try:
        with np.errstate(all="ignore"):
            return np.asarray(stat.reduce(bins), float).reshape(shape)
    except Exception as error:
        if is_machine_fault(error):
            raise
        raise PluginError(
            f"Statistic {stat.name!r} must give one value per bin of {grain!r}: {error}"
        ) from error
