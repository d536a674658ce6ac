"""Cleans the readings piece by piece, and puts the pieces together as one record."""

import datetime
from collections.abc import Collection

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    TimesiftError,
    as_numbers,
    column,
    factorise_ids,
    listed,
    lookalike_hint,
    place,
)
from timesift_records.cleaning.grouping import Grouping, grouping_of
from timesift_records.cleaning.odd_loggers import slow_and_flat
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Piece, Record
from timesift_records.cleaning.series import Series, with_lone_weights
from timesift_records.cleaning.stray_readings import without_strays
from timesift_records.cleaning.tidying import Tidier
from timesift_records.files.tables import RecordLike
from timesift_records.files.zones import as_zone, binning_zone, written_instants
from timesift_records.reading.columns import Roles, SensorsLike
from timesift_records.reading.pieces import Clock, Pieces, read_pieces
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import Scratch


def read_record(
    data: RecordLike,
    id: str | None,
    time: str | None,
    value: SensorsLike | None,
    rules: Rules,
    wanted: Collection[str] | None = None,
    dated: bool = False,
) -> Record:
    """The cleaned record of the `wanted` units. If `dated`, units need not share a period."""
    pieces = read_pieces(data, id, time, value, rules, wanted)
    record, spare = _clean(pieces, rules, wanted)
    for sensor, counts in zip(record.sensors, record.extents.count):
        if not counts.any():
            raise TimesiftError(f"Column {sensor!r} holds no readings. Name the columns that do.")
    problems = (
        *record.in_order(record.problems),
        *(Problem("no plot", name, "no target reads this logger") for name in spare),
        *(Problem("unused column", "", f"{name!r} is not numeric") for name in pieces.roles.unused),
        *_without_logger(record, wanted or (), spare),
    )
    record = without_strays(attrs.evolve(record, problems=problems), dated)
    return attrs.evolve(record, problems=(*record.problems, *slow_and_flat(record)))


def _clean(
    pieces: Pieces, rules: Rules, wanted: Collection[str] | None
) -> tuple[Record, list[str]]:
    """The wanted units' record, and the names of the other loggers."""
    own = _Assembly(pieces.roles, rules, pieces.clock, pieces.scratch)
    donors = _Assembly(pieces.roles, rules, pieces.spare_clock, pieces.scratch)
    may_donate = rules.gaps == "fill"
    spare: list[str] = []
    for table in pieces.tables:
        ids = column(table, pieces.roles.id)
        grouping = grouping_of(ids)
        is_wanted = np.array([wanted is None or name in wanted for name in grouping.names])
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
    if may_donate and donors.has_readings():
        return attrs.evolve(own.record(), donors=donors.record()), spare
    return own.record(), spare


@attrs.define
class _Assembly:
    """A record in the making. `units` and `series` have an entry for each piece."""

    roles: Roles
    rules: Rules
    clock: Clock
    scratch: Scratch
    units: list[list[str]] = attrs.Factory(list)
    series: list[list[Series]] = attrs.Factory(list)
    problems: list[Problem] = attrs.Factory(list)
    zone: datetime.tzinfo | None = None
    naive_zone: datetime.tzinfo | None = None

    def add(self, table: pd.DataFrame, grouping: Grouping | None = None) -> None:
        roles = self.roles
        rules = self.rules
        grouping = grouping or grouping_of(column(table, roles.id))
        written = column(table, roles.time)
        times = self.clock.read(written)
        self.zone = binning_zone(times.tz, rules.tz, rules.written_in)
        self.naive_zone = as_zone(rules.written_in) or (None if times.tz is None else self.zone)
        rows = table[[roles.id, *roles.sensors]]
        instants = written_instants(times, rules.written_in, rows, place(written))
        units = grouping.names.tolist()

        def tidied(sensor: str) -> Series:
            tidier = Tidier(units, str(sensor), self.zone, rules, self.problems)
            time = grouping.grouped(instants)
            value = grouping.grouped(as_numbers(table[sensor]))
            return tidier.series(time, value, grouping.start, grouping.stop, self.scratch)

        self.series.append([tidied(sensor) for sensor in roles.sensors])
        self.units.append(units)

    def has_readings(self) -> bool:
        return any(each.filled.any() for piece in self.series for each in piece)

    def record(self) -> Record:
        units = sorted(unit for own in self.units for unit in own)
        position = {unit: at for at, unit in enumerate(units)}
        by_sensor = [with_lone_weights(list(parts), self.scratch) for parts in zip(*self.series)]
        pieces = [
            Piece(np.array([position[unit] for unit in own]), series)
            for own, series in zip(self.units, zip(*by_sensor))
        ]
        return Record(
            units=tuple(units),
            sensors=tuple(map(str, self.roles.sensors)),
            pieces=pieces,
            zone=self.zone,
            naive_zone=self.naive_zone,
            rules=self.rules,
            scratch=self.scratch,
            problems=tuple(self.problems),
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
