"""From a cleaned record to matrices whose gaps are refused, filled or dropped."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from timesift_core.contracts import Statistic
from timesift_core.data import Array, TimesiftError, TimesiftMatrix, check_bins
from timesift_records.calendars.grains import grains_from
from timesift_records.calendars.layout import Layout, Rows
from timesift_records.calendars.representations import (
    AUTO,
    USUAL,
    USUAL_GRAINS,
    Grain,
    Lookback,
    Multigrain,
    Representation,
    parts_of,
)
from timesift_records.calendars.statistics import REST
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.stray_readings import within_common_period
from timesift_records.matrices.gaps import settle_gaps
from timesift_records.matrices.reduce import Plan


@attrs.frozen(eq=False)
class Period:
    """The bins that a later record must give again, and the positions of those that are read.

    Attributes:
        blanks: [kept bin, channel] what stands in for a sensor that is not read there; else NaN.
    """

    labels: tuple[str, ...]
    within: tuple[int, int] | None
    kept: Array
    blanks: Array | None = None


@attrs.frozen(eq=False)
class Built:
    """The matrices by name, the bins that each of their parts read, and what was repaired."""

    matrices: dict[str, TimesiftMatrix]
    periods: dict[str, list[Period]]
    repairs: tuple[Problem, ...]
    least_coverage: float


def expand(representation: Representation, record: Record, rows: Rows) -> list[Representation]:
    """The representation itself, or for "auto" every grain that the record supports."""
    if isinstance(representation, Multigrain):
        parts = (each for part in representation.parts for each in _supported(part, record, rows))
        return [Multigrain(tuple(parts))]
    if isinstance(representation, Grain):
        return [*_supported(representation, record, rows)]
    return [representation]


def _supported(asked: Grain, record: Record, rows: Rows) -> list[Grain]:
    if asked.grain not in (AUTO, USUAL):
        return [asked]
    interval = np.nanmax(record.intervals)
    if asked.grain == USUAL:
        usual = np.nanmax(np.nanmedian(record.intervals, axis=1))
        names = [name for name, days in USUAL_GRAINS.items() if days > 0.9 * usual] or ["year"]
        return [attrs.evolve(asked, grain=name) for name in names]
    usable: dict[int | str, Grain] = {}
    for name in grains_from(_finest(asked, record)):
        each = attrs.evolve(asked, grain=name)
        days = each.layout(record, rows).bin_days
        if len(days) > 1 and np.median(days) > 0.9 * interval:
            # Where the readings are the days, "day" takes the place of "native": it says more.
            usable[name if name in grains_from("week") else len(days)] = each
    if not usable:
        raise TimesiftError("No grain gives this record two bins. Name one, such as 'year'.")
    return list(usable.values())


def _finest(asked: Grain, record: Record) -> str:
    if asked.recurring or any(stat.finest == "day" for stat in asked.stats):
        return "day"
    aligned = np.ptp(record.extents.count) == 0
    return "native" if aligned else "halfday"


def build(
    record: Record,
    rows: Rows,
    representations: Mapping[str, Representation],
    fitted: Mapping[str, Sequence[Period]] | None = None,
) -> Built:
    """Every matrix holds the same rows. For a `fitted` run, they also hold the fit's bins."""
    is_dated = any(part.dated for each in representations.values() for part in parts_of(each))
    if record.rules.gaps == "fill" and not (fitted or is_dated):
        record = within_common_period(record)
    plans = [
        plan for name, each in representations.items() for plan in _plans(name, each, record, rows)
    ]
    if fitted:
        before = [period for name in representations for period in fitted[name]]
        plans = [_as_fitted(plan, period) for plan, period in zip(plans, before)]
        bins = [period.kept for period in before]
        if within := next((period.within for period in before if period.within), None):
            record = record.clipped(*within)  # a partial bin must hold what it held in the fit
    else:
        bins = [_without_stubs(plan.layout) for plan in plans]
        stubs = (problem for plan in plans for problem in _stubs_left_out(plan, record))
        record = attrs.evolve(record, problems=(*record.problems, *stubs))
    blanks = [period.blanks for period in before] if fitted else None
    settled = settle_gaps(record, rows, plans, bins, blanks)

    made = iter(settled.matrices)
    read = (
        Period(tuple(plan.layout.labels), plan.layout.within, kept, blank)
        for plan, kept, blank in zip(plans, settled.kept, settled.blanks)
    )
    matrices = {}
    periods = {}
    for name, each in representations.items():
        periods[name] = [next(read) for _ in parts_of(each)]
        parts = [next(made) for _ in parts_of(each)]
        matrices[name] = _side_by_side(name, parts) if isinstance(each, Multigrain) else parts[0]
    return Built(matrices, periods, tuple(settled.problems), settled.least_coverage)


def _plans(name: str, representation: Representation, record: Record, rows: Rows) -> list[Plan]:
    names = representation.part_names if isinstance(representation, Multigrain) else [name]
    return [
        Plan(own, part.layout(record, rows), _statistics(part, record))
        for own, part in zip(names, parts_of(representation))
    ]


def _statistics(part: Grain | Lookback, record: Record) -> list[list[Statistic]]:
    """Each sensor's."""
    shares = dict(part.shares)
    rest = shares.pop(REST, tuple(range(len(part.stats))))
    return [[part.stats[at] for at in own] for own in record.by_sensor(shares, rest, "stats")]


def _without_stubs(layout: Layout) -> Array:
    return np.arange(len(layout.labels)) if layout.stubs is None else np.flatnonzero(~layout.stubs)


def _stubs_left_out(plan: Plan, record: Record) -> Iterator[Problem]:
    layout = plan.layout
    shares = np.diff(layout.edges[0].clip(record.span.first, record.span.end)) / np.diff(
        layout.edges[0]
    )
    for at in () if layout.stubs is None else np.flatnonzero(layout.stubs):
        detail = f"the record holds {shares[at]:.0%} of the {plan.name} bin"
        yield Problem("stub left out", "", detail, "", layout.labels[at], layout.labels[at])


def _as_fitted(plan: Plan, period: Period) -> Plan:
    check_bins(period.labels, tuple(plan.layout.labels))
    return attrs.evolve(plan, layout=attrs.evolve(plan.layout, within=period.within))


def _side_by_side(name: str, parts: Sequence[TimesiftMatrix]) -> TimesiftMatrix:
    return TimesiftMatrix(
        np.concatenate([x.values for x in parts], axis=1),
        parts[0].units,
        [f"{x.grain} {label}" for x in parts for label in x.bins],
        parts[0].channels,
        name,
        sources=parts[0].sources,
        sequential=False,
        twins=parts[0].twins,
        dates=parts[0].dates,
        sensors=parts[0].sensors,
    )
