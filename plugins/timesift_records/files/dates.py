"""Reads dates as people write them, and refuses those that could be two different days."""

import calendar
import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.data import Array, TimesiftError, check_choice, place

DATE_ORDERS = ("ymd", "dmy", "mdy")
_MONTHS = {name.lower(): str(at) for at, name in enumerate(calendar.month_abbr) if name}
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})[-./, ]+(?P<b>\d{1,2}|[a-z]{3,9})[-./, ]+(?P<c>\d{1,4})\.?"
    r"(?:[t, ]+(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d))?(?:[:.](?P<second>\d\d(?:\.\d+)?))?)?"
    r" *(?P<half>[ap])?(?:\.?m\.?)?"
    r" *(?P<utc>z|utc|gmt)? *(?:(?P<hours>[+-]\d\d?):?(?P<minutes>\d\d)?)?(?: \(.*\))?$"
)
_ISO = re.compile(r"\d{4}[-./]\d\d[-./]\d\d([ T][\d:.]+)?")
_COMPACT = r"^(\d{4})(\d\d)(\d\d)(?:t?(\d\d)(\d\d)(\d\d)?)?(z?)$"


def as_times(
    values: "pd.Series[Any]", date_order: str | None = None, unbroken: bool = False
) -> pd.DatetimeIndex:
    """A column as instants, zoned if it states offsets.

    Args:
        date_order: "ymd", "dmy" or "mdy", for dates that can be read in more than one.
        unbroken: The values come from one running logger, so a reading of them that leaps
            by months at midnight is wrong.
    """
    check_choice("date_order", date_order, (None, *DATE_ORDERS))
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        times = pd.DatetimeIndex(values)
        blank = np.asarray(times.isna())
    elif (iso := _iso(values)) is not None:
        times, blank = iso, np.asarray(iso.isna())
    else:
        codes, distinct = pd.factorize(values)
        blank = codes < 0
        if not blank.any():
            times = _parse(values, codes, pd.Series(distinct), date_order, unbroken).take(codes)
    if blank.any():
        raise TimesiftError(f"{place(values, int(blank.argmax()))} has no time. Fill it in.")
    return times


def _iso(values: "pd.Series[Any]") -> pd.DatetimeIndex | None:
    """The quick way, for text that is all year first and without offsets."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not (len(values) and isinstance(values.iloc[0], str) and _ISO.fullmatch(values.iloc[0])):
        return None
    try:
        text = pa.array(values)
        if (mark := values.iloc[0][4:5]) in (".", "/"):
            text = pc.replace_substring(text, mark, "-", max_replacements=2)
        return pd.DatetimeIndex(pc.cast(text, pa.timestamp("us")).to_numpy(zero_copy_only=False))
    except pa.ArrowException:
        return None


def _parse(
    values: "pd.Series[Any]",
    codes: Array,
    distinct: "pd.Series[Any]",
    date_order: str | None,
    unbroken: bool,
) -> pd.DatetimeIndex:
    import pyarrow as pa
    import pyarrow.compute as pc

    def refuse(faulty: Array, why: str) -> TimesiftError:
        row = int(faulty[codes].argmax())
        return TimesiftError(f"{place(values, row)}: {str(values.iloc[row])!r} {why}")

    if distinct.dtype.kind == "f" and (distinct % 1 == 0).all():
        distinct = distinct.astype("int64")
    text = distinct.astype("string[pyarrow]").str.strip().str.lower()
    text = text.str.replace("[\u00a0\u202f]", " ", regex=True)
    text = text.str.replace(_COMPACT, r"\1-\2-\3 \4:\5:\6\7", regex=True)
    found = pc.extract_regex(pa.array(text.str.replace(r" ?:+(z?)$", r"\1", regex=True)), _DATE)
    if found.null_count:
        raise refuse(
            np.asarray(found.is_null()),
            "is not a date. Write dates like 2021-09-30 14:00. A bare number is never read as "
            "seconds since 1970 or as a spreadsheet's day count; format the column as dates.",
        )
    parts = {field.name: pc.struct_field(found, field.name).to_pandas() for field in found.type}
    days = _days(parts, date_order, unbroken, refuse)
    hour, minute, second = (_number(parts[name]) for name in ("hour", "minute", "second"))
    half = parts["half"].to_numpy(str)
    wrong = (hour > np.where(half == "", 24, 12)) | (minute > 59) | (second >= 61)
    if wrong.any():
        raise refuse(wrong, "has an impossible time of day. Correct it.")
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    zoned = ((parts["utc"] != "") | (parts["hours"] != "")).to_numpy()
    if zoned.any() and not zoned.all():
        raise refuse(~zoned, "has no UTC offset, though other rows do. Write them all one way.")
    sign = np.where(parts["hours"].str.startswith("-"), -1, 1)
    offset = 3600 * _number(parts["hours"]) + 60 * sign * _number(parts["minutes"])
    clock = np.round((3600 * hour + 60 * minute + second - offset) * 1e6).astype("m8[us]")
    times = pd.DatetimeIndex(days + clock)
    if not zoned.any():
        return times
    shared = datetime.timedelta(seconds=offset[0] if np.ptp(offset) == 0 else 0)
    return times.tz_localize("UTC").tz_convert(datetime.timezone(shared))


def _number(text: "pd.Series[Any]") -> Array:
    """Digits as numbers, a month's name as its number, blank as 0 and anything else as -1."""
    codes, distinct = pd.factorize(text)
    plain = pd.Series([_MONTHS.get(each[:3], each or "0") for each in distinct])
    return pd.to_numeric(plain, errors="coerce").fillna(-1).to_numpy(float)[codes]


def _days(parts: dict[str, Any], date_order: str | None, unbroken: bool, refuse: Any) -> Array:
    """The calendar days, in the one order of day, month and year that fits every row."""
    fields = [parts[name] for name in "abc"]
    numbers = np.array([_number(field) for field in fields]).astype(int)
    first_named, second_named = (field.str.contains("[a-z]").to_numpy() for field in fields[:2])
    # A four-digit year in front, or a month's name, settles the order of its own row.
    own = np.select([numbers[0] > 99, first_named, second_named], [0, 2, 1], default=-1)
    readings = {}
    for order in [date_order] if date_order else DATE_ORDERS:
        chosen = np.where(own < 0, DATE_ORDERS.index(order), own)
        year, month, day = (
            np.choose(np.array([each.index(letter) for each in DATE_ORDERS])[chosen], numbers)
            for letter in "ymd"
        )
        year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1)
        valid = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months) & (year > 999)
        readings[order] = np.where(valid, days, np.datetime64("NaT"))
    fitting = {order: days for order, days in readings.items() if not np.isnat(days).any()}
    if not fitting:
        order = min(readings, key=lambda each: np.isnat(readings[each]).sum())
        raise refuse(np.isnat(readings[order]), f"is no date in the order {order}. Correct it.")
    spans = {order: int(np.ptp(days.astype(int))) for order, days in fitting.items()}
    likely = {
        order: days
        for order, days in fitting.items()
        if not ((unbroken or order == "ymd") and spans[order] > 2 * min(spans.values()) + 2)
    }
    days, *others = likely.values()
    for other in others:
        if (differs := other != days).any():
            options = " or ".join(f"date_order={order!r}" for order in likely)
            raise refuse(differs, f"could be more than one day. Set {options}.")
    return np.asarray(days)
