"""Bins that differ from target to target: lookbacks, and grains that recur each year."""

from itertools import pairwise

import numpy as np
import pandas as pd

from timesift_core.data import Array, TimesiftError, listed
from timesift_records.calendars.grains import MONTHS, fixed_step, month_day, on_day
from timesift_records.calendars.layout import Layout, Rows, check_size
from timesift_records.cleaning.bins import Stretches
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, from_clock, to_clock

_HELD = 0.8


def duration_text(length: int) -> str:
    days = length % DAY == 0
    count = length / (DAY if days else DAY / 24)
    return f"{count:g} {'day' if days else 'hour'}{'s' * (count != 1)}"


def lookback_layout(record: Record, rows: Rows, span: int, lag: int, bins: int) -> Layout:
    if rows.at is None:
        raise TimesiftError("A lookback reads back from each target's time. Set `target_time`.")
    check_size("lookback", bins, len(rows.unit))
    before = lag + span - np.array([span * at // bins for at in range(bins + 1)])
    clock = to_clock(rows.at, record.zone)[:, None] - before.astype("m8[us]")
    labels = [
        f"{duration_text(a)} to {duration_text(b)} before" for a, b in pairwise(before.tolist())
    ]
    edges = np.minimum(from_clock(clock, record.zone), rows.at[:, None])
    return Layout(
        edges, labels, -np.diff(before) / DAY, bool((clock == clock.astype("M8[D]")).all())
    )


def recurring_template(grain: object, opens: str, closes: str | None) -> Array:
    """The edges of one span, as days of 2001 and 2002, neither of which is a leap year."""
    start = np.datetime64("2001-{:02}-{:02}".format(*month_day(opens)))
    end = start + 365
    if closes is not None:
        last = np.datetime64("2001-{:02}-{:02}".format(*month_day(closes, "recurring")))
        end = last + 1 + 365 * int(last < start)
    if grain in MONTHS:
        months = start.astype("M8[M]") + np.arange(0, 14, MONTHS[str(grain)])
        inside = on_day(months, 1 if grain == "month" else month_day(opens)[1])
        return np.array([start, *inside[(inside > start) & (inside < end)], end])
    step = None if callable(grain) or grain == "native" else fixed_step(str(grain))
    if step is None or step % DAY:
        raise TimesiftError(f"Grain {grain!r} cannot recur. Use whole days, weeks or months.")
    blocks = max(1, int((end - start).astype(int)) // (step // DAY))
    return np.append(start + np.arange(blocks) * (step // DAY), end)


def recurring_layout(record: Record, rows: Rows, template: Array) -> Layout:
    """Each row's span in its own year. 29 February falls into the bin of the 28th."""
    months = template.astype("M8[M]")
    into_month = template - months.astype("M8[D]")

    def edges(years: Array, which: slice = slice(None)) -> Array:
        moved = months[which] + 12 * (years[:, None] - 2001)
        return from_clock(moved.astype("M8[D]") + into_month[which], record.zone)

    moments = record.span[:2] if rows.at is None else (rows.at.min(), rows.at.max())
    first, last = pd.DatetimeIndex(to_clock(moments, record.zone)).year
    years = np.arange(first - 2, last + 1)
    spans = edges(years, slice(None, None, len(template) - 1))
    if rows.at is None:
        chosen = _held_span(record, rows, spans, years)
    else:
        chosen = np.searchsorted(spans[:, 1], rows.at, side="right") - 1
    labels = [str(day)[5:] for day in template[:-1]]
    days = np.diff(template).astype(float)
    return Layout(edges(years)[chosen], labels, days, True, template[:-1].astype("M8[us]"))


def _held_span(record: Record, rows: Rows, spans: Array, years: Array) -> Array:
    """For each row, the one span that its record holds; failing that, the one it holds most of."""
    share = np.zeros((len(record.units), len(spans)))
    for piece in record.pieces:
        for series in piece.series:
            edges = np.tile(spans.ravel(), (len(piece.units), 1))
            covered = (
                Stretches.between(series.time, series.start, series.stop, edges)
                .summarise(series.value, series.weight)
                .covered
            )
            own = covered.reshape(len(edges), -1)[:, ::2] * DAY / np.diff(spans).T
            share[piece.units] = np.maximum(share[piece.units], own)
    held = share[rows.unit] >= np.minimum(_HELD, share[rows.unit].max(axis=1, keepdims=True))
    if (several := (held.sum(axis=1) > 1) & (share[rows.unit].max(axis=1) >= _HELD / 2)).any():
        row = int(several.argmax())
        raise TimesiftError(
            f"Unit {record.units[rows.unit[row]]!r} holds more than one such span, starting in "
            f"{listed(years[held[row]])}. Set `target_time` to say which each target reads."
        )
    return np.asarray(held.argmax(axis=1))
