"""One sensor's bins that are read for no unit, so that its gaps cost neither plots nor sensors."""

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import Problem
from timesift_records.matrices.reduce import Binned


def lone_gaps(bad: Array, may_go: Array, lacking: Array) -> Array:
    """Of the [sensor, row, bin] gaps, those where another sensor has readings.

    Args:
        may_go: The sensors whose rule lets their bins go.
        lacking: [sensor, row], where the logger has no such sensor at all.
    """
    return np.asarray(bad & ~bad.all(axis=0) & may_go[:, None, None] & ~lacking[..., None])


def stand_ins(binned: Binned, sensors: tuple[str, ...], blank: Array) -> Array | None:
    """[bin, channel]: for the [sensor, bin] blanks, the channel's usual value; else NaN."""
    if not blank.any():
        return None
    x = binned.matrix
    owner = [sensors.index(name) for name in x.sensors]
    known = (binned.coverage[owner] > 0).transpose(1, 2, 0)
    usual = np.where(known, x.values, 0).sum(axis=(0, 1)) / known.sum(axis=(0, 1)).clip(1)
    return np.where(blank[owner].T, usual, np.nan)


def blanked(binned: Binned, sensors: tuple[str, ...], values: Array | None) -> Binned:
    """Every unit gets the same values there, from which no learner can learn anything."""
    if values is None:
        return binned
    x = binned.matrix
    coverage = binned.coverage.copy()
    for channel, sensor in enumerate(x.sensors):
        coverage[sensors.index(sensor)][:, ~np.isnan(values[:, channel])] = 1
    return Binned(attrs.evolve(x, values=np.where(np.isnan(values), x.values, values)), coverage)


def blank_notes(binned: Binned, sensors: tuple[str, ...], blank: Array) -> list[Problem]:
    x = binned.matrix
    notes = []
    for sensor, own in zip(sensors, blank):
        if gone := [label for label, is_blank in zip(x.bins, own) if is_blank]:
            detail = f"{counted(len(gone), f'{x.grain} bin')} with gaps, for every unit"
            notes.append(Problem("bins left out", "", detail, sensor, gone[0], gone[-1], len(gone)))
    return notes
