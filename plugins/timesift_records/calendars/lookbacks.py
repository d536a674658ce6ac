"""Bins that count back from each target's own time."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from timesift_core.data import Array, TimesiftError
from timesift_records.calendars.durations import Length, duration_text
from timesift_records.calendars.layout import Layout, Rows, check_size
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, ONE_DAY, from_clock, to_clock

_FEWEST_DAYS = 14


def lookback_layout(record: Record, rows: Rows, span: Length, lag: Length, bins: int) -> Layout:
    if rows.at is None:
        raise TimesiftError("A lookback reads back from each target's time. Set `target_time`.")
    check_size("lookback", bins, len(rows.unit))
    before = (
        lag.micros + span.micros - np.array([span.micros * at // bins for at in range(bins + 1)])
    )
    now = to_clock(rows.at, record.zone)
    closes = _earlier(now, lag.months) if lag.months else now - np.timedelta64(lag.micros, "us")
    labels = [_label(opens, closes) for opens, closes in pairwise(before.tolist())]
    if not span.months:
        clock = closes[:, None] - (before - lag.micros).astype("m8[us]")
    elif span.months % bins == 0:
        months = range(span.months, -1, -span.months // bins)
        clock = np.column_stack([_earlier(closes, each) for each in months])
        if lag.months or not lag.micros:
            labels = [
                f"{a + lag.months} to {b + lag.months} months before" for a, b in pairwise(months)
            ]
    else:
        days = (closes - _earlier(closes, span.months)) / ONE_DAY
        back = days[:, None] * np.linspace(1, 0, bins + 1)
        back = back.round() if bins <= 28 * span.months else back
        clock = closes[:, None] - (back * DAY).round().astype("m8[us]")
        labels = (
            [
                _label(*(round(each / DAY) * DAY for each in pair))
                for pair in pairwise(before.tolist())
            ]
            if bins <= 28 * span.months
            else labels
        )
    return Layout(
        edges=np.minimum(from_clock(clock, record.zone), rows.at[:, None]),
        labels=labels,
        bin_days=-np.diff(before) / DAY,
        whole_days=bool((clock == clock.astype("M8[D]")).all()),
        lags=np.column_stack([before[:-1], before[1:]]) / DAY,
    )


def _earlier(clock: Array, months: int) -> Array:
    """The same day of an earlier month, or its last."""
    return np.asarray(pd.DatetimeIndex(clock) - pd.DateOffset(months=months), "M8[us]")


def _label(opens: int, closes: int) -> str:
    """Such as "44 to 18 days before"."""
    if opens % DAY == closes % DAY == 0:
        return f"{opens // DAY} to {closes // DAY} days before"
    return f"{duration_text(opens)} to {duration_text(closes)} before"


def finest_bins(record: Record, span: int, whole_days: bool) -> int:
    """A bin a day; a bin a reading where those are rarer, or where the span is but a few days."""
    interval = np.nanmax(record.intervals)
    by_reading = interval < 1 and span < _FEWEST_DAYS * DAY and not whole_days
    step = interval if by_reading else math.ceil(interval - 0.05) or 1
    return max(1, int(span / DAY / step + 1e-6))
