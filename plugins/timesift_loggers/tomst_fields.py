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
from timesift_loggers.midnights import first_lost_clock
from timesift_loggers.tomst_layout import Device
from timesift_loggers.tomst_rows import Export
from timesift_loggers.units import CELSIUS, Sensor

# The error codes (-200, -100, 65336) all lie outside these.
_CELSIUS_RANGE = (-60, 85)
_MOISTURE_RANGE = (0, 4095)
_DENDROMETER_RANGE = (0, 65335)
_COUNTS = "counts"
_PADDING = ' \t"'
_THOUSANDS = "^([1-9]\\d?)[,.' \u00a0\u202f\u2019](\\d{3})(?:[.,]0+)?$"
_DATE = r"^\d+[-./]\w+[-./]\d+"
_CLOCK = r"(?:[ T]\d\d?:\d\d.*)?"  # some files leave it out at midnight
_DATE_AND_CLOCK = r'^[" ]*(?P<date>[^ T"]*)(?P<clock>.*?)[" ]*$'
_UTC_TIMES = pd.DatetimeTZDtype("us", "UTC")
_DOTTED_DATE = r"^(\d\d)\.(\d\d)\.(\d{4})$"


def sensors_of(export: Export, fields: pa.Table, device: Device) -> dict[str, Sensor]:
    """The sensors that the device has, with NaN for error codes."""
    columns = {name: _distinct(fields[name]) for name in ("T1", "T2", "T3", "count")}
    t1, t2, t3 = (_convert(export, columns[name], _temperatures) for name in ("T1", "T2", "T3"))
    sensors = {"T1": Sensor(t1, CELSIUS)}
    if device is Device.TMS:
        moisture = _convert(export, columns["count"], _moisture)
        # In a joined file, a blank may also be a reading that was removed.
        if not export.layout.is_joined and np.isnan(t2).any():
            _refuse_another_device(export, _lacks_t2_and_t3(export, columns) & ~np.isnan(t1))
        sensors["T2"] = Sensor(t2, CELSIUS)
        sensors["T3"] = Sensor(t3, CELSIUS)
        sensors["moisture"] = Sensor(moisture, _COUNTS)
        if export.layout.is_joined:
            sensors["vwc"] = Sensor(_convert(export, _distinct(fields["vwc"]), _shares), "m3/m3")
        return sensors
    _refuse_another_device(export, ~(np.isnan(t2) & np.isnan(t3)))
    growth = _convert(export, columns["count"], _growth)
    # A dendrometer's first rows may lack a count, as a Thermologger's all do.
    if device is Device.DENDROMETER or not np.isnan(growth).all():
        sensors["dendrometer"] = Sensor(growth, _COUNTS)
    return sensors


def _lacks_t2_and_t3(export: Export, columns: dict[str, pa.DictionaryArray]) -> ts.Array:
    def are_absent(texts: pa.Array) -> ts.Array:
        return np.array([export.layout.is_absent(text) for text in texts.to_pylist()])

    lacks_t2, lacks_t3 = (_convert(export, columns[name], are_absent) for name in ("T2", "T3"))
    return np.asarray(lacks_t2 & lacks_t3)


def _refuse_another_device(export: Export, is_foreign: ts.Array) -> None:
    if is_foreign.any():
        raise export.refusal(
            int(is_foreign.argmax()),
            "is from another kind of device than the file's first rows: only a TMS has T2 and T3. "
            "Save each device's rows as a file of its own, or delete a stray line.",
        )


def times_of(export: Export, fields: pa.Table, date_order: str | None) -> pd.DatetimeIndex:
    """Each row's time. No two are alike, but their dates and their clocks repeat."""
    dates, clocks = _dates_and_clocks(_unchunked(fields["time"]))
    since_midnight = _convert(export, clocks, _since_midnight)
    # As integers, since numpy's sum of datetimes tests each for NaT, and pandas would copy it.
    instants = _days(export, dates, date_order).view(np.int64) + since_midnight.view(np.int64)
    is_bare = np.asarray(pc.equal(pc.binary_length(clocks.dictionary), 0))
    if is_bare.any():
        lost = first_lost_clock(instants, is_bare[clocks.indices.to_numpy()])
        if lost is not None:
            raise export.refusal(lost, "has no time of day. Mend or delete that line.")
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


def _moisture(texts: pa.Array) -> ts.Array:
    return _within(_counts(texts), *_MOISTURE_RANGE)


def _growth(texts: pa.Array) -> ts.Array:
    return _within(_counts(texts), *_DENDROMETER_RANGE)


def _shares(texts: pa.Array) -> ts.Array:
    return _within(_numbers(texts), 0, 1)


def _counts(texts: pa.Array) -> ts.Array:
    """A count is a whole number, so both 1,551 and 1.551 are 1551."""
    if pc.all(pc.ascii_is_decimal(texts)).as_py():
        return _numbers(texts)
    texts = pc.ascii_trim(texts, _PADDING)
    ungrouped = pc.replace_substring_regex(texts, _THOUSANDS, r"\1\2")
    counts = _numbers(ungrouped)
    if not ungrouped.equals(texts) and (counts % 1 > 0).any():
        raise ts.TimesiftError("Beside fractions, 1.551 may be a fraction too.")
    return counts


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
    if date_order is None and (usual := _year_first_days(texts)) is not None:
        return np.repeat(usual, run_lengths)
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


def _year_first_days(dates: pa.Array) -> ts.Array | None:
    """The quick way, for the usual 2021.03.14."""
    try:
        days = pc.replace_substring(dates, ".", "-").cast(pa.date32())
    except pa.ArrowInvalid:
        return None
    return np.asarray(days.cast(pa.timestamp("us")))


def _is_day_first(dates: pa.Array) -> bool:
    """Dots come from locales that put the day first, unless a spreadsheet respelt some dates."""
    if not re.match(_DOTTED_DATE, dates[0].as_py()):
        return False
    return bool(pc.all(pc.match_substring_regex(dates, rf"{_DOTTED_DATE}|^\d{{4}}")).as_py())
