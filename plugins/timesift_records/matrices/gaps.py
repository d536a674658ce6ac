"""Settles the gaps in binned readings: refuses them, fills them, or drops rows and bins."""

from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.data import Array, TimesiftMatrix, counted
from timesift_records.calendars.layout import Rows
from timesift_records.cleaning.filling import Needs, fill
from timesift_records.cleaning.intervals import event_records
from timesift_records.cleaning.problems import Problem, refuse_if_blocked
from timesift_records.cleaning.record import Record
from timesift_records.matrices.coverage import gap_problems, read_share, too_thin
from timesift_records.matrices.reduce import Binned, Plan, reduce_record

_USABLE = 0.5
"""A target with less of its span than this is left out, not filled."""


@attrs.frozen(eq=False)
class Settled:
    """For each plan, a matrix without gaps and the positions of its bins; and what was done."""

    matrices: list[TimesiftMatrix]
    kept: list[Array]
    problems: list[Problem]


def settle_gaps(
    record: Record, rows: Rows, plans: Sequence[Plan], bins: Sequence[Array], bins_may_go: bool
) -> Settled:
    """Bin the record, and follow its rules wherever the given `bins` of a plan have gaps."""

    def reduced(source: Record) -> list[Binned]:
        return [each.take_bins(own) for each, own in zip(reduce_record(source, rows, plans), bins)]

    rules = record.rules
    results = reduced(record)
    units = [record.units[unit] for unit in rows.unit]
    is_summed = any(stat.name == "sum" for plan in plans for stat in plan.stats)
    own = record.with_files([*record.problems, *(event_records(record) if is_summed else ())])
    found = [*own, *record.with_files(gap_problems(results, record, rows))]
    if rules.gaps == "refuse":
        refuse_if_blocked(found)
        return Settled([each.matrix for each in results], list(bins), found)
    problems = [
        attrs.evolve(each, problem="left out") if each.problem == "no logger" else each
        for each in own
    ]
    refuse_if_blocked(problems)

    share = np.min([read_share(each) for each in results], axis=0)
    usable = share >= _USABLE if rules.gaps == "fill" else np.ones(len(share), bool)
    if rules.gaps == "fill" and usable.any() and share.min() < 1:
        record, filled = fill(record, _needs(record, rows, plans, np.flatnonzero(usable)))
        if filled:
            results = reduced(record)
            problems += filled
    bad = [too_thin(each, rules.min_coverage).max(axis=0)[usable] for each in results]
    staying, columns = cheapest_cut(bad, bins_may_go)
    usable[usable] = staying
    if not usable.any():
        refuse_if_blocked(found, f"gaps={rules.gaps!r} would leave no target with a usable record.")

    for row in np.flatnonzero(~usable):
        problems.append(_row_left_out(rows.names[row], units[row], share[row]))
    for each, stays in zip(results, columns):
        if not stays.all():
            problems.append(_bins_left_out(each.matrix, stays))
    matrices = [_cut(each.matrix, usable, stays) for each, stays in zip(results, columns)]
    return Settled(matrices, [own[stays] for own, stays in zip(bins, columns)], problems)


def _needs(record: Record, rows: Rows, plans: Sequence[Plan], chosen: Array) -> Needs:
    opens, closes = np.vstack([plan.layout.spans(chosen) for plan in plans]).T
    horizons = np.full(len(chosen), record.span.end) if rows.at is None else rows.at[chosen]
    return Needs(
        np.tile(rows.unit[chosen], len(plans)), opens, closes, np.tile(horizons, len(plans))
    )


def _row_left_out(name: str, unit: str, share: float) -> Problem:
    target = "" if name == unit else f"target {name!r}: "
    return Problem("left out", unit, f"{target}readings cover {share:.0%} of the span")


def _bins_left_out(x: TimesiftMatrix, stays: Array) -> Problem:
    gone = [label for label, kept in zip(x.bins, stays) if not kept]
    detail = f"{counted(len(gone), f'{x.grain} bin')} with gaps, for every unit"
    return Problem("bins left out", "", detail, start=gone[0], end=gone[-1], n=len(gone))


def _cut(x: TimesiftMatrix, rows: Array, bins: Array) -> TimesiftMatrix:
    if not rows.all():
        x = x.take(np.flatnonzero(rows))
    return x if bins.all() else x.take_bins(np.flatnonzero(bins))


def cheapest_cut(bad: Sequence[Array], bins_may_go: bool) -> tuple[Array, list[Array]]:
    """Which rows, and which bins of each [row, bin] mask, to keep so that no bad cell is left.

    Greedily, whichever row or bin is the most bad for its size goes first.
    """
    rows = np.ones(len(bad[0]), bool)
    bins = [np.ones(each.shape[1], bool) for each in bad]
    by_row = [each.sum(axis=1) for each in bad]
    by_bin = [each.sum(axis=0) for each in bad]
    while any(each.any() for each in by_bin):
        row_share = np.mean([count / kept.sum() for count, kept in zip(by_row, bins)], axis=0)
        bin_share = [
            count.max() / rows.sum() if kept.sum() > 1 else 0 for count, kept in zip(by_bin, bins)
        ]
        grain = int(np.argmax(bin_share))
        if bins_may_go and bin_share[grain] > row_share.max():
            going = by_bin[grain] == by_bin[grain].max()
            if going.sum() == bins[grain].sum():  # a grain keeps at least one bin
                going[going.argmax()] = False
            bins[grain] &= ~going
            by_row[grain][rows] -= bad[grain][:, going].sum(axis=1)[rows]
            by_bin[grain][going] = 0
        else:
            row = int(row_share.argmax())
            rows[row] = False
            for each, kept, row_counts, bin_counts in zip(bad, bins, by_row, by_bin):
                bin_counts -= each[row] & kept
                row_counts[row] = 0
    return rows, bins
