"""Cleans the readings piece by piece, and puts the pieces together as one record."""

import contextlib
import datetime
from collections import Counter
from collections.abc import Collection
from itertools import compress

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    Column,
    TimesiftError,
    column,
    factorise_ids,
    listed,
    lookalike_hint,
    place,
)
from timesift_records.cleaning.absurd_values import absurd_values, sample_of
from timesift_records.cleaning.deriving import finished
from timesift_records.cleaning.grouping import Grouping, grouping_of
from timesift_records.cleaning.intervals import by_their_stamps, hourly_totals
from timesift_records.cleaning.leaving_out import (
    Sieve,
    idle_exclusions,
    limits_of,
    refuse_unmatched,
)
from timesift_records.cleaning.odd_loggers import slow_and_flat
from timesift_records.cleaning.out_of_soil import spells_out_of_soil, with_spells, without_spells
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Piece, Record
from timesift_records.cleaning.series import Series, with_lone_weights
from timesift_records.cleaning.stray_readings import without_strays
from timesift_records.cleaning.tidying import Tidier
from timesift_records.files.exclusions import Exclusion
from timesift_records.files.tables import RecordLike
from timesift_records.files.zones import (
    are_bare_dates,
    as_zone,
    binning_zone,
    from_clock,
    written_instants,
)
from timesift_records.reading.columns import Roles
from timesift_records.reading.pieces import Clock, Pieces, read_pieces
from timesift_records.reading.rules import Rules
from timesift_records.reading.sensor_names import find_sensor
from timesift_records.reading.shapes import Asked

_MOST_LABELS = 100


def read_record(
    data: RecordLike, asked: Asked, rules: Rules, dated: bool = False, to_show: bool = False
) -> Record:
    """The cleaned record of the wanted units.

    Args:
        dated: Units need not share a period, and only the spans that targets read are judged.
        to_show: Keep the readings that were out of the soil.
    """
    pieces = read_pieces(data, asked, rules)
    record, spare = _clean(pieces, asked)
    spells = spells_out_of_soil(record)
    stops_run = rules.gaps == "refuse" and not dated
    record = with_spells(record, spells, stops_run)
    # Spells that stop the run keep their readings, or each would be listed as a gap too.
    record = record if stops_run or to_show else without_spells(record, spells)
    record = _finished(record, pieces.roles)
    for sensor, counts in zip(record.sensors, record.extents.count):
        if not counts.any():
            raise _no_readings(sensor, record)
    if not pieces.roles.chosen:
        record = _without_constants(record)
    samples = [sample_of(record, at) for at in range(len(record.sensors))]
    typical = dict(zip(record.sensors, map(float, map(np.median, samples))))
    interval = float(np.nanmedian(record.intervals))
    source = attrs.evolve(
        record.source,
        sensors=record.sensors,
        typical=typical,
        interval=interval,
        limits=limits_of(rules),
    )
    record = attrs.evolve(record, source=source)
    passed_over = record.source.passed_over.items()
    wanted = [name for name in asked.wanted or () if rules.dates_of(name)]
    problems = (
        *record.in_order(record.problems),
        *(absurd_values(record, samples) if rules.extremes == "refuse" else ()),
        *(
            Problem("left out", name, "it is excluded")
            if rules.dates_of(name) is None
            else Problem("no plot", name, "no target reads this logger")
            for name in spare
        ),
        *(
            Problem("unused column", "", f"{name!r} is not read, as {why}")
            for name, why in passed_over
        ),
        *_without_logger(record, wanted, spare),
    )
    record = without_strays(attrs.evolve(record, problems=problems), dated)
    if rules.events:
        is_event = record.by_sensor(dict.fromkeys(rules.events, True), False, "events")
        record = hourly_totals(record, list(compress(record.sensors, is_event)))
    return attrs.evolve(record, problems=(*record.problems, *slow_and_flat(record)))


def _finished(record: Record, roles: Roles) -> Record:
    """Converted and renamed; and the donors too, unless they cannot be."""
    values = record.rules.plot_values
    donors = None
    if record.donors:
        with contextlib.suppress(TimesiftError):  # a logger with no plot never stops a run
            buried = without_spells(record.donors, spells_out_of_soil(record.donors))
            donors = finished(buried, roles.names, roles.kept, values)
    usable = donors is not None and donors.extents.count.any()
    record = finished(record, roles.names, roles.kept, values)
    return attrs.evolve(record, donors=donors if usable else None)


def _no_readings(sensor: str, record: Record) -> TimesiftError:
    if limits := limits_of(record.rules):
        return TimesiftError(f"{sensor!r} has no readings in {' and '.join(limits)}. Correct that.")
    if record.spells:
        return TimesiftError(
            f"{sensor!r} has no readings but those taken out of the soil. If the loggers were "
            "meant to stand in the air, give out_of_soil='keep'."
        )
    return TimesiftError(f"Column {sensor!r} holds no readings. Name the columns that do.")


def _without_constants(record: Record) -> Record:
    """A column that never changes within a unit was merged in from a table of plots."""
    spreads = record.by_unit(lambda series: np.ptp(series.extremes, axis=1), float)
    varies = np.asarray(((spreads > 0) & (record.extents.count > 0)).any(axis=1))
    if varies.all() or not varies.any():
        return record
    constant = {
        name: "constant in every unit" for name, own in zip(record.sensors, varies) if not own
    }
    source = attrs.evolve(record.source, passed_over=record.source.passed_over | constant)
    return attrs.evolve(record.with_sensors(np.flatnonzero(varies).tolist()), source=source)


def _spelt_as_wanted(ids: Column, names: Array, wanted: Collection[str]) -> Column | None:
    """The ids in the targets' letter case; None if they are so already."""
    spellings = Counter(name.casefold() for name in wanted)
    known = {name.casefold(): name for name in wanted if spellings[name.casefold()] == 1}
    if all(known.get(name.casefold(), name) == name for name in names):
        return None
    codes, names = factorise_ids(ids)
    return pd.Series(
        np.array([known.get(name.casefold(), name) for name in names], object)[codes], ids.index
    )


def _clean(pieces: Pieces, asked: Asked) -> tuple[Record, list[str]]:
    """The wanted units' record, and the names of the other loggers."""
    rules = pieces.rules
    wanted = asked.wanted
    own = _Assembly(pieces, pieces.clock)
    donors = _Assembly(pieces, pieces.spare_clock)
    may_donate = "fill" in (rules.gaps, *rules.sensor_gaps.values())
    spare: list[str] = []
    for table in pieces.tables:
        ids = column(table, pieces.roles.id)
        grouping = grouping_of(ids)
        if wanted and (respelt := _spelt_as_wanted(ids, grouping.names, wanted)) is not None:
            ids = respelt
            table = table.copy(deep=False)
            table[pieces.roles.id] = ids
            grouping = grouping_of(ids)
        is_wanted = np.array([wanted is None or name in wanted for name in grouping.names])
        is_wanted &= [rules.dates_of(name) is not None for name in grouping.names]
        if is_wanted.all():
            own.add(table, grouping)
            continue
        spare.extend(grouping.names[~is_wanted])
        codes, _ = factorise_ids(ids)
        if is_wanted.any():
            own.add(table[is_wanted[codes]])
        if may_donate:
            try:
                donors.add(table[~is_wanted[codes]])
            except TimesiftError:  # a logger with no plot never stops a run
                may_donate = False
    spare.sort()
    if not own.units:
        raise _no_match(sorted(wanted or ()), spare)
    if asked.strict and rules.exclude:
        plots = {*spare, *(wanted or ()), *(unit for units in own.units for unit in units)}
        refuse_unmatched(rules, plots, pieces.columns, pieces.roles.names)
        of_others = [each for each in rules.exclude if not _is_read(each.sensor, pieces.roles)]
        own.problems += idle_exclusions(rules, {*own.used, *of_others}, plots - set(spare))
    if may_donate and donors.has_readings():
        return attrs.evolve(own.record(), donors=donors.record()), spare
    return own.record(), spare


def _is_read(sensor: str, roles: Roles) -> bool:
    (column,) = roles.names.columns_of([sensor])
    return not sensor or find_sensor(str(column), roles.sensors) is not None


@attrs.define
class _Assembly:
    """A record in the making. `units` and `series` have an entry for each piece."""

    pieces: Pieces
    clock: Clock
    units: list[list[str]] = attrs.Factory(list)
    series: list[list[Series]] = attrs.Factory(list)
    problems: list[Problem] = attrs.Factory(list)
    codes: set[float] = attrs.Factory(set)
    used: set[Exclusion] = attrs.Factory(set)
    stamped: set[str] = attrs.Factory(set)
    zone: datetime.tzinfo | None = None
    naive_zone: datetime.tzinfo | None = None
    read_on: str = "as written"

    def add(self, table: pd.DataFrame, grouping: Grouping | None = None) -> None:
        pieces = self.pieces
        roles = pieces.roles
        grouping = grouping or grouping_of(column(table, roles.id))
        instants = self._instants(table)
        units = grouping.names.tolist()

        sieve = Sieve(grouping, pieces.rules, roles.names, self.zone, self.used)
        events = set(map(pieces.rules.final_name, pieces.rules.events))

        def tidied(sensor: str) -> Series:
            tidier = Tidier(units, str(sensor), self.zone, pieces.rules, self.problems, self.codes)
            time = grouping.grouped(instants)
            if (
                pieces.rules.final_name(str(sensor)) in events
            ):  # two tips within a second are two tips
                time = time + pd.Series(time).groupby(time).cumcount().to_numpy()
            value = sieve.numbers(table[sensor], time, pieces.stamps.may_close(str(sensor)))
            return tidier.series(time, value, grouping.start, grouping.stop, pieces.scratch)

        known = len(self.problems)
        series = [tidied(sensor) for sensor in roles.sensors]
        self.series.append(self._in_their_intervals(series, units))
        self.units.append(units)
        conflicts = sum(
            each.n for each in self.problems[known:] if each.problem.endswith("duplicates")
        )
        if 20 * conflicts > len(table):
            _refuse_if_told_apart(table, roles)

    def _in_their_intervals(self, series: list[Series], units: list[str]) -> list[Series]:
        stamps = self.pieces.stamps
        if not stamps.stated and not stamps.usual:
            return series
        filled = np.array([each.filled for each in series])
        closing = np.zeros_like(filled)
        for sensor, unit in np.argwhere(filled):
            name = str(self.pieces.roles.sensors[sensor])
            closing[sensor, unit] = stamps.closes(units[unit], name)
            if closing[sensor, unit] and stamps.interval:
                usual = np.median(series[sensor].weight[series[sensor].span(unit)])
                stamps.refuse_summed_up(units[unit], name, float(usual))
        self.stamped.update(np.where(closing[filled], "end", "start").tolist())
        series, cut = by_their_stamps(series, closing, self.zone, self.pieces.scratch)
        detail = "samples and averages are read only for the time that both cover"
        self.problems.extend(Problem("edge left out", units[unit], detail) for unit in cut)
        return series

    def _instants(self, table: pd.DataFrame) -> Array:
        roles = self.pieces.roles
        rules = self.pieces.rules
        written = column(table, roles.time)
        times = self.clock.read(written)
        self.zone = binning_zone(times.tz, rules.tz, rules.written_in)
        self.naive_zone = as_zone(rules.written_in) or (None if times.tz is None else self.zone)
        if self.zone is not None and are_bare_dates(times):
            self.read_on = str(self.zone)
            return from_clock(times.to_numpy(), self.zone)
        self.read_on = str(
            times.tz or as_zone(rules.written_in) or ("UTC" if rules.tz else "as written")
        )
        rows = table[[roles.id, *roles.sensors]]
        return written_instants(times, rules.written_in, rows, place(written))

    def has_readings(self) -> bool:
        return any(each.filled.any() for piece in self.series for each in piece)

    def record(self) -> Record:
        units = sorted(unit for own in self.units for unit in own)
        position = {unit: at for at, unit in enumerate(units)}
        by_sensor = [
            with_lone_weights(list(parts), self.pieces.scratch) for parts in zip(*self.series)
        ]
        pieces = [
            Piece(np.array([position[unit] for unit in own]), series)
            for own, series in zip(self.units, zip(*by_sensor))
        ]
        return Record(
            units=tuple(units),
            sensors=tuple(map(str, self.pieces.roles.sensors)),
            pieces=pieces,
            zone=self.zone,
            naive_zone=self.naive_zone,
            rules=self.pieces.rules,
            scratch=self.pieces.scratch,
            problems=tuple(self.problems),
            source=attrs.evolve(
                self.pieces.source,
                clock=self.read_on,
                bins=str(self.zone or "as written"),
                stamps="mixed" if len(self.stamped) > 1 else next(iter(self.stamped), "start"),
                codes=tuple(sorted(self.codes)),
            ),
            file_of=self.pieces.file_of,
        )


def _refuse_if_told_apart(table: pd.DataFrame, roles: Roles) -> None:
    """Rows that share a time but differ in a label are of different things, and no duplicates."""
    keys = [roles.id, roles.time]
    repeats = table.duplicated(keys).sum()
    for name in table.columns.drop(keys):
        is_label = name not in roles.sensors or len(roles.sensors) > 1
        if (
            is_label
            and table[name].nunique() <= _MOST_LABELS
            and 10 * table.duplicated([*keys, name]).sum() < repeats
        ):
            raise TimesiftError(
                f"Rows share an id and a time, and column {name!r} tells them apart "
                f"({listed(table[name].dropna().unique(), 4)}). If it names sensors, give "
                f"sensors_in={name!r}; if it names loggers, make it the id; if it is a part of the "
                "time, add it to `time`."
            )


def _no_match(targets: list[str], loggers: list[str]) -> TimesiftError:
    hint = lookalike_hint(targets, loggers) or " Check the id column on both sides."
    return TimesiftError(
        f"No target's id ({listed(targets, 3)}) is among the ids of the readings "
        f"({listed(loggers, 3)}).{hint}"
    )


def _without_logger(record: Record, wanted: Collection[str], spare: list[str]) -> list[Problem]:
    lacking = sorted(set(wanted) - set(record.units))
    hint = lookalike_hint(lacking, spare).rstrip(".")
    details = (f"no readings.{hint}" if repr(name) in hint else "no readings" for name in lacking)
    return [Problem("no logger", name, detail) for name, detail in zip(lacking, details)]
