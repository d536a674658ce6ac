"""Readings whose dates lie far outside the period of the record's other readings."""

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY, instant_labels

_SILENCE = 7 * DAY
_FRAGMENT = 0.02


def without_strays(record: Record, dated: bool) -> Record:
    """The record without its stray readings, and with a problem for each unit that had some.

    Strays are set aside even where they stop the run, or every other unit would get the blame
    for lacking readings on their dates.
    """
    low, high = _period(record, dated)
    kind = "stray dates" if record.rules.gaps == "refuse" and not dated else "stray dates left out"
    extents = record.extents
    straying = (extents.count > 0) & ((extents.first < low) | (extents.last > high))
    found = []
    for piece in record.pieces:
        for sensor, at in np.argwhere(straying[:, piece.units]):
            series = piece.series[sensor]
            times = series.time[series.span(at)]
            strays = times[(times < low) | (times > high)]
            detail = f"{counted(len(strays), 'reading')} far outside the record's period"
            first, last = instant_labels(strays[[0, -1]], record.zone)
            unit = record.units[piece.units[at]]
            found.append(
                Problem(kind, unit, detail, record.sensors[sensor], first, last, len(strays))
            )
    problems = (*record.problems, *record.in_order(found))
    return attrs.evolve(record.clipped(low, high + 1), problems=problems)


def within_common_period(record: Record) -> Record:
    """Without the weeks at either end that under half of the loggers cover.

    Filling those would make up most of the readings from a few loggers.
    """
    extents = record.extents
    read = extents.count.any(axis=0)
    firsts = np.where(extents.count > 0, extents.first, record.span.last).min(axis=0)[read]
    lasts = np.where(extents.count > 0, extents.last, record.span.first).max(axis=0)[read]
    opens, closes = (
        np.quantile(firsts, 0.5, method="lower"),
        np.quantile(lasts, 0.5, method="higher"),
    )
    opens = int(opens if opens - firsts.min() > _SILENCE else firsts.min())
    closes = int(closes if lasts.max() - closes > _SILENCE else lasts.max())
    if (opens, closes) == (firsts.min(), lasts.max()) or opens >= closes:
        return record
    detail = "under half of the loggers run for longer, so the record is read"
    first, last = instant_labels([opens, closes], record.zone)
    note = Problem("period cut", "", detail, "", first, last)
    return attrs.evolve(record.clipped(opens, closes + 1), problems=(*record.problems, note))


def _period(record: Record, dated: bool) -> tuple[int, int]:
    """The first and last instant at which a reading is no stray."""
    opens, closes = _bodies(record)
    judged = record.extents.count > 0
    if not dated and judged.any(axis=0).sum() >= 5:
        # A logger whose clock was never set lies wholly outside the others' period.
        early = closes < np.median(opens[judged]) - _SILENCE
        late = opens > np.median(closes[judged]) + _SILENCE
        apart = judged & (early | late)
        if apart.sum() <= 0.2 * judged.sum():
            judged &= ~apart
    margin = 366 * DAY if dated else DAY
    return int(opens[judged].min() - margin), int(closes[judged].max() + margin)


def _bodies(record: Record) -> tuple[Array, Array]:
    """[sensor, unit] first and last instants, less small fragments beyond a long silence."""
    opens = record.extents.first.copy()
    closes = record.extents.last.copy()
    for piece in record.pieces:
        for sensor, series in enumerate(piece.series):
            for at in np.flatnonzero(series.pace.largest_step > _SILENCE):
                times = series.time[series.span(at)]
                silence = max(_SILENCE, 20 * DAY * float(series.weight[series.start[at]]))
                cuts = np.r_[0, np.flatnonzero(np.diff(times) > silence) + 1, len(times)]
                large = np.flatnonzero(np.diff(cuts) > max(1, _FRAGMENT * len(times)))
                if len(large):
                    opens[sensor, piece.units[at]] = times[cuts[large[0]]]
                    closes[sensor, piece.units[at]] = times[cuts[large[-1] + 1] - 1]
    return opens, closes
