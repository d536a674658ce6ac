"""Sorts the readings into pieces that each hold whole units and fit in memory.

A small record is one piece. Whatever a whole column decides, such as which columns are sensors or
whether the day comes before the month, is decided here, so that no result depends on the pieces.
"""

import zlib
from collections.abc import Collection, Hashable, Iterable, Iterator

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    Column,
    TimesiftError,
    as_list,
    column,
    column_name,
    factorise_ids,
    has_column,
)
from timesift_records.files.dates import as_times, telling_times
from timesift_records.files.tables import RecordLike
from timesift_records.reading.batches import batches_of, joined, placed
from timesift_records.reading.columns import Outline, Roles
from timesift_records.reading.decimal_marks import DecimalMarks, with_points
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import InMemory, OnDisk, Scratch
from timesift_records.reading.sensor_names import find_sensor
from timesift_records.reading.shapes import (
    Asked,
    Shape,
    by_sensor,
    units_by_sensor,
    units_in_column,
)
from timesift_records.reading.source import Source
from timesift_records.reading.stamps import Stamps
from timesift_records.reading.statements import Statements
from timesift_records.reading.wide_tables import lengthened

IN_MEMORY_CELLS = 20_000_000
"""A larger record in files is binned in pieces, by way of the temporary folder."""
_PIECES = 64


@attrs.define
class Clock:
    """Reads a piece's times beside the telling ones of all pieces, as one column would be read."""

    date_order: str | None
    _telling: Column | None = None

    def note(self, times: Column) -> None:
        if times.empty:
            return
        found = telling_times(times)
        if self._telling is not None:
            found = pd.concat([self._telling, found]).drop_duplicates()
        self._telling = found

    def read(self, times: Column) -> pd.DatetimeIndex:
        if self._telling is None:
            return as_times(times, self.date_order)
        together = pd.concat([times, self._telling])
        together.attrs = times.attrs
        return as_times(together, self.date_order)[: len(times)]


@attrs.frozen
class Pieces:
    """A long table in pieces, which can be gone through once.

    Attributes:
        clock: For the wanted units.
        spare_clock: For the others, whose faults must stop nothing.
        rules: The user's, with the clock that the files name.
        file_of: The export of each logger.
        columns: All that could be sensors, read or not.
    """

    tables: Iterator[pd.DataFrame]
    roles: Roles
    clock: Clock
    spare_clock: Clock
    scratch: Scratch
    rules: Rules
    source: Source
    stamps: Stamps
    file_of: dict[str, str]
    columns: list[str]


def read_pieces(data: RecordLike, asked: Asked, rules: Rules) -> Pieces:
    stated = Statements()
    raw, exports = batches_of(data, rules)
    rest = _named_alike(stated.noting(raw))
    firsts, whole = _first_rows(rest)
    scratch = InMemory() if whole else OnDisk()
    shape = Shape.of(firsts, asked, exports)
    id_name, time_name, value = shape.id, shape.time.names[0], asked.value
    closes_intervals = shape.time.closes_intervals(firsts[0])
    holds_values = value is not None and has_column(firsts[0], as_list(value)[0])
    batches: Iterable[pd.DataFrame]
    batches = (shape.time.joined(batch, rules.epoch) for batch in _drained(firsts, rest))
    no_loggers: dict[Hashable, str] = {}
    loggers: dict[str, str] = {}
    if shape.kind == "wide":
        batches = lengthened(batches, time_name, value, rules, scratch, no_loggers, loggers)
        time_name, value = "time", None
    else:
        batches = shape.with_ids(batches, asked)
    if rules.stays and not exports and shape.kind != "one series":
        batches = placed(batches, id_name, time_name, rules)
    if names := rules.sensors_in:
        batches = _noting_units(batches, stated, id_name, names)
        batches = (by_sensor(batch, id_name, time_name, names, asked.value) for batch in batches)
        value = None if holds_values else value

    outline = Outline(id_name, time_name, value, asked.outcomes)
    dealer = _Dealer(scratch, asked.wanted, Clock(rules.date_order), Clock(rules.date_order))
    in_column: set[str] = set()
    for batch in [joined(batches)] if whole else batches:
        outline.add(batch)
        in_column |= units_in_column(batch, id_name)
        if whole:
            dealer.put(0, batch)
        else:
            dealer.deal(batch, id_name, time_name)
    roles = outline.roles(rules, asked.strict)
    if shape.kind == "wide":
        stated.pool_units(roles.sensors[0], loggers)
    elif len(roles.sensors) == 1:
        for unit in sorted(in_column):
            stated.note({"units": {roles.sensors[0]: unit}})
    stamps = stated.stamps(rules, closes_intervals)
    source = Source(
        shape=shape.kind,
        where=stated.where,
        header_row=stated.header_row,
        id=str(id_name) if shape.kind == "long" else None,
        time=() if exports else tuple(map(str, shape.time.names)),
        units=stated.units_of(roles.sensors, _with_raw_units(rules, roles, asked.strict)),
        in_files=stated.in_files(roles.sensors),
        passed_over={str(name): why for name, why in (no_loggers | roles.passed_over).items()},
    )
    rules = stated.on_their_clock(rules, shape.time.names)
    source = attrs.evolve(source, unknown_clock=stated.unknown_clock)
    clocks = dealer.clock, dealer.spare_clock
    return Pieces(
        dealer.tables(roles),
        roles,
        *clocks,
        scratch,
        rules,
        source,
        stamps,
        stated.file_of,
        outline.columns,
    )


def _with_raw_units(rules: Rules, roles: Roles, strict: bool) -> Rules:
    """`units` may go by plain names. A run's own may name a sensor that is now given finished."""
    units = dict(zip(map(str, roles.names.columns_of(rules.units)), rules.units.values()))
    if not strict:
        gone = (name for name in units if find_sensor(name, roles.sensors) is None)
        finished = [name for name in gone if rules.final_name(name) != name]
        units = {name: unit for name, unit in units.items() if name not in finished}
    return attrs.evolve(rules, units=units)


def _drained(firsts: list[pd.DataFrame], rest: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each batch once, and then let go of."""
    while firsts:
        yield firsts.pop(0)
    yield from rest


def _noting_units(
    batches: Iterable[pd.DataFrame], stated: Statements, id: Hashable, names: str
) -> Iterator[pd.DataFrame]:
    for batch in batches:
        stated.note({"units": units_by_sensor(batch, id, names)})
        yield batch


def _named_alike(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each column under the first spelling of its name, so that `ID` continues `id`."""
    known: list[Hashable] = []
    for batch in batches:
        new = batch.columns[~batch.columns.isin(known)]
        if new.empty:
            yield batch
            continue
        absent = pd.DataFrame(columns=[name for name in known if name not in batch.columns])
        renamed = {name: column_name(absent, name) for name in new if has_column(absent, name)}
        known.extend(name for name in new if name not in renamed)
        yield batch.rename(columns=renamed) if renamed else batch


def _first_rows(batches: Iterator[pd.DataFrame]) -> tuple[list[pd.DataFrame], bool]:
    """As many batches as fit in memory comfortably, and whether those are all there are."""
    taken = []
    cells = 0
    for batch in batches:
        taken.append(batch)
        cells += batch.size
        if cells > IN_MEMORY_CELLS and len(taken) > 1:
            return taken, False
    return taken, True


@attrs.frozen
class _Dealer:
    scratch: Scratch
    wanted: Collection[str] | None
    clock: Clock
    spare_clock: Clock
    marks: DecimalMarks = attrs.Factory(DecimalMarks)
    spare_marks: DecimalMarks = attrs.Factory(DecimalMarks)
    numbers: set[int] = attrs.Factory(set)

    def put(self, number: int, rows: pd.DataFrame) -> None:
        self.numbers.add(number)
        self.scratch.put(f"piece{number}", rows)

    def deal(self, batch: pd.DataFrame, id: Hashable, time: Hashable) -> None:
        """Send each row to its unit's piece."""
        codes, names = factorise_ids(column(batch, id))
        spare = self._are_spare(names)[codes]
        times = column(batch, time)
        self.clock.note(times[~spare] if spare.any() else times)
        self.spare_clock.note(times[spare])
        for name in batch.columns.drop([id, time]):
            self.marks.note(batch[name], ~spare)
            self.spare_marks.note(batch[name], spare)
        piece = np.array(
            [zlib.crc32(name.casefold().encode()) % _PIECES for name in names], np.uint8
        )[codes]
        by_piece = np.split(piece.argsort(kind="stable"), np.bincount(piece).cumsum())
        for number, rows in enumerate(by_piece):
            if len(rows):
                self.put(number, batch.take(rows))

    def tables(self, roles: Roles) -> Iterator[pd.DataFrame]:
        self.marks.check(roles.sensors)
        try:
            self.spare_marks.check(roles.sensors)
            spares_are_sound = True
        except TimesiftError:
            spares_are_sound = False
        for number in sorted(self.numbers):
            table = joined(self.scratch.take(f"piece{number}"))
            if table.empty:
                raise TimesiftError("The table of readings has no rows.")
            absent = [name for name in roles.sensors if name not in table.columns]
            if absent:
                table = table.reindex(columns=[*table.columns, *absent])
            if not spares_are_sound:
                self._blank_spares(table, roles)
            for name in roles.sensors:
                if self.marks.has_commas(name) or self.spare_marks.has_commas(name):
                    table[name] = with_points(table[name])
            yield table

    def _are_spare(self, names: Iterable[str]) -> Array:
        wanted = None if self.wanted is None else set(map(str.casefold, self.wanted))
        return np.array([not (wanted is None or name.casefold() in wanted) for name in names], bool)

    def _blank_spares(self, table: pd.DataFrame, roles: Roles) -> None:
        """Loggers with no plot stop nothing, but fill no gaps if their numbers are in doubt."""
        codes, names = factorise_ids(column(table, roles.id))
        spare = self._are_spare(names)[codes]
        for name in roles.sensors:
            table[name] = table[name].mask(spare)
