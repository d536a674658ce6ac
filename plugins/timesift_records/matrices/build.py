"""From a cleaned record to matrices whose gaps are refused, filled or dropped."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from timesift_core.data import Array, TimesiftError, TimesiftMatrix, check_bins, counted
from timesift_records.calendars.grains import GRAINS
from timesift_records.calendars.layout import Rows
from timesift_records.calendars.representations import (
    AUTO,
    Grain,
    Multigrain,
    Representation,
    parts_of,
)
from timesift_records.cleaning.filling import fill
from timesift_records.cleaning.problems import REMEDIES, Problem, refuse_if_blocked
from timesift_records.cleaning.record import Record, Rules
from timesift_records.matrices.gaps import cheapest_cut, gap_problems, read_share, too_thin
from timesift_records.matrices.reduce import Binned, Plan, reduce_record

_USABLE = 0.5
"""A target with less of its span than this is left out, not filled."""


@attrs.frozen(eq=False)
class Period:
    """The bins that a later record must give again, and the positions of those that are read."""

    labels: tuple[str, ...]
    within: tuple[int, int] | None
    kept: Array


@attrs.frozen(eq=False)
class Built:
    matrices: dict[str, TimesiftMatrix]
    periods: dict[str, list[Period]]
    repairs: tuple[Problem, ...]


def expand(representation: Representation, record: Record, rows: Rows) -> list[Representation]:
    """The representation itself, or for "auto" every grain that the record supports."""
    if isinstance(representation, Multigrain):
        found = (each for part in representation.parts for each in expand(part, record, rows))
        return [Multigrain(tuple(each for each in found if isinstance(each, Grain)))]
    if not isinstance(representation, Grain) or representation.grain != AUTO:
        return [representation]
    daily = representation.recurring or any(stat.finest == "day" for stat in representation.stats)
    interval = np.nanmax(record.intervals)
    aligned = np.ptp(record.extents[..., 3]) == 0
    usable: dict[int | str, Representation] = {}
    for name in GRAINS[2 if daily else 0 if aligned else 1 :]:
        each = attrs.evolve(representation, grain=name)
        days = each.layout(record, rows).bin_days
        if len(days) > 1 and np.median(days) > 0.9 * interval:
            # Where the readings are the days, "day" says more than "native".
            usable[len(days) if name in GRAINS[:3] else name] = each
    if not usable:
        raise TimesiftError("No grain gives this record two bins. Name one, such as 'year'.")
    return list(usable.values())


def build(
    record: Record,
    rows: Rows,
    representations: Mapping[str, Representation],
    rules: Rules,
    fitted: Mapping[str, Sequence[Period]] | None = None,
) -> Built:
    """Every matrix holds the same rows. For a `fitted` run, they also hold the fit's bins."""
    owners, plans, bins = [], [], []
    for name, each in representations.items():
        for at, part in enumerate(parts_of(each)):
            layout = part.layout(record, rows)
            if fitted:
                check_bins(fitted[name][at].labels, tuple(layout.labels))
                layout = attrs.evolve(layout, within=fitted[name][at].within)
            owners.append(name)
            plans.append(
                Plan(part.label if isinstance(each, Multigrain) else name, layout, part.stats)
            )
            bins.append(fitted[name][at].kept if fitted else np.arange(len(layout.labels)))

    if fitted and (
        within := next((plan.layout.within for plan in plans if plan.layout.within), None)
    ):
        record = record.clipped(*within)  # a partial bin must hold what it held in the fit
    results, kept, problems = _settle_gaps(record, rows, plans, bins, rules, fitted is None)
    matrices, periods = {}, {}
    for name, each in representations.items():
        own = [at for at, owner in enumerate(owners) if owner == name]
        periods[name] = [
            Period(tuple(plans[at].layout.labels), plans[at].layout.within, kept[at]) for at in own
        ]
        parts = [results[at] for at in own]
        matrices[name] = _side_by_side(name, parts) if isinstance(each, Multigrain) else parts[0]
    return Built(matrices, periods, tuple(problems))


def _settle_gaps(
    record: Record,
    rows: Rows,
    plans: Sequence[Plan],
    bins: Sequence[Array],
    rules: Rules,
    bins_may_go: bool,
) -> tuple[list[TimesiftMatrix], list[Array], list[Problem]]:
    def reduced(source: Record) -> list[Binned]:
        return [each.take_bins(own) for each, own in zip(reduce_record(source, rows, plans), bins)]

    results, units = reduced(record), [record.units[unit] for unit in rows.unit]
    gaps = gap_problems(results, record.sensors, units, rules.min_coverage)
    found = [*record.problems, *gaps]
    if rules.gaps == "refuse":
        refuse_if_blocked(found)
        return [each.matrix for each in results], list(bins), found
    problems = [
        attrs.evolve(each, problem="left out") if each.problem == "no logger" else each
        for each in record.problems
    ]
    if any(each.problem in REMEDIES for each in problems):
        refuse_if_blocked(problems)

    share = np.min([read_share(each) for each in results], axis=0)
    usable = share >= _USABLE if rules.gaps == "fill" else np.ones(len(share), bool)
    if rules.gaps == "fill" and usable.any() and share.min() < 1:
        chosen = np.flatnonzero(usable)
        spans = np.vstack([plan.layout.spans(chosen) for plan in plans])
        horizons = np.full(len(chosen), record.span[2]) if rows.at is None else rows.at[chosen]
        record, filled = fill(
            record, np.tile(rows.unit[chosen], len(plans)), spans, np.tile(horizons, len(plans))
        )
        results, problems = reduced(record) if filled else results, problems + filled
    bad = [too_thin(each, rules.min_coverage).max(axis=0)[usable] for each in results]
    usable[usable], columns = cheapest_cut(bad, bins_may_go)
    if not usable.any():
        refuse_if_blocked(found, f"gaps={rules.gaps!r} would leave no target with a usable record.")

    for row in np.flatnonzero(~usable):
        target = "" if rows.names[row] == units[row] else f"target {rows.names[row]!r}: "
        problems.append(
            Problem("left out", units[row], f"{target}readings cover {share[row]:.0%} of the span")
        )
    matrices = []
    for each, keep in zip(results, columns):
        x = each.matrix if usable.all() else each.matrix.take(np.flatnonzero(usable))
        if gone := [label for label, stays in zip(x.bins, keep) if not stays]:
            detail = f"{counted(len(gone), f'{x.grain} bin')} with gaps, for every unit"
            problems.append(Problem("bins left out", "", detail, "", gone[0], gone[-1], len(gone)))
        matrices.append(x.take_bins(np.flatnonzero(keep)) if gone else x)
    return matrices, [own[keep] for own, keep in zip(bins, columns)], problems


def _side_by_side(name: str, parts: Sequence[TimesiftMatrix]) -> TimesiftMatrix:
    return TimesiftMatrix(
        np.concatenate([x.values for x in parts], axis=1),
        parts[0].units,
        [f"{x.grain} {label}" for x in parts for label in x.bins],
        parts[0].channels,
        name,
        sources=parts[0].sources,
        sequential=False,
    )
