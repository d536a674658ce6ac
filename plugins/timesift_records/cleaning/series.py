"""One sensor's readings, cleaned and laid out unit by unit."""

import attrs
import numpy as np

from timesift_core.data import Array, in_parts
from timesift_records.cleaning.stretches import Stretches
from timesift_records.files.zones import DAY
from timesift_records.reading.scratch import Held, Scratch, read_only
lazy from timesift_records.cleaning import series_kernels


@attrs.frozen(eq=False)
class Pace:
    """Per unit: the steps between its readings, and its longest run of one value."""

    smallest_step: Array
    largest_step: Array
    flat_length: Array
    flat_start: Array


@attrs.frozen(eq=False)
class Series:
    """Unit `u` has its readings, in time order and each once, at `start[u]:stop[u]`.

    Attributes:
        weight: The logging interval in force at each reading, in days.
        extremes: [unit, lowest / highest] reading.
        was_moved: The units whose readings were stamped at the end of their interval.
    """

    _time: Held
    _value: Held
    _weight: Held
    start: Array
    stop: Array
    pace: Pace
    extremes: Array
    was_moved: Array | None = None

    @property
    def time(self) -> Array:
        return self._time()

    @property
    def value(self) -> Array:
        return self._value()

    @property
    def weight(self) -> Array:
        return self._weight()

    @property
    def filled(self) -> Array:
        """Whether each unit has any reading."""
        return self.stop > self.start

    def stamp(self, unit: int | np.integer, reading: int) -> int:
        """The time that the file gave to one of a unit's readings."""
        at = self.start[unit] + reading
        if self.was_moved is None or not self.was_moved[unit]:
            return int(self.time[at])
        step = 1_000_000 * round(float(self.weight[at]) * 86_400)
        has_next = at + 1 < self.stop[unit] and self.time[at + 1] - self.time[at] < 1.5 * step
        return int(self.time[at + 1] if has_next else self.time[at] + step)

    def span(self, unit: int | np.integer) -> slice:
        return slice(self.start[unit], self.stop[unit])


def weighed(
    time: Array, value: Array, start: Array, stop: Array, scratch: Scratch, extremes: Array
) -> Series:
    """A series from sorted readings without blanks or repeats. A lone reading weighs 0 so far."""
    weight = np.zeros(len(time), np.float32)
    pace = np.empty((len(start), 4), np.int64)

    def weigh(units: slice) -> None:
        readings = read_only(time), read_only(value), start[units], stop[units]
        series_kernels.intervals(*readings, DAY, weight, pace[units])

    in_parts(weigh, len(start), len(time))
    several = np.flatnonzero(stop > start + 1)
    for unit in several[weight[start[several]] == 0]:
        own = slice(start[unit], stop[unit])
        weight[own] = np.median(np.diff(time[own])) / DAY
    held = scratch.keep(time), scratch.keep(value), scratch.keep(weight)
    return Series(*held, start, stop, Pace(*pace.T), extremes)


def kept_only(series: Series, values: Array, keep: Array, scratch: Scratch) -> Series:
    """The series with these values, at the readings to `keep`."""
    before = np.append(0, keep.cumsum())
    units = Stretches(before[series.start], before[series.stop])
    values = values[keep]
    found = units.summarise(values, np.ones(len(values)))
    extremes = np.column_stack([found.min, found.max])
    kept = weighed(series.time[keep], values, units.start, units.stop, scratch, extremes)
    return attrs.evolve(kept, weight=scratch.keep(series.weight[keep]), was_moved=series.was_moved)


def with_lone_weights(parts: list[Series], scratch: Scratch) -> list[Series]:
    """One sensor's pieces, where a unit's only reading takes the other units' usual interval."""
    opening = np.concatenate([each.weight[each.start[each.filled]] for each in parts])
    usual = np.median(opening[opening > 0]) if opening.any() else 1

    def mended(series: Series) -> Series:
        lone = series.start[series.stop == series.start + 1]
        if len(lone) == 0:
            return series
        weight = series.weight.copy()
        weight[lone] = usual
        return attrs.evolve(series, weight=scratch.keep(weight))

    return [mended(each) for each in parts]
