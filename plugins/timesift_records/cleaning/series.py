"""One sensor's readings, cleaned and laid out unit by unit."""

import datetime
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from timesift_core.data import Array, counted
from timesift_records.cleaning.problems import Problem
from timesift_records.files.zones import DAY, instant_labels

SENTINELS: tuple[float, ...] = (
    99,
    99.9,
    99.99,
    888.88,
    999,
    999.9,
    999.99,
    6999,
    7999,
    8888,
    9999,
    9999.9,
    9999.99,
)
SENTINELS += (32767, 32768, 65535, 99999, 999999)
"""Codes that loggers and people write for a missing reading, with either sign."""

Held = Callable[[], Array]
"""Gives an array of readings, from memory or from disk."""


@attrs.frozen(eq=False)
class Series:
    """Unit `u` has its readings, in time order and each once, at `start[u]:stop[u]`.

    Attributes:
        weight: The logging interval in force at each reading, in days.
        facts: Per unit, [smallest step, largest step, longest flat run, that run's start].
    """

    _time: Held
    _value: Held
    _weight: Held
    start: Array
    stop: Array
    facts: Array

    @property
    def time(self) -> Array:
        return self._time()

    @property
    def value(self) -> Array:
        return self._value()

    @property
    def weight(self) -> Array:
        return self._weight()

    def moved(self, keep: Callable[[Array], Held]) -> "Series":
        return attrs.evolve(
            self, time=keep(self.time), value=keep(self.value), weight=keep(self.weight)
        )

    def span(self, unit: int | np.integer) -> slice:
        return slice(self.start[unit], self.stop[unit])


def read_only(array: Array) -> Array:
    """One array type for the kernels, which would compile again for writable ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def in_memory(array: Array) -> Held:
    view = read_only(array)
    return lambda: view


def weighed(time: Array, value: Array, start: Array, stop: Array) -> Series:
    """A series from readings that are already sorted and free of blanks and repeats."""
    from timesift_records.cleaning import kernels

    time, value = read_only(time), read_only(value)
    weight, facts = kernels.intervals(time, value, start, stop, DAY)
    filled = np.flatnonzero(stop > start)
    for unit in filled[weight[start[filled]] == 0]:
        steps = np.diff(time[start[unit] : stop[unit]])
        weight[start[unit] : stop[unit]] = np.median(steps) / DAY if len(steps) else 0
    # A lone reading has no interval of its own.
    usual = weight[start[filled]]
    weight[start[filled[usual == 0]]] = np.median(usual[usual > 0]) if usual.any() else 1
    return Series(in_memory(time), in_memory(value), in_memory(weight), start, stop, facts)


def _sentinels(values: Array, declared: Sequence[float]) -> Array:
    """Positions of the declared codes, and of the usual ones that lie far from real readings.

    The distance matters, as 999 is a code among temperatures and a reading among pressures.
    """
    suspect, coded = np.isin(np.abs(values), SENTINELS), np.isin(values, declared)
    real = values[~suspect & ~coded & np.isfinite(values)]
    if len(real):
        low, high, margin = real.min(), real.max(), np.ptp(real) / 2
        below = (values < low - margin) | ((values <= -999) & (low > -500))
        suspect &= below | (values > high + np.maximum(margin, 0.2 * np.abs(values)))
    # A real humidity of 99 can stand well above a dry unit's other readings.
    return np.flatnonzero(suspect & ~((values > 0) & (values < 100)) | coded)


@attrs.frozen
class Cleaner:
    """Cleans the sensors of one set of units, and collects what it finds."""

    units: Sequence[str]
    zone: datetime.tzinfo | None
    average_conflicts: bool
    missing: Sequence[float]
    problems: list[Problem] = attrs.Factory(list)

    def clean(self, channel: str, time: Array, value: Array, start: Array, stop: Array) -> Series:
        """Writable arrays are changed in place; read-only ones are the user's, and are copied."""
        from timesift_records.cleaning import kernels

        faults, extremes = kernels.survey(read_only(time), read_only(value), start, stop)
        coded = np.asarray(np.isin(np.abs(extremes), SENTINELS).any(axis=1) | bool(self.missing))
        untidy = np.flatnonzero(faults.any(axis=1) | coded)
        if len(untidy):
            time, value = (np.require(array, requirements=["C", "W"]) for array in (time, value))
            stop = stop.copy()
        for unit in untidy.tolist():
            times, values = time[start[unit] : stop[unit]], value[start[unit] : stop[unit]]
            if faults[unit, 0]:
                order = np.argsort(times)
                times[:], values[:] = times[order], values[order]
            if coded[unit] and len(found := _sentinels(values, self.missing)):
                codes = ", ".join(f"{code:g}" for code in np.unique(values[found]))
                detail = f"{counted(len(found), 'reading')} of {codes} taken as missing"
                self._note("sentinel", unit, channel, detail, len(found), *times[found[[0, -1]]])
                values[found] = np.nan
            kept, repeats, conflicts, first, last = kernels.compact(times, values)
            stop[unit] = start[unit] + kept
            if repeats:
                detail = f"{counted(repeats, 'identical row')} counted once"
                self._note("repeated rows", unit, channel, detail, repeats)
            if conflicts:
                kind = "averaged duplicates" if self.average_conflicts else "conflicting duplicates"
                detail = f"different readings share {counted(conflicts, 'time')}"
                self._note(kind, unit, channel, detail, conflicts, first, last)
        return weighed(time, value, start, stop)

    def _note(self, kind: str, unit: int, channel: str, detail: str, n: int, *when: int) -> None:
        first, last = instant_labels(when, self.zone) or ("", "")
        self.problems.append(Problem(kind, self.units[unit], detail, channel, first, last, n))
