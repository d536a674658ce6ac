"""Reads dates as people write them, and refuses those that could be two different days."""

import calendar
import datetime
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from timesift_core.data import Array, Column, TimesiftError, check_choice, place
from timesift_records.files.zones import ONE_DAY

DATE_ORDERS = ("ymd", "dmy", "mdy")
_MONTHS = {name.lower(): str(at) for at, name in enumerate(calendar.month_abbr) if name}
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-./, ])[-./, ]*(?P<middle>\d{1,2}|[a-z]{3,9})"
    r"[-./, ]+(?P<last>\d{1,4})\.?"
    r"(?:[t, ]+(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d))?(?:[:.](?P<second>\d\d(?:\.\d+)?))?)?"
    r" *(?P<half>[ap])?(?:\.?m\.?)?"
    r" *(?P<utc>z|utc|gmt)? *(?:(?P<hours>[+-]\d\d?):?(?P<minutes>\d\d)?)?(?P<remark> \(.*\))?$"
)
_ISO = re.compile(r"\d{4}[-./]\d\d[-./]\d\d([ T][\d:.]+)?")
_COMPACT = r"^(\d{4})(\d\d)(\d\d)(?:t?(\d\d)(\d\d)(\d\d)?)?(z?)$"
_SHORT_FORMS = {
    r"^(19\d\d|20\d\d)(0[1-9]|1[0-2])([0-3]\d)([0-2]\d)$": r"\1-\2-\3 \4:00",
    r"^(\d{4})[-/](\d\d?)$": r"\1-\2-01",
    r"^(1[89]\d\d|20\d\d)(0[1-9]|1[0-2])$": r"\1-\2-01",
    r"^(\d\d?|[a-z]{3,9})[-/ ](\d{4})$": r"\2-\1-01",
}
_TIME_OF_DAY = r"\d?\d:\d\d(?::\d\d(?:\.\d+)?)?"
_Refuse = Callable[[Array, str], TimesiftError]
"""Makes the error for the first row whose spelling is marked, given what is wrong with it."""


def as_times(
    values: Column, date_order: str | None = None, unbroken: bool = False
) -> pd.DatetimeIndex:
    """Read a column as times, and refuse the first entry that is none or could be two.

    Args:
        values: Times, or their text.
        date_order: "ymd", "dmy" or "mdy", for dates that can be read in more than one.
        unbroken: The values come from one running logger, so the order in which most days
            follow one another is taken, or else the one with a far shorter span.

    Returns:
        The times, zoned if the column states offsets.

    Examples:
        >>> ts.as_times(pd.Series(["30.09.2021 14:00", "1.10.2021 2:30 pm"])).astype(str).tolist()
        ['2021-09-30 14:00:00', '2021-10-01 14:30:00']
    """
    check_choice("date_order", date_order, (None, *DATE_ORDERS))
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        times: pd.DatetimeIndex | None = pd.DatetimeIndex(values)
    else:
        times = _iso(values)
    if times is not None:
        _refuse_blanks(values, np.asarray(times.isna()))
        return times
    codes, distinct = pd.factorize(values)
    _refuse_blanks(values, codes < 0)

    def refuse(faulty: Array, why: str) -> TimesiftError:
        row = int(faulty[codes].argmax())
        return TimesiftError(f"{place(values, row)}: {str(values.iloc[row])!r} {why}")

    return _parse(pd.Series(distinct), date_order, unbroken, refuse).take(codes)


def telling_times(values: Column) -> Column:
    """The few entries that settle how a column is read: one for each day and offset."""
    if values.empty or isinstance(values.array, pd.arrays.DatetimeArray) or _starts_as_iso(values):
        return values.head(1).copy()
    distinct = values.dropna().drop_duplicates()
    days = _plain_text(distinct).str.replace(f"[t ]{_TIME_OF_DAY}", "", regex=True)
    return distinct[~days.duplicated().to_numpy()]


def _refuse_blanks(values: Column, blank: Array) -> None:
    if blank.any():
        raise TimesiftError(f"{place(values, int(blank.argmax()))} has no time. Fill it in.")


def _starts_as_iso(values: Column) -> bool:
    return bool(len(values) and isinstance(values.iloc[0], str) and _ISO.fullmatch(values.iloc[0]))


def _iso(values: Column) -> pd.DatetimeIndex | None:
    """The quick way, for text that is all year first and without offsets."""
    if not _starts_as_iso(values):
        return None
    try:
        text = pa.array(values)
        if (mark := values.iloc[0][4:5]) in (".", "/"):
            text = pc.replace_substring(text, mark, "-", max_replacements=2)
        return pd.DatetimeIndex(pc.cast(text, pa.timestamp("us")).to_numpy(zero_copy_only=False))
    except pa.ArrowException:
        return None


def _plain_text(spellings: Column) -> Column:
    """Lower case, with plain spaces, and with 20210930T1400 spelt out."""
    if spellings.dtype.kind == "f" and (spellings % 1 == 0).all():
        spellings = spellings.astype("int64")
    text = spellings.astype("string[pyarrow]").str.strip().str.lower()
    text = text.str.replace("[\u00a0\u202f]", " ", regex=True)
    for short, in_full in _SHORT_FORMS.items():
        text = text.str.replace(short, in_full, regex=True)
    text = text.str.replace(_COMPACT, r"\1-\2-\3 \4:\5:\6\7", regex=True)
    return text.str.replace(r" ?:+(z?)$", r"\1", regex=True)


def _parse(
    spellings: Column, date_order: str | None, unbroken: bool, refuse: _Refuse
) -> pd.DatetimeIndex:
    found = pc.extract_regex(pa.array(_plain_text(spellings)), _DATE)
    if found.null_count:
        raise refuse(
            np.asarray(found.is_null()),
            "is not a date. Write dates like 2021-09-30 14:00. For seconds since 1970 give "
            "epoch='s'; a spreadsheet's day count must be formatted as dates.",
        )
    parts = {field.name: pc.struct_field(found, field.name).to_pandas() for field in found.type}
    readings = _days_by_order(parts, date_order)
    if date_order is None:
        _refuse_mixed_spellings(parts, readings, refuse)
    days = _one_reading(readings, unbroken, refuse)
    seconds = _seconds_into_day(parts, refuse)
    zoned = ((parts["utc"] != "") | (parts["hours"] != "")).to_numpy()
    if zoned.any() and not zoned.all():
        raise refuse(~zoned, "has no UTC offset, though other rows do. Write them all one way.")
    if (named := (parts["remark"] != "").to_numpy() & ~zoned).any():
        raise refuse(named, "may name its clock in words. Take those out, and give written_in.")
    sign = np.where(parts["hours"].str.startswith("-"), -1, 1)
    offset = 3600 * _number(parts["hours"]) + 60 * sign * _number(parts["minutes"])
    times = pd.DatetimeIndex(days + np.round((seconds - offset) * 1e6).astype("m8[us]"))
    if not zoned.any():
        return times
    shared = datetime.timedelta(seconds=offset[0] if np.ptp(offset) == 0 else 0)
    return times.tz_localize("UTC").tz_convert(datetime.timezone(shared))


def _seconds_into_day(parts: dict[str, Column], refuse: _Refuse) -> Array:
    hour, minute, second = (_number(parts[name]) for name in ("hour", "minute", "second"))
    half = parts["half"].to_numpy(str)
    wrong = (hour > np.where(half == "", 24, 12)) | (minute > 59) | (second >= 61)
    if wrong.any():
        raise refuse(wrong, "has an impossible time of day. Correct it.")
    hour = np.where(half == "", hour, hour % 12 + np.where(half == "p", 12, 0))
    return np.asarray(3600 * hour + 60 * minute + second)


def _number(text: Column) -> Array:
    """Digits as numbers, a month's name as its number, blank as 0 and anything else as -1."""
    codes, distinct = pd.factorize(text)
    plain = pd.Series([_MONTHS.get(each[:3], each or "0") for each in distinct])
    return pd.to_numeric(plain, errors="coerce").fillna(-1).to_numpy(float)[codes]


def _days_by_order(parts: dict[str, Column], date_order: str | None) -> dict[str, Array]:
    """The calendar days under each order of day, month and year; NaT where one does not fit."""
    fields = [parts[name] for name in ("first", "middle", "last")]
    numbers = np.array([_number(field) for field in fields]).astype(int)
    first_named, second_named = (field.str.contains("[a-z]").to_numpy() for field in fields[:2])
    # A four-digit year in front, or a month's name, settles the order of its own row.
    settled = [DATE_ORDERS.index(order) for order in ("ymd", "mdy", "dmy")]
    own = np.select([numbers[0] > 99, first_named, second_named], settled, default=-1)
    readings = {}
    for order in [date_order] if date_order else DATE_ORDERS:
        chosen = np.where(own < 0, DATE_ORDERS.index(order), own)
        year, month, day = (
            np.choose(np.array([each.index(letter) for each in DATE_ORDERS])[chosen], numbers)
            for letter in "ymd"
        )
        year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1) * ONE_DAY
        valid = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months) & (year > 999)
        readings[order] = np.where(valid, days, np.datetime64("NaT", "D"))
    return readings


def _refuse_mixed_spellings(
    parts: dict[str, Column], readings: dict[str, Array], refuse: _Refuse
) -> None:
    """13.06.2021 says nothing about 06/01/2021, which a spreadsheet may have turned round."""
    fits_dmy = ~np.isnat(readings["dmy"])
    fits_mdy = ~np.isnat(readings["mdy"])
    ambiguous = fits_dmy & fits_mdy & (readings["dmy"] != readings["mdy"])
    telling = fits_dmy != fits_mdy
    # A spreadsheet makes dates of the entries that fit its own order, and leaves the rest as text.
    year_first = parts["first"].str.len().to_numpy(int) > 2
    could_be_turned = _number(parts["last"]) <= 12
    turned = year_first & (_number(parts["middle"]) != _number(parts["last"]))
    if could_be_turned[year_first].all() and turned.any() and telling[~year_first].any():
        ambiguous |= turned
    has_century = parts["last"].str.len().to_numpy(int) > 2
    spelling = 4 * pd.factorize(parts["mark"])[0] + 2 * year_first + has_century
    unsettled = ambiguous & ~np.isin(spelling, spelling[telling])
    if unsettled.any() and np.ptp(spelling[ambiguous | telling]) > 0:
        raise refuse(
            unsettled,
            "could be more than one day, as other dates are spelt another way. A spreadsheet may "
            "have swapped day and month. Use the original file, or write all like 2021-09-30. "
            "If all have the same order, set date_order.",
        )


def _one_reading(readings: dict[str, Array], unbroken: bool, refuse: _Refuse) -> Array:
    """The days in the one order that fits every row."""
    fitting = {order: days for order, days in readings.items() if not np.isnat(days).any()}
    if not fitting:
        order = min(readings, key=lambda each: np.isnat(readings[each]).sum())
        raise refuse(np.isnat(readings[order]), f"is no date in the order {order}. Correct it.")
    if unbroken:
        steps = {order: _one_day_steps(days) for order, days in fitting.items()}
        fitting = {order: fitting[order] for order in steps if steps[order] == max(steps.values())}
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


def _one_day_steps(days: Array) -> int:
    return int(np.count_nonzero(np.diff(np.unique(days.astype(int))) == 1))
