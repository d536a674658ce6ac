"""Judges how well the bins are covered."""

import calendar
from collections.abc import Sequence

import numpy as np

from timesift_core.data import Array, counted
from timesift_records.calendars.layout import Rows
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.record import Record
from timesift_records.matrices.reduce import Binned

_ROUNDING = 1e-5


def too_thin(binned: Binned, min_coverage: float) -> Array:
    """[sensor, row, bin]: where there are too few readings, or none."""
    return np.asarray((binned.coverage < min_coverage - _ROUNDING) | (binned.coverage == 0))


def gap_problems(results: Sequence[Binned], record: Record, rows: Rows) -> list[Problem]:
    """Each row's empty and thin bins, at the finest grain that has any; or the sensor it lacks."""
    sensors = record.sensors
    units = [record.units[unit] for unit in rows.unit]
    min_coverage = record.rules.min_coverage
    counts = record.extents.count
    lacking = (counts == 0) & counts.any(axis=0)
    found: dict[tuple[int, int, str], Problem] = {}
    for binned in sorted(results, key=lambda each: -len(each.matrix.bins)):
        matrix = binned.matrix
        bad = too_thin(binned, min_coverage)
        for sensor, row in np.argwhere(bad.any(axis=2) & ~lacking[:, rows.unit]).tolist():
            coverage = binned.coverage[sensor, row]
            for kind, where in (("gap", coverage == 0), ("thin bin", coverage > 0)):
                bins = np.flatnonzero(bad[sensor, row] & where)
                if len(bins) == 0 or (row, sensor, kind) in found:
                    continue
                some = counted(len(bins), f"{matrix.grain} bin")
                least = f"coverage down to {coverage[bins].min():.0%} (min_coverage={min_coverage})"
                detail = f"{'no readings' if kind == 'gap' else least} in {some}"
                if all(_closes_a_leap_year(matrix.bins[at]) for at in bins):
                    detail += " (Daymet has no 31 December in leap years; gaps='drop' removes it)"
                if matrix.units[row] != units[row]:
                    detail += f" of target {matrix.units[row]!r}"
                first, last = matrix.bins[bins[0]], matrix.bins[bins[-1]]
                problem = Problem(kind, units[row], detail, sensors[sensor], first, last, len(bins))
                found[row, sensor, kind] = problem
    without = [
        Problem(
            "no sensor", record.units[unit], "this logger has no such readings", sensors[sensor]
        )
        for sensor, unit in np.argwhere(lacking)
    ]
    return [*without, *(found[key] for key in sorted(found))]


def _closes_a_leap_year(label: str) -> bool:
    return label[4:10] == "-12-31" and calendar.isleap(int(label[:4]))


def read_share(binned: Binned) -> Array:
    """[sensor, row] covered share of the whole span."""
    return np.asarray(np.average(binned.coverage, axis=2, weights=binned.matrix.bin_days))
