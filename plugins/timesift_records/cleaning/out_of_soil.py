"""Finds the days on which a TOMST TMS was not in the soil, and takes their readings out.

Out of the soil, its lowest thermometer swings nearly as much as the one at the surface, and its
moisture count is that of air. The limits are myClim's (Man and others 2023).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import OUT_OF_SOIL, Problem
from timesift_records.cleaning.record import Piece, Record, Spell
from timesift_records.cleaning.series import Series, kept_only
from timesift_records.cleaning.stretches import Stretches, runs_of
from timesift_records.files.zones import ONE_DAY, from_clock, to_clock
from timesift_records.reading.sensor_names import OF_A_TMS, TMS, find_of_tms

_SWING_RATIO = 0.76085
_COUNT_IN_AIR = 721.5
_COUNT_OF_BARE_AIR = 600
_FROZEN = 1.0
"""On a day no warmer than this, ice reads as air, and snow keeps both thermometers still."""
_FEWEST_READINGS = 3
_WEEK = 7


def spells_out_of_soil(record: Record) -> list[Spell]:
    names = [find_of_tms(name, record.sensors) for name in TMS]
    if None in names or record.rules.out_of_soil == "keep":
        return []
    positions = [record.sensors.index(name) for name in names]
    highest = record.by_unit(lambda series: series.extremes[:, 1], float)[positions[-1]]
    if np.nanmax(highest) <= 100:  # a share of water, and no count
        return []
    spells = []
    for piece in record.pieces:
        soil, surface, counts = (piece.series[at] for at in positions)
        for at in np.flatnonzero(counts.filled & (counts.extremes[:, 0] < _COUNT_IN_AIR)):
            first, last = to_clock(counts.time[counts.span(at)][[0, -1]], record.zone)
            days = np.arange(first.astype("M8[D]"), last.astype("M8[D]") + 2 * ONE_DAY, ONE_DAY)
            edges = from_clock(days, record.zone)
            out = _days_out(*(_Days.of(each, at, edges) for each in (soil, surface, counts)))
            unit = int(piece.units[at])
            spells += [Spell(unit, days[start], days[stop - 1]) for start, stop in runs_of(out)]
    return sorted(spells)


class _Days(NamedTuple):
    """One sensor's; NaN for a day with too few readings."""

    low: Array
    high: Array
    sd: Array

    @classmethod
    def of(cls, series: Series, unit: np.integer, edges: Array) -> _Days:
        time, value = series.time[series.span(unit)], series.value[series.span(unit)]
        cuts = np.searchsorted(time, edges)
        days = Stretches(cuts[:-1], cuts[1:])
        found = days.summarise(value, np.ones(len(value)))
        sd = np.sqrt((days.mean(value**2) - found.mean**2).clip(0))
        sd = np.where(found.n >= _FEWEST_READINGS, sd, np.nan)
        return cls(np.where(found.n > 0, found.min, np.nan), found.max, sd)


def _days_out(soil: _Days, surface: _Days, counts: _Days) -> Array:
    """Dry soil has low counts too, and on a dull day it may pass the test. So days must agree."""
    like_air = counts.low < _COUNT_IN_AIR
    swings = (soil.sd >= _SWING_RATIO * surface.sd) & (soil.high > _FROZEN)
    judged = np.isfinite(soil.sd + surface.sd)
    out = np.zeros(len(like_air), bool)
    for start, stop in runs_of(like_air):
        days = slice(start, stop)
        passed = swings[days].sum()
        is_sure = passed >= 3 or counts.low[days].min() < _COUNT_OF_BARE_AIR
        # The days of burying and digging up are half in the soil.
        if passed and is_sure and 3 * passed >= 2 * (judged[days].sum() - min(2, passed)):
            out[days] = True
        else:
            for opens, closes in _sustained(swings[days], soil.high[days] <= _FROZEN):
                out[start + opens : start + closes] = True
    return out


def _sustained(swings: Array, frozen: Array) -> Iterator[tuple[int, int]]:
    """Weeks in which all days but one pass, joined across any frost between them."""
    if len(swings) < _WEEK:
        return
    starts = np.convolve(swings, np.ones(_WEEK), "valid") >= _WEEK - 1
    covered = np.convolve(starts, np.ones(_WEEK)) > 0
    for start, stop in runs_of(covered | frozen):
        passing = start + np.flatnonzero((swings & covered)[start:stop])
        if len(passing):
            yield int(passing[0]), int(passing[-1]) + 1


def with_spells(record: Record, spells: Sequence[Spell], stops_run: bool) -> Record:
    """The record, with the spells and a problem for each."""
    kind = OUT_OF_SOIL if stops_run else f"{OUT_OF_SOIL}, left out"
    problems = []
    for unit, first, last in spells:
        days = int((last - first).astype(int)) + 1
        detail = counted(days, "day")
        problems.append(Problem(kind, record.units[unit], detail, "", str(first), str(last), days))
    return attrs.evolve(record, spells=tuple(spells), problems=(*record.problems, *problems))


def without_spells(record: Record, spells: Sequence[Spell]) -> Record:
    if not spells:
        return record
    days = np.array([(each.first, each.last + ONE_DAY) for each in spells], "M8[D]").reshape(-1, 2)
    edges = from_clock(days, record.zone)
    own_sensors = {find_of_tms(name, record.sensors) for name in OF_A_TMS}

    def buried(series: Series, units: Array) -> Series:
        keep = np.ones(len(series.time), bool)
        position = {unit: at for at, unit in enumerate(units.tolist())}
        for spell, ends in zip(spells, edges):
            if spell.unit in position:
                span = series.span(position[spell.unit])
                start, stop = span.start + np.searchsorted(series.time[span], ends)
                keep[start:stop] = False
        return series if keep.all() else kept_only(series, series.value, keep, record.scratch)

    pieces = [
        Piece(
            piece.units,
            tuple(
                buried(each, piece.units) if name in own_sensors else each
                for name, each in zip(record.sensors, piece.series)
            ),
        )
        for piece in record.pieces
    ]
    return attrs.evolve(record, pieces=pieces)
