"""What `check` proposes: the common field period, and the readings to exclude."""

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.calendars.grains import day_edges
from timesift_records.cleaning.problems import OUT_OF_SOIL, Problem
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.stretches import Stretches
from timesift_records.cleaning.suspects import Spike, partings, spikes
from timesift_records.files.date_ranges import Dates
from timesift_records.files.exclusions import Exclusion
from timesift_records.files.zones import DAY, instant_labels, to_clock

PARTS = "parts from the others"
SPIKE = "spike"
_WHOLE_DAY = 0.8
_FEWEST_DAYS_DRAWN = 20


@attrs.frozen(eq=False)
class Traces:
    """Each unit's readings in steps, for `ts.plot`.

    Attributes:
        starts: Each step's local time.
        mean: [sensor, unit, step], as are `low` and `high`; NaN without readings.
        flagged: Every stretch or spike that was found, inside the `period` or not.
    """

    sensors: tuple[str, ...]
    units: tuple[str, ...]
    measures: dict[str, str]
    starts: Array
    mean: Array
    low: Array
    high: Array
    covered: Array
    flagged: tuple[Exclusion, ...] = ()
    period: Dates | None = None

    @classmethod
    def of(cls, record: Record, edges: Array) -> Traces:
        tables = np.empty((4, len(record.sensors), len(record.units), len(edges) - 1), np.float32)
        for piece in record.pieces:
            rows = np.tile(edges, (len(piece.units), 1))
            for sensor, series in enumerate(piece.series):
                steps = Stretches.between(series.time, series.start, series.stop, rows)
                found = steps.summarise(series.value, series.weight)
                own = np.where(
                    found.n > 0, [found.mean, found.min, found.max, found.covered], np.nan
                )
                tables[:, sensor, piece.units] = own.reshape(4, len(rows), -1)
        starts = to_clock(edges[:-1], record.zone)
        return cls(record.sensors, record.units, record.source.units, starts, *tables)


@attrs.frozen(eq=False)
class Suggestions:
    """`problems` and `exclusions` are those inside the period."""

    traces: Traces
    problems: list[Problem]
    exclusions: list[Exclusion]


def suggest(record: Record) -> Suggestions:
    daily = Traces.of(record, day_edges(record))
    days = daily.starts.astype("M8[D]")
    out = np.zeros(daily.mean.shape[1:], bool)
    found: list[tuple[Exclusion, Problem | None]] = []
    for unit, first, last in record.spells:
        out[unit] |= (days >= first) & (days <= last)
        found.append(
            (Exclusion(record.units[unit], "", Dates(str(first), str(last)), OUT_OF_SOIL), None)
        )
    in_field = (daily.covered >= _WHOLE_DAY).any(axis=0) & ~out
    period = _field_period(in_field, days, record)

    for sensor, unit, start, stop, by in partings(record, np.where(out, np.nan, daily.mean)):
        names = record.units[unit], record.sensors[sensor]
        dates = Dates(str(days[start]), str(days[stop - 1]))
        detail = f"about {abs(by):.3g} {'above' if by > 0 else 'below'} them"
        problem = Problem(PARTS, names[0], detail, names[1], dates.first, dates.last, stop - start)
        found.append((Exclusion(*names, dates, PARTS), problem))
    leaps = spikes(record)
    on_days = np.searchsorted(day_edges(record), [each.instant for each in leaps], "right") - 1
    on_days = on_days.clip(max=len(days) - 1)
    found += [
        _of_spike(each, record) for each, day in zip(leaps, on_days) if not out[each.unit, day]
    ]

    opens, closes = (period or Dates()).instants(record.zone)
    spans = (each.dates.instants(record.zone) for each, _ in found)
    inside = [pair for pair, span in zip(found, spans) if span[0] < closes and span[1] > opens]
    drawn = daily if len(days) >= _FEWEST_DAYS_DRAWN else Traces.of(record, _finer_edges(record))
    return Suggestions(
        attrs.evolve(drawn, flagged=tuple(each for each, _ in found), period=period),
        [problem for _, problem in inside if problem],
        [each for each, _ in inside],
    )


def _of_spike(spike: Spike, record: Record) -> tuple[Exclusion, Problem]:
    (when,) = instant_labels([spike.instant], record.zone)
    unit, sensor = record.units[spike.unit], record.sensors[spike.sensor]
    detail = f"{counted(1, 'reading')} of {spike.value:.4g} among others near {spike.around:.4g}"
    problem = Problem(SPIKE, unit, detail, sensor, when, when)
    return Exclusion(unit, sensor, Dates(when, when), SPIKE), problem


def _finer_edges(record: Record) -> Array:
    span = record.span
    step = max(DAY // 24, int(DAY * np.nanmedian(record.intervals)))
    return np.arange(span.first, span.last + step + 1, step)


def _field_period(in_field: Array, days: Array, record: Record) -> Dates | None:
    """The whole days on which all loggers were out there, but for the odd late or dead one."""
    in_field = in_field[in_field.any(axis=1)]
    if len(in_field) == 0 or np.nanmedian(record.intervals) > 1.1:
        return None
    firsts = in_field.argmax(axis=1)
    lasts = len(days) - 1 - in_field[:, ::-1].argmax(axis=1)
    reach = max(14, 0.15 * np.median(lasts - firsts))
    first = _last_of_the_campaign(firsts, reach)
    last = -_last_of_the_campaign(-lasts, reach)
    loses_nothing = first == firsts.min() and last == lasts.max() and not record.spells
    if first >= last or loses_nothing or (first, last) == (0, len(days) - 1):
        return None
    return Dates(str(days[first]), str(days[last]))


def _last_of_the_campaign(days: Array, reach: float) -> int:
    """Loggers go out over some days. One that comes long after, or alone, moves no period."""
    days = np.sort(days)
    at = int(0.8 * (len(days) - 1))
    latest = days[at] + reach
    while at + 1 < len(days) and days[at + 1] <= latest:
        is_company = len(days) - at - 1 >= max(2, 0.05 * len(days))
        if days[at + 1] - days[at] > 3 and not is_company:
            break
        at += 1
    return int(days[at])
