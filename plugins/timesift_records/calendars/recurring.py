"""Grains that recur each year, so that targets of different years line up."""

import numpy as np
import pandas as pd

from timesift_core.data import Array, TimesiftError, listed
from timesift_records.calendars.grains import MONTHS, GrainLike, fixed_step, month_day, on_day
from timesift_records.calendars.layout import Layout, Rows
from timesift_records.cleaning.record import Record
from timesift_records.cleaning.stretches import Stretches
from timesift_records.files.zones import DAY, ONE_DAY, ONE_MONTH, from_clock, to_clock

_HELD = 0.8


def recurring_template(grain: GrainLike, opens: str, closes: str | None) -> Array:
    """The edges of one span, as days of 2001 and 2002, neither of which is a leap year."""
    start = np.datetime64("2001-{:02}-{:02}".format(*month_day(opens)))
    end = start + 365 * ONE_DAY
    if closes is not None:
        last = np.datetime64("2001-{:02}-{:02}".format(*month_day(closes, "recurring")))
        end = last + (1 if last >= start else 366) * ONE_DAY
    if grain in MONTHS:
        months = start.astype("M8[M]") + np.arange(0, 14, MONTHS[str(grain)]) * ONE_MONTH
        inside = on_day(months, 1 if grain == "month" else month_day(opens)[1])
        return np.array([start, *inside[(inside > start) & (inside < end)], end])
    step = None if callable(grain) or grain == "native" else fixed_step(str(grain))
    if step is None or step % DAY:
        raise TimesiftError(f"Grain {grain!r} cannot recur. Use whole days, weeks or months.")
    blocks = max(1, int((end - start).astype(int)) // (step // DAY))
    return np.append(start + np.arange(blocks) * (step // DAY) * ONE_DAY, end)


def recurring_layout(record: Record, rows: Rows, template: Array) -> Layout:
    """Each row's span in its own year. 29 February falls into the bin of the 28th."""
    months = template.astype("M8[M]")
    into_month = template - months.astype("M8[D]")

    def edges(years: Array, which: slice = slice(None)) -> Array:
        moved = months[which] + 12 * (years[:, None] - 2001) * ONE_MONTH
        return from_clock(moved.astype("M8[D]") + into_month[which], record.zone)

    moments = (
        (record.span.first, record.span.last) if rows.at is None else (rows.at.min(), rows.at.max())
    )
    first, last = pd.DatetimeIndex(to_clock(moments, record.zone)).year
    years = np.arange(first - 2, last + 1)
    spans = edges(years, slice(None, None, len(template) - 1))
    if rows.at is None:
        chosen = _held_span(record, rows, spans, years)
    else:
        chosen = np.searchsorted(spans[:, 1], rows.at, side="right") - 1
    return Layout(
        edges=edges(years)[chosen],
        labels=recurring_labels(template),
        bin_days=np.diff(template).astype(float),
        whole_days=True,
        bin_start=template[:-1].astype("M8[us]"),
    )


def recurring_labels(template: Array) -> list[str]:
    """The month and day on which each bin opens."""
    return [str(day)[len("2001-") :] for day in template[:-1]]


def _held_span(record: Record, rows: Rows, spans: Array, years: Array) -> Array:
    """For each row, the one span that its record holds; failing that, the one it holds most of."""
    share = _covered_shares(record, spans)[rows.unit]
    best = share.max(axis=1)
    held = share >= np.minimum(_HELD, best[:, None])
    if (several := (held.sum(axis=1) > 1) & (best >= _HELD / 2)).any():
        row = int(several.argmax())
        raise TimesiftError(
            f"Unit {record.units[rows.unit[row]]!r} holds more than one such span, starting in "
            f"{listed(years[held[row]])}. Set `target_time` to say which each target reads."
        )
    return np.asarray(held.argmax(axis=1))


def _covered_shares(record: Record, spans: Array) -> Array:
    """[unit, span] share that has readings, for the unit's best sensor."""
    share = np.zeros((len(record.units), len(spans)))
    for piece in record.pieces:
        edges = np.tile(spans.ravel(), (len(piece.units), 1))
        for series in piece.series:
            stretches = Stretches.between(series.time, series.start, series.stop, edges)
            covered = stretches.summarise(series.value, series.weight).covered
            # Every second stretch lies between two spans.
            own = covered.reshape(len(edges), -1)[:, ::2] * DAY / np.diff(spans).T
            share[piece.units] = np.maximum(share[piece.units], own)
    return share
