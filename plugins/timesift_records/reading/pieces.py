"""Sorts the readings into pieces that each hold whole units and fit in memory.

A small record is one piece. Whatever a whole column decides, such as which columns are sensors or
whether the day comes before the month, is decided here, so that no result depends on the pieces.
"""

import zlib
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import chain

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Array,
    Column,
    TimesiftError,
    column,
    column_name,
    factorise_ids,
    has_column,
)
from timesift_records.files.dates import as_times, telling_times
from timesift_records.files.tables import RecordLike
from timesift_records.reading.batches import batches_of, joined
from timesift_records.reading.columns import (
    ONE_SERIES,
    Outline,
    Roles,
    SensorsLike,
    as_one_series,
    id_column,
    time_column,
)
from timesift_records.reading.decimal_marks import DecimalMarks, with_points
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import InMemory, OnDisk, Scratch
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
    """

    tables: Iterator[pd.DataFrame]
    roles: Roles
    clock: Clock
    spare_clock: Clock
    scratch: Scratch


def read_pieces(
    data: RecordLike,
    id: str | None,
    time: str | None,
    value: SensorsLike | None,
    rules: Rules,
    wanted: Collection[str] | None,
) -> Pieces:
    rest = _named_alike(batches_of(data, rules))
    first, whole = _first_rows(rest)
    scratch = InMemory() if whole else OnDisk()
    time_name = time_column(first, time)
    batches: Iterable[pd.DataFrame] = chain([first], rest)
    if wanted and ONE_SERIES in wanted:
        batches = as_one_series(batches)
        id_name = "id"
    elif (id_name := id_column(first, id, wanted)) is None:
        batches = lengthened(batches, time_name, value, rules, scratch)
        id_name = "id"
        time_name = "time"
        value = None

    outline = Outline(id_name, time_name, value)
    dealer = _Dealer(scratch, wanted, Clock(rules.date_order), Clock(rules.date_order))
    for batch in batches:
        outline.add(batch)
        if whole:
            dealer.put(0, batch)
        else:
            dealer.deal(batch, id_name, time_name)
    roles = outline.roles()
    return Pieces(dealer.tables(roles), roles, dealer.clock, dealer.spare_clock, scratch)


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


def _first_rows(batches: Iterator[pd.DataFrame]) -> tuple[pd.DataFrame, bool]:
    """As many batches as fit in memory comfortably, and whether those are all there are."""
    taken = []
    cells = 0
    for batch in batches:
        taken.append(batch)
        cells += batch.size
        if cells > IN_MEMORY_CELLS and len(taken) > 1:
            return joined(taken), False
    return joined(taken), True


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
        piece = np.array([zlib.crc32(name.encode()) % _PIECES for name in names], np.uint8)[codes]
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
        return np.array([not (self.wanted is None or name in self.wanted) for name in names], bool)

    def _blank_spares(self, table: pd.DataFrame, roles: Roles) -> None:
        """Loggers with no plot stop nothing, but fill no gaps if their numbers are in doubt."""
        codes, names = factorise_ids(column(table, roles.id))
        spare = self._are_spare(names)[codes]
        for name in roles.sensors:
            table[name] = table[name].mask(spare)
