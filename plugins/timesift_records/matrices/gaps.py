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
from timesift_records.matrices.blanks import blank_notes, blanked, lone_gaps, stand_ins
from timesift_records.matrices.coverage import gap_problems, read_share, too_thin
from timesift_records.matrices.reduce import Binned, Plan, reduce_record

_USABLE = 0.5
"""A target with less of its span than this is left out, not filled."""
_USABLE_SENSOR = 0.25
"""The same for its worst sensor, where another has more."""
_BLANKS_FIRST = 4
"""A plot is worth more than its share of the values, as a sensor's bins repeat one another."""


@attrs.frozen(eq=False)
class Settled:
    """For each plan, a matrix without gaps, the positions of its bins and its `Period.blanks`."""

    matrices: list[TimesiftMatrix]
    kept: list[Array]
    blanks: list[Array | None]
    problems: list[Problem]
    least_coverage: float


def settle_gaps(
    record: Record,
    rows: Rows,
    plans: Sequence[Plan],
    bins: Sequence[Array],
    fitted_blanks: Sequence[Array | None] | None,
) -> Settled:
    """Bin the record, and follow its rules wherever the given `bins` of a plan have gaps.

    Args:
        fitted_blanks: Those of a fitted run, which can lose no further bin.
    """
    sensors = record.sensors
    rules = record.rules
    by_sensor = record.gap_rules
    blanks = list(fitted_blanks or [None] * len(plans))

    def reduced(source: Record) -> list[Binned]:
        every = zip(reduce_record(source, rows, plans), bins, blanks)
        return [blanked(each.take_bins(own), sensors, blank) for each, own, blank in every]

    results = reduced(record)
    own = record.with_files([*record.problems, *_summed_events(record, plans)])
    gaps = record.with_files(gap_problems(results, record, rows))
    if rules.gaps != "refuse":
        own = [
            attrs.evolve(each, problem="left out") if each.problem == "no logger" else each
            for each in own
        ]
    refuse_if_blocked(
        [*own, *(each for each in gaps if by_sensor[sensors.index(each.channel)] == "refuse")]
    )
    if (by_sensor == "refuse").all():
        least = min(float(each.coverage.min()) for each in results)
        return Settled([each.matrix for each in results], list(bins), blanks, own, least)

    problems = list(own)
    may_go = (by_sensor != "refuse") & (fitted_blanks is None)
    lacking = (record.extents.count == 0)[:, rows.unit]

    def lone(binned: Binned) -> Array:
        return lone_gaps(too_thin(binned, rules.min_coverage), may_go, lacking)

    def unfillable(binned: Binned) -> Array:
        """What most units lack is not filled from the few, nor a sensor from next to nothing."""
        gaps = lone(binned)
        is_scant = read_share(binned) < _USABLE_SENSOR
        return np.asarray((gaps.mean(axis=1) > 0.5) | _worth_blanking(gaps & is_scant[..., None]))

    blank = [unfillable(each) for each in results]
    shares = np.min(
        [
            read_share(attrs.evolve(each, coverage=np.maximum(each.coverage, mask[:, None])))
            for each, mask in zip(results, blank)
        ],
        axis=0,
    )
    usable = np.ones(len(rows.unit), bool)
    if (fills := by_sensor == "fill").any():
        best = np.min([read_share(each) for each in results], axis=0).max(axis=0)
        best = best if fitted_blanks is None else shares.max(axis=0)
        usable = (best >= _USABLE) & (shares[fills].min(axis=0) >= _USABLE_SENSOR)
        if usable.any() and shares[fills].min() < 1:
            needs = _needs(record, rows, plans, np.flatnonzero(usable))
            record, filled = fill(record, needs, fills)
            results = reduced(record) if filled else results
            problems += filled
    for at, each in enumerate(results if may_go.any() and usable.any() else ()):
        mask = blank[at] | _worth_blanking(lone(each)[:, usable] & ~blank[at][:, None])
        blanks[at] = stand_ins(each, sensors, mask)
        results[at] = blanked(each, sensors, blanks[at])
        problems += blank_notes(each, sensors, mask)

    bad = [too_thin(each, rules.min_coverage).max(axis=0)[usable] for each in results]
    staying, columns = cheapest_cut(bad, float(fitted_blanks is None))
    usable[usable] = staying
    if not usable.any():
        lead = f"gaps={rules.gaps!r} would leave no target with a usable record."
        refuse_if_blocked([*own, *gaps], lead)
    for row in np.flatnonzero(~usable):
        unit = record.units[rows.unit[row]]
        problems.append(_row_left_out(rows.names[row], unit, float(shares[:, row].min())))
    for each, stays in zip(results, columns):
        if not stays.all():
            problems.append(_bins_left_out(each.matrix, stays))
    return Settled(
        matrices=[_cut(each.matrix, usable, stays) for each, stays in zip(results, columns)],
        kept=[positions[stays] for positions, stays in zip(bins, columns)],
        blanks=[None if each is None else each[stays] for each, stays in zip(blanks, columns)],
        problems=problems,
        least_coverage=min(
            float(each.coverage[:, usable][..., stays].min())
            for each, stays in zip(results, columns)
        ),
    )


def _summed_events(record: Record, plans: Sequence[Plan]) -> list[Problem]:
    summed = {
        sensor
        for plan in plans
        for sensor, own in zip(record.sensors, plan.stats)
        if any(stat.name == "sum" for stat in own)
    }
    return [each for each in event_records(record) if each.channel in summed] if summed else []


def _worth_blanking(gaps: Array) -> Array:
    """[sensor, bin], from [sensor, row, bin] gaps: where that costs less than losing the rows."""
    sensors, rows, bins = gaps.shape
    _, (stays,) = cheapest_cut([gaps.transpose(1, 0, 2).reshape(rows, -1)], _BLANKS_FIRST)
    return ~stays.reshape(sensors, bins)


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


def cheapest_cut(bad: Sequence[Array], bin_weight: float) -> tuple[Array, list[Array]]:
    """Which rows, and which bins of each [row, bin] mask, to keep so that no bad cell is left.

    Greedily, whichever row or bin is the most bad for its size goes first. A bin's badness counts
    `bin_weight` times, so with 0 no bin goes.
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
        if bin_weight * bin_share[grain] > row_share.max():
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
