"""Bins that count back from each target's own time."""

from itertools import pairwise

import numpy as np

from timesift_core.data import TimesiftError
from timesift_records.calendars.durations import duration_text
from timesift_records.calendars.layout import Layout, Rows, check_size
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, from_clock, to_clock


def lookback_layout(record: Record, rows: Rows, span: int, lag: int, bins: int) -> Layout:
    if rows.at is None:
        raise TimesiftError("A lookback reads back from each target's time. Set `target_time`.")
    check_size("lookback", bins, len(rows.unit))
    before = lag + span - np.array([span * at // bins for at in range(bins + 1)])
    clock = to_clock(rows.at, record.zone)[:, None] - before.astype("m8[us]")
    labels = [
        f"{duration_text(opens)} to {duration_text(closes)} before"
        for opens, closes in pairwise(before.tolist())
    ]
    return Layout(
        edges=np.minimum(from_clock(clock, record.zone), rows.at[:, None]),
        labels=labels,
        bin_days=-np.diff(before) / DAY,
        whole_days=bool((clock == clock.astype("M8[D]")).all()),
    )
