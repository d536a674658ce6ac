"""Bins that count back from each target's own time."""

import math
from itertools import pairwise

import numpy as np

from timesift_core.data import TimesiftError
from timesift_records.calendars.durations import duration_text
from timesift_records.calendars.layout import Layout, Rows, check_size
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, from_clock, to_clock

_FEWEST_DAYS = 14


def lookback_layout(record: Record, rows: Rows, span: int, lag: int, bins: int) -> Layout:
    if rows.at is None:
        raise TimesiftError("A lookback reads back from each target's time. Set `target_time`.")
    check_size("lookback", bins, len(rows.unit))
    before = lag + span - np.array([span * at // bins for at in range(bins + 1)])
    clock = to_clock(rows.at, record.zone)[:, None] - before.astype("m8[us]")
    labels = [_label(opens, closes) for opens, closes in pairwise(before.tolist())]
    return Layout(
        edges=np.minimum(from_clock(clock, record.zone), rows.at[:, None]),
        labels=labels,
        bin_days=-np.diff(before) / DAY,
        whole_days=bool((clock == clock.astype("M8[D]")).all()),
        lags=np.column_stack([before[:-1], before[1:]]) / DAY,
    )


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
