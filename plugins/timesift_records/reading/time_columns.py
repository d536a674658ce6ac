"""Where a table's time stands: in one column, or spread over several."""

import re
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Column,
    TimesiftError,
    as_list,
    as_numbers,
    column_name,
    has_column,
    listed,
    parse_numbers,
    place,
)
from timesift_records.files.dates import as_times
from timesift_records.files.units import split_heading

type TimeLike = str | Sequence[str]
"""A column of times; or a date and a time of day, or a year and its parts, in that order."""

_PARTS = {
    "year": "year|yr|yyyy",
    "month": "month|mo|mon|mm",
    "day": "day|dy|dd",
    "yday": "yday|doy|day_of_year|jday|julian_day",
    "hour": "hour|hr|hh",
    "minute": "minute",
}
_WHOLE = "time|date.?time|time.?stamp|timestamp_start|timestamp_end|valid_time|date|datum|fecha"
_TIME_OF_DAY = r"(?i)\d?\d:\d\d(:\d\d(\.\d+)?)? ?([ap]\.?m\.?)?"
_CLOCK_COLUMN = (
    r"(?i)(local.?)?(time(.of.day)?|hour|heure|hora|(uhr)?zeit)([ _.]([a-z]{1,3}[ct]|local))?"
)
_EPOCHS = {"s": 1e6, "ms": 1e3}


def part_named(name: object) -> str | None:
    plain = "_".join(str(name).casefold().split())
    return next((part for part, words in _PARTS.items() if re.fullmatch(words, plain)), None)


@attrs.frozen
class TimeColumns:
    """The columns, the first of which takes the whole time, and what each one holds."""

    names: tuple[Any, ...]
    parts: tuple[str, ...]

    @classmethod
    def of(cls, table: pd.DataFrame, asked: TimeLike | None) -> TimeColumns:
        names = as_list(asked) if asked else []
        if len(names) > 1:
            return cls._spelt_out(table, [column_name(table, name) for name in names])
        if names and has_column(table, names[0]):
            return cls._around(table, column_name(table, names[0]))
        if names:
            return cls._around(table, _by_heading(table, names[0]))
        for words in _WHOLE.split("|"):
            for name in table.columns:
                if re.fullmatch(words, split_heading(str(name))[0].casefold()):
                    return cls._around(table, name)
        return cls._by_parts(table) or cls._around(table, _first_with_dates(table))

    @classmethod
    def _spelt_out(cls, table: pd.DataFrame, names: list[Any]) -> TimeColumns:
        if len(names) == 2 and any(_is_time_of_day(table[name]) for name in names):
            names.sort(key=lambda name: _is_time_of_day(table[str(name)]))
            return cls(tuple(names), ("date", "time of day"))
        parts = [part_named(name) for name in names]
        if parts[:2] == [None, "hour"] and len(names) <= 3:
            return cls(tuple(names), ("date", "hour", "minute")[: len(names)])
        if None in parts and len(names) >= 3:
            parts[:] = ("year", "month", "day", "hour", "minute")[: len(names)]
        if None in parts or "year" not in parts or len(set(parts)) < len(names):
            raise TimesiftError(
                f"{listed(names)} do not tell which part of the time each holds. Call them date "
                "and time, or year with month, day, yday, hour or minute."
            )
        return cls(tuple(names), tuple(map(str, parts)))

    @classmethod
    def _around(cls, table: pd.DataFrame, name: Any) -> TimeColumns:
        """With the other half of a date and a time of day, as neither makes sense alone."""
        others = [each for each in table.columns if each != name]
        if _is_time_of_day(table[name]):
            dates = [each for each in others if _is_date(table[each])]
            if len(dates) == 1:
                return cls((dates[0], name), ("date", "time of day"))
            if by_parts := cls._by_parts(table):
                return cls((*by_parts.names, name), (*by_parts.parts, "time of day"))
        elif part_named(name) == "year":
            return cls._by_parts(table) or cls((name,), ("year",))
        elif _is_date(table[name]):
            plain = {each: split_heading(str(each))[0] for each in others}
            clocks = [each for each in others if re.fullmatch(_CLOCK_COLUMN, plain[each])]
            if halves := [each for each in clocks if _is_time_of_day(table[each])]:
                return cls((name, halves[0]), ("date", "time of day"))
            if hours := _hour_and_minute(table):
                return cls((name, *hours.values()), ("date", *hours))
        return cls((name,), ("whole",))

    @classmethod
    def _by_parts(cls, table: pd.DataFrame) -> TimeColumns | None:
        found = {part: name for name in table.columns[::-1] if (part := part_named(name))}
        found = {part: found[part] for part in found.keys() - {"hour", "minute"}}
        found |= _hour_and_minute(table)
        if {"month", "day"} <= found.keys():
            found.pop("yday", None)
        elif "yday" in found:
            found = {part: name for part, name in found.items() if part not in ("month", "day")}
        elif "day" in found:
            found["yday"] = found.pop("day")
        if "year" not in found or not found.keys() & {"month", "yday"}:
            return None
        parts = tuple(part for part in _PARTS if part in found)
        return cls(tuple(found[part] for part in parts), parts)

    def closes_intervals(self, table: pd.DataFrame) -> bool:
        """Whether the heading says so, or hours run from 1 to 24. A bare date is its own day."""
        if "hour" in self.parts:
            hours = _hours(table[self.names[self.parts.index("hour")]])
            return bool(hours.min() > 0 and hours.max() == 24)
        is_an_end = re.search(r"(?i)[ _.]end$", str(self.names[0]))
        return bool(is_an_end) and not (self.parts == ("whole",) and _is_date(table[self.names[0]]))

    def joined(self, batch: pd.DataFrame, epoch: str | None) -> pd.DataFrame:
        """The batch with its whole time in the first of the columns, and without the others."""
        columns = {
            part: batch[column_name(batch, name)] for part, name in zip(self.parts, self.names)
        }
        if "whole" in columns and epoch is None:
            return batch
        times: Any
        if "whole" in columns:
            micros = _filled(columns["whole"]) * _EPOCHS[str(epoch)]
            times = pd.DatetimeIndex(micros.round().astype("M8[us]"), tz="UTC")
        elif "date" in columns:
            times = _as_text(columns)  # so that the order of day and month is read off all rows
        else:
            times = _from_parts(columns)
        batch = batch.drop(columns=[each.name for each in columns.values()])
        batch[self.names[0]] = times
        return batch


def _hour_and_minute(table: pd.DataFrame) -> dict[str, Any]:
    """Their columns by part. "HR" may be a humidity, and "min" is minutes only after the hour."""
    for name, following in zip(table.columns, [*table.columns[1:], ""]):
        if part_named(name) != "hour":
            continue
        if str(name).casefold() == "hr" and not (parse_numbers(_sample(table[name]))[0] < 4).any():
            continue
        minutes = [each for each in table.columns if part_named(each) == "minute"]
        minutes += [following] if re.fullmatch("(?i)min?", str(following)) else []
        return dict(zip(("hour", "minute"), [name, *minutes]))
    return {}


def _sample(values: Column) -> Column:
    return values.head(200).dropna().astype(str).str.strip()


def _is_time_of_day(values: Column) -> bool:
    if values.dtype.kind in "biufM":
        return False
    sample = _sample(values)
    return len(sample) > 0 and bool(sample.str.fullmatch(_TIME_OF_DAY).all())


def _is_date(values: Column) -> bool:
    """Whether it holds dates without a time of day."""
    if values.dtype.kind in "bf":
        return False
    if values.dtype.kind == "M":
        times = pd.DatetimeIndex(values.iloc[:: len(values) // 997 + 1]).dropna()
        return times.tz is None and bool((times == times.normalize()).all())
    sample = _sample(values).str.removesuffix(" 00:00:00")
    pattern = r"\w{1,9}[-./ ]+\w{1,9}[-./, ]+\d{1,4}\.?|(19|20)\d{6}"
    return len(sample) > 0 and bool(sample.str.fullmatch(pattern).all())


def _by_heading(table: pd.DataFrame, name: str) -> Any:
    """The column "time (UTC)" answers to "time"."""
    alike = [
        each for each in table.columns if split_heading(str(each))[0].casefold() == name.casefold()
    ]
    return alike[0] if len(alike) == 1 else column_name(table, name)


def _first_with_dates(table: pd.DataFrame) -> Any:
    for name in table.columns:
        if (
            table[name].dtype.kind == "M"
            or _sample(table[name]).str.match(r"\d+[-./]\w+[-./]\d").any()
        ):
            return name
    return table.columns[0]


def _filled(values: Column) -> Any:
    numbers = as_numbers(values)
    if (blank := ~np.isfinite(numbers)).any():
        raise TimesiftError(f"{place(values, int(blank.argmax()))} has no time. Fill it in.")
    return numbers


def _hours(values: Column) -> Any:
    """Hours, whole or not; or hours and minutes written as 1430."""
    hours = _filled(values)
    return hours // 100 + hours % 100 / 60 if hours.max() >= 100 else hours


def _as_text(columns: dict[str, Column]) -> Column:
    date = (
        columns["date"].astype("string").str.strip().str.replace(r"[ T]00:00:00$", "", regex=True)
    )
    date = date.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    if "hour" not in columns:
        return date + " " + columns["time of day"].astype("string").str.strip()
    beyond = _filled(columns["minute"]) if "minute" in columns else 0
    minutes = pd.Series((60 * _hours(columns["hour"]) + beyond).round().astype(int), date.index)
    return date + " " + (minutes // 60).astype(str) + ":" + (minutes % 60).astype(str).str.zfill(2)


def _from_parts(columns: dict[str, Column]) -> Any:
    clock = columns.pop("time of day", None)
    numbers = {part: _filled(values) for part, values in columns.items() if part != "hour"}
    year, month = numbers["year"], numbers.get("month", 1)
    months = ((year - 1970) * 12 + month - 1).astype(int).astype("M8[M]")
    day = numbers.get("yday", numbers.get("day", np.ones(len(year))))
    day = np.floor(day) if "hour" in columns or clock is not None else day
    times = months.astype("M8[us]") + ((day - 1) * 86_400e6).round().astype("m8[us]")
    within = "M8[Y]" if "yday" in numbers else "M8[M]"
    wrong = (
        (times.astype(within) != months.astype(within)) | (month < 1) | (month > 12) | (year < 1000)
    )
    if wrong.any():
        row = int(wrong.argmax())
        written = ", ".join(str(each.iloc[row]) for each in columns.values())
        raise TimesiftError(f"{place(columns['year'], row)}: {written} is no date. Correct it.")
    minutes = numbers.get("minute", 0) + (60 * _hours(columns["hour"]) if "hour" in columns else 0)
    times = times + np.round(minutes * 60e6).astype("m8[us]")
    if clock is not None:
        columns["time of day"] = clock
        times = times + (
            as_times("1970-01-01 " + clock.astype("string")).to_numpy() - np.datetime64(0, "us")
        )
    return times
