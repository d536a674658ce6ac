"""Reads a TOMST file's fields as times and numbers, each distinct text once."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import timesift_core as ts
from timesift_loggers.tomst_rows import Export

# The error codes (-200, -100, 65336) all lie outside these.
_CELSIUS_RANGE = (-60, 85)
_COUNT_RANGE = (0, 4095)
_PADDING = ' \t"'
_THOUSANDS = "^([1-9]\\d?)[,.' \u00a0\u202f\u2019](\\d{3})(?:[.,]0+)?$"
_DATE = r"^\d+[-./]\w+[-./]\d+"
_CLOCK = r"(?:[ T]\d\d?:\d\d.*)?"  # some files leave it out at midnight
_DATE_AND_CLOCK = r'^[" ]*(?P<date>[^ T"]*)(?P<clock>.*?)[" ]*$'
_UTC_TIMES = pd.DatetimeTZDtype("us", "UTC")
_DOTTED_DATE = r"^(\d\d)\.(\d\d)\.(\d{4})$"


def sensors_of(export: Export, fields: pa.Table) -> dict[str, ts.Array]:
    """Each sensor's values, with NaN for error codes."""
    return {
        "T1": _convert(export, _distinct(fields["T1"]), _temperatures),
        "T2": _convert(export, _distinct(fields["T2"]), _temperatures),
        "T3": _convert(export, _distinct(fields["T3"]), _temperatures),
        "moisture": _convert(export, _distinct(fields["moisture"]), _counts),
    }


def times_of(export: Export, fields: pa.Table, date_order: str | None) -> pd.DatetimeIndex:
    """Each row's time. No two are alike, but their dates and their clocks repeat."""
    dates, clocks = _dates_and_clocks(_unchunked(fields["time"]))
    since_midnight = _convert(export, clocks, _since_midnight)
    # As integers, since numpy's sum of datetimes tests each for NaT, and pandas would copy it.
    instants = _days(export, dates, date_order).view(np.int64) + since_midnight.view(np.int64)
    return pd.DatetimeIndex(instants, dtype=_UTC_TIMES, copy=False)


def _distinct(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return _unchunked(column).dictionary_encode()


def _unchunked(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` alone would copy a lone chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _convert(
    export: Export, column: pa.DictionaryArray, read: Callable[[pa.Array], ts.Array]
) -> ts.Array:
    """Apply `read` to a column's distinct texts, and name the line of the first that it refuses."""
    distinct = column.dictionary
    codes = column.indices.to_numpy()

    def fails_by(last: int) -> bool:
        try:
            read(distinct[: last + 1])
        except ts.TimesiftError:
            return True
        return False

    try:
        converted = read(distinct)
    except ts.TimesiftError:
        faulty = bisect_left(range(len(distinct)), True, key=fails_by)
        raise export.damaged(int(np.argmax(codes == faulty))) from None
    return np.asarray(converted.take(codes))


def _temperatures(texts: pa.Array) -> ts.Array:
    return _within(_numbers(texts), *_CELSIUS_RANGE)


def _counts(texts: pa.Array) -> ts.Array:
    """Moisture is a whole number, so both 1,551 and 1.551 are 1551."""
    if pc.all(pc.ascii_is_decimal(texts)).as_py():
        return _within(_numbers(texts), *_COUNT_RANGE)
    texts = pc.ascii_trim(texts, _PADDING)
    ungrouped = pc.replace_substring_regex(texts, _THOUSANDS, r"\1\2")
    counts = _numbers(ungrouped)
    if not ungrouped.equals(texts) and (counts % 1 > 0).any():
        raise ts.TimesiftError("Beside fractions, 1.551 may be a fraction too.")
    return _within(counts, *_COUNT_RANGE)


def _numbers(texts: pa.Array) -> ts.Array:
    pointed = pc.replace_substring(pc.ascii_trim(texts, _PADDING), ",", ".")
    try:
        return np.asarray(pointed.cast(pa.float64()))
    except pa.ArrowInvalid:  # blanks, NA and the like, which take far longer
        return ts.as_numbers(pointed.to_pandas())


def _within(values: ts.Array, low: float, high: float) -> ts.Array:
    return np.where((low <= values) & (values <= high), values, np.nan)


def _dates_and_clocks(times: pa.Array) -> tuple[pa.Array, pa.DictionaryArray]:
    """Cut each time in two: at one position if that suits them all, which is far quicker."""
    width = len(re.split("[ T]", times[0].as_py())[0])
    as_bytes = times.view(pa.binary())
    clocks = pc.binary_slice(as_bytes, width, np.iinfo(np.int32).max).dictionary_encode()
    if pc.all(pc.match_substring_regex(clocks.dictionary, f"^{_CLOCK}$")).as_py():
        return pc.binary_slice(as_bytes, 0, width), clocks
    parts = pc.extract_regex(times, _DATE_AND_CLOCK)
    return parts.field("date"), parts.field("clock").dictionary_encode()


def _since_midnight(clocks: pa.Array) -> ts.Array:
    written = clocks.cast(pa.string()).to_pylist()
    parsed = _parsed_clocks(frozenset(written))
    return np.array([parsed[clock] for clock in written])


@lru_cache(maxsize=16)
def _parsed_clocks(clocks: frozenset[str]) -> dict[str, np.timedelta64]:
    """Kept, as a folder's files share their clocks, and AM and PM are slow to read."""
    on_day_zero = ts.as_times(pd.Series([f"1970-01-01{clock}" for clock in clocks]))
    return dict(zip(clocks, on_day_zero.to_numpy("M8[us]").view("m8[us]")))


def _days(export: Export, dates: pa.Array, date_order: str | None) -> ts.Array:
    runs = pc.run_end_encode(dates)
    run_ends = runs.run_ends.to_numpy()
    run_lengths = np.diff(run_ends, prepend=0)
    run_starts = run_ends - run_lengths
    texts = runs.values.cast(pa.string())
    if (undated := pc.index(pc.match_substring_regex(texts, _DATE), False).as_py()) >= 0:
        raise export.damaged(run_starts[undated])
    if date_order is None and _is_day_first(texts):
        texts = pc.replace_substring_regex(texts, _DOTTED_DATE, r"\3-\2-\1")
    written = pd.Series(pd.arrays.ArrowExtensionArray(texts), run_starts, name="time")
    written.attrs["file"] = export.path.name
    try:
        days = ts.as_times(written, date_order, unbroken=True)
    except ts.TimesiftError as error:
        raise export.by_line(error) from None
    return np.repeat(days.to_numpy("M8[us]"), run_lengths)


def _is_day_first(dates: pa.Array) -> bool:
    """Dots come from locales that put the day first, unless a spreadsheet respelt some dates."""
    if not re.match(_DOTTED_DATE, dates[0].as_py()):
        return False
    return bool(pc.all(pc.match_substring_regex(dates, rf"{_DOTTED_DATE}|^\d{{4}}")).as_py())
