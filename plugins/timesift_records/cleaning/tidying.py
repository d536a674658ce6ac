"""Sorts each unit's readings, and takes out blanks, missing-value codes and repeats."""

import datetime
from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.data import Array, counted, in_parts
from timesift_records.cleaning.problems import Problem
from timesift_records.cleaning.sentinels import SENTINELS, find_sentinels, is_among
from timesift_records.cleaning.series import Series, weighed
from timesift_records.files.zones import instant_labels
from timesift_records.reading.rules import Rules
from timesift_records.reading.scratch import Scratch, read_only
lazy from timesift_records.cleaning import series_kernels


@attrs.frozen
class Tidier:
    """Tidies one sensor of some units, and adds what it finds to `problems` and `codes`."""

    units: Sequence[str]
    sensor: str
    zone: datetime.tzinfo | None
    rules: Rules
    problems: list[Problem]
    codes: set[float]

    def series(
        self, time: Array, value: Array, start: Array, stop: Array, scratch: Scratch
    ) -> Series:
        """Writable arrays are changed in place; read-only ones are the user's, and are copied."""
        unsorted, cluttered, extremes = _survey(time, value, start, stop)
        suspect = np.asarray(is_among(np.abs(extremes), SENTINELS).any(axis=1))
        coded = suspect | bool(self.rules.missing)
        untidy = np.flatnonzero(unsorted | cluttered | coded)
        if len(untidy):
            time = np.require(time, requirements=["C", "W"])
            value = np.require(value, requirements=["C", "W"])
            stop = stop.copy()

        def tidy(share: slice) -> list[Problem]:
            tidier = attrs.evolve(self, problems=[])
            for unit in untidy[share].tolist():
                times = time[start[unit] : stop[unit]]
                values = value[start[unit] : stop[unit]]
                if unsorted[unit]:
                    order = _order_of(times)
                    times[:] = times.take(order)
                    values[:] = values.take(order)
                if coded[unit]:
                    tidier._blank_codes(unit, times, values)
                stop[unit] = start[unit] + tidier._compact(unit, times, values)
                if coded[unit] and len(kept := value[start[unit] : stop[unit]]):
                    extremes[unit] = kept.min(), kept.max()
            return tidier.problems

        for found in in_parts(tidy, len(untidy), int((stop - start)[untidy].sum())):
            self.problems.extend(found)
        return weighed(time, value, start, stop, scratch, extremes)

    def _blank_codes(self, unit: int, times: Array, values: Array) -> None:
        found = find_sentinels(values, self.rules.missing)
        if len(found):
            codes = ", ".join(f"{code:g}" for code in np.unique(values[found]))
            detail = f"{counted(len(found), 'reading')} of {codes} taken as missing"
            self._note("sentinel", unit, detail, len(found), *times[found[[0, -1]]])
            self.codes.update(float(f"{code:.7g}") for code in np.unique(values[found]))
            values[found] = np.nan

    def _compact(self, unit: int, times: Array, values: Array) -> int:
        """Move the readings that stay to the front, and count them."""
        kept, repeats, conflicts, first, last = series_kernels.compact(times, values)
        if repeats:
            detail = f"{counted(repeats, 'identical row')} counted once"
            self._note("repeated rows", unit, detail, repeats)
        if conflicts:
            averaged = self.rules.duplicates == "mean"
            kind = "averaged duplicates" if averaged else "conflicting duplicates"
            detail = f"different readings share {counted(conflicts, 'time')}"
            self._note(kind, unit, detail, conflicts, first, last)
        return kept

    def _note(self, kind: str, unit: int, detail: str, count: int, *when: int) -> None:
        first, last = instant_labels(when, self.zone) or ("", "")
        self.problems.append(
            Problem(kind, self.units[unit], detail, self.sensor, first, last, count)
        )


def _survey(time: Array, value: Array, start: Array, stop: Array) -> tuple[Array, Array, Array]:
    """Per unit: whether time runs backward, whether it has repeats or blanks, and its extremes."""
    flags = np.empty((len(start), 2), bool)
    extremes = np.empty((len(start), 2))

    def survey(units: slice) -> None:
        readings = read_only(time), read_only(value), start[units], stop[units]
        series_kernels.survey(*readings, flags[units], extremes[units])

    in_parts(survey, len(start), len(time))
    return flags[:, 0], flags[:, 1], extremes


def _order_of(times: Array) -> Array:
    """A stable argsort. Sorting each time with its place in its last bits is twice as quick."""
    bits = len(times).bit_length()
    first = int(times.min())
    if (int(times.max()) - first).bit_length() + bits > 63:
        return times.argsort(kind="stable")
    keys = (times - first) << bits | np.arange(len(times))
    keys.sort()
    return np.asarray(keys & (2**bits - 1))
