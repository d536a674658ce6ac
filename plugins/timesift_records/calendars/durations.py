"""Lengths of time, from text to microseconds and back."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from timesift_core.data import TimesiftError, counted
from timesift_records.files.zones import DAY

type DurationLike = str | datetime.timedelta | np.timedelta64
"""A timedelta, or text such as "10 days". In a grain, a month is 30 days and a year 365."""

_DAYS_IN = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_DAYS_IN |= {"min": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7}
_MOST_DAYS = 365_000


def duration(given: DurationLike, what: str = "length") -> int:
    is_exact = isinstance(given, datetime.timedelta) or (
        isinstance(given, np.timedelta64) and np.datetime_data(given.dtype)[0] not in "MY"
    )
    if is_exact and pd.Timedelta(given) >= pd.Timedelta(0):
        return int(pd.Timedelta(given) // pd.Timedelta(microseconds=1))
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+?)s?", str(given).strip().lower())
    if found and found[2] in _DAYS_IN:
        days = float(found[1]) * _DAYS_IN[found[2]]
        if days <= _MOST_DAYS:
            return round(days * DAY)
    raise TimesiftError(f"The {what} must be a length of time such as '10 days', not {given!r}.")


class Length(NamedTuple):
    """In microseconds; and in `months`, if it follows the calendar and that is but its mean."""

    micros: int
    months: int = 0


def calendar_length(given: DurationLike, what: str) -> Length:
    """Whole months and years follow the calendar."""
    found = re.fullmatch(r"(\d{1,4}) ?(month|year)s?", str(given).strip().lower())
    micros = duration(given, what)
    if not found:
        return Length(micros)
    months = int(found[1]) * (12 if found[2] == "year" else 1)
    return Length(round(months * 365.2 / 12) * DAY, months)


def duration_text(length: int, months: int = 0) -> str:
    if months:
        return counted(months, "month")
    unit = "day" if length % DAY == 0 else "hour"
    count = length / (DAY if unit == "day" else DAY / 24)
    return f"1 {unit}" if count == 1 else f"{count:g} {unit}s"
