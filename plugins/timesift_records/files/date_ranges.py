"""Stretches of time as users write them: a study's period, a logger's stay, an exclusion."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import TimesiftError, listed, place
from timesift_records.files.dates import as_times
from timesift_records.files.zones import ONE_DAY, ONE_MONTH, from_clock

type PeriodLike = Sequence[str | datetime.date | None] | str
"""The first and the last day or time, either of which may be None; or both in one text."""

_DATE_OF = r"(?i)(date[ _.]?)?({})([ _.]?(date|time|on|at))?"
FIRST = _DATE_OF.format("from|start|begin|in|deploy(ed|ment)|install(ed|ation)|placed|buried")
LAST = _DATE_OF.format("to|end|stop|until|out|retriev(ed|al)|remov(ed|al)|collected|recovered")
EVER = 2**62
"""An instant beyond all others."""
_DAY_LENGTH = len("2021-07-16")


@attrs.frozen
class Dates:
    """Both ends belong to it. Each is an ISO day, an ISO time, or "" where it is open."""

    first: str = ""
    last: str = ""

    def instants(self, zone: datetime.tzinfo | None) -> tuple[int, int]:
        """Its first instant, and the first after it. Times without an offset are on this clock."""
        opens = _instant(pd.Timestamp(self.first), zone) if self.first else -EVER
        if not self.last:
            return opens, EVER
        past = pd.Timedelta(days=1) if is_day(self.last) else pd.Timedelta(microseconds=1)
        return opens, _instant(pd.Timestamp(self.last) + past, zone)

    def __str__(self) -> str:
        ends = [self.first and f"from {self.first}", self.last and f"to {self.last}"]
        return " ".join(filter(None, ends)) or "at all times"


def is_day(text: str) -> bool:
    return len(text) == _DAY_LENGTH


def _instant(moment: pd.Timestamp, zone: datetime.tzinfo | None) -> int:
    if moment.tz is not None:
        moment, zone = moment.tz_convert(None), None
    return int(from_clock(np.array([moment.to_datetime64()]), zone)[0])


def as_period(given: PeriodLike | None, date_order: str | None) -> Dates | None:
    if given is None:
        return None
    ends = re.split(r",|\.\.| to ", given) if isinstance(given, str) else given
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise TimesiftError(
            f"period takes a first and a last day, such as 2021-07-16,2021-09-28, not {given!r}."
        )
    table = pd.DataFrame({"from": [ends[0]], "to": [ends[1]]}, ["of the period"], dtype=object)
    return dates_in(table, date_order)[0]


def date_columns(table: pd.DataFrame) -> list[Any]:
    """The names of its `from` and its `to`; None for one that it lacks."""
    found = [[name for name in table if re.fullmatch(own, str(name))] for own in (FIRST, LAST)]
    for names in found:
        if len(names) > 1:
            source = table.attrs.get("file", "the table")
            raise TimesiftError(f"In {source}, the dates could be in {listed(names)}. Keep one.")
    return [names[0] if names else None for names in found]


def dates_in(table: pd.DataFrame, date_order: str | None) -> list[Dates]:
    """Each row's. Both columns are read together, as either may show the order of day and month."""
    names = date_columns(table)
    blank = pd.Series("", table.index)
    cells = pd.concat([blank if name is None else table[name].map(_as_text) for name in names])
    cells = cells.astype(object).rename(" or ".join(str(name) for name in names if name))
    cells.attrs = table.attrs
    texts = np.full(len(cells), "", object)
    filled = (cells != "").to_numpy()
    timed = cells.str.contains(":").to_numpy(bool)
    zoned = cells.str.contains(r":\d\d ?(?:Z|[+-]\d\d:?\d\d)$").to_numpy(bool)
    for own in (filled & ~timed, timed & ~zoned, zoned):
        if own.any():
            texts[own] = [each.isoformat() for each in as_times(cells[own], date_order)]
    texts[~timed] = [each[:_DAY_LENGTH] for each in texts[~timed]]
    is_month = cells.str.fullmatch(r"\w+\W+\w+|\d{6}").to_numpy(bool) & ~timed
    for at in len(table) + np.flatnonzero(is_month[len(table) :]):
        texts[at] = str(np.datetime64(texts[at], "M") + ONE_MONTH - ONE_DAY)
    found = list(map(Dates, *texts.reshape(2, -1)))
    for row, each in enumerate(found):
        opens, closes = each.instants(None)
        if opens >= closes:
            raise TimesiftError(f"{place(cells, row)} runs backwards, {each}. Correct it.")
    return found


def _as_text(cell: Any) -> str:
    if pd.isna(cell) or str(cell).strip().upper() in ("NA", "-"):
        return ""
    if isinstance(cell, datetime.date | np.datetime64):
        return pd.Timestamp(cell).isoformat().removesuffix("T00:00:00")
    return str(cell).strip()
