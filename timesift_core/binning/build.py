"""From a cleaned record to judged matrices."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from timesift_core.binning.calendars import GRAINS
from timesift_core.binning.gaps import gap_problems
from timesift_core.binning.layout import Rows
from timesift_core.binning.problems import Problem, refuse_if_blocked
from timesift_core.binning.record import Record, Rules
from timesift_core.binning.reduce import Plan, reduce_record
from timesift_core.binning.representations import AUTO, Grain, Multigrain, Representation, parts_of
from timesift_core.data.errors import TimesiftError
from timesift_core.data.matrix import TimesiftMatrix, check_bins


@attrs.frozen(eq=False)
class Period:
    """The bins that a model was fitted on, which a later record must give again."""

    labels: tuple[str, ...]
    within: tuple[int, int] | None


@attrs.frozen(eq=False)
class Built:
    matrices: dict[str, TimesiftMatrix]
    periods: dict[str, list[Period]]
    repairs: tuple[Problem, ...]


def expand(representation: Representation, record: Record, rows: Rows) -> list[Representation]:
    """The representation itself, or for "auto" every grain that the record supports."""
    if isinstance(representation, Multigrain):
        parts = (
            part
            for each in representation.parts
            for found in expand(each, record, rows)
            for part in parts_of(found)
        )
        return [Multigrain(tuple(parts))]
    if not isinstance(representation, Grain) or representation.grain != AUTO:
        return [representation]
    daily = any(stat.finest == "day" for stat in representation.stats)
    usable: dict[int | str, Representation] = {}
    most = np.median(record.extents[..., 3], axis=1).min()
    for name in GRAINS[2 * daily :]:
        try:
            each = attrs.evolve(representation, grain=name)
            bins = len(each.layout(record, rows).labels)
        except TimesiftError:
            continue
        # Of two grains with the same bins, the calendar's name says more than "native".
        if 2 <= bins <= most:
            usable[bins if name in GRAINS[:3] else name] = each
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
    plans = {
        (name, at): Plan(
            part.label if len(parts_of(each)) > 1 else name, part.layout(record, rows), part.stats
        )
        for name, each in representations.items()
        for at, part in enumerate(parts_of(each))
    }
    if fitted:
        for (name, at), plan in plans.items():
            period = fitted[name][at]
            check_bins(period.labels, tuple(plan.layout.labels))
            plans[name, at] = attrs.evolve(
                plan, layout=attrs.evolve(plan.layout, within=period.within)
            )
    results = reduce_record(record, rows, list(plans.values()))
    units = [record.units[unit] for unit in rows.unit]
    problems = [*record.problems, *gap_problems(results, record.sensors, units, rules.min_coverage)]
    refuse_if_blocked(problems)
    matrices, periods = {}, {}
    for name, each in representations.items():
        own = [
            (plan, result.matrix)
            for (key, plan), result in zip(plans.items(), results)
            if key[0] == name
        ]
        periods[name] = [Period(tuple(plan.layout.labels), plan.layout.within) for plan, _ in own]
        matrices[name] = (
            _side_by_side(name, [x for _, x in own]) if isinstance(each, Multigrain) else own[0][1]
        )
    return Built(matrices, periods, tuple(problems))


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
