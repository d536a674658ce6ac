"""Leaves out what lies outside the study's period or is excluded, before anything is judged."""

import datetime
from collections.abc import Collection, Sequence

import attrs
import numpy as np

from timesift_core.data import Array, Column, TimesiftError, as_numbers, counted, suggest
from timesift_records.cleaning.grouping import Grouping
from timesift_records.cleaning.problems import Problem
from timesift_records.files.date_ranges import Dates, is_day
from timesift_records.files.exclusions import Exclusion
from timesift_records.reading.rules import Rules
from timesift_records.reading.sensor_names import SensorNames, find_sensor


@attrs.frozen(eq=False)
class Sieve:
    """For the grouped rows of some units. It adds to `used` the exclusions that took some."""

    grouping: Grouping
    rules: Rules
    names: SensorNames
    zone: datetime.tzinfo | None
    used: set[Exclusion]

    def numbers(self, cells: Column, time: Array, closes_intervals: bool) -> Array:
        """A sensor's grouped values, with NaN for those that are left out, numbers or not."""
        own = [each for each in self.rules.exclude if self._covers(each, str(cells.name))]
        if self.rules.period is None and not own:
            return self.grouping.grouped(as_numbers(cells))
        gone = ~self._within(self.rules.period or Dates(), time, closes_intervals)
        units = {name.casefold(): at for at, name in enumerate(self.grouping.names)}
        for each in own:
            rows = slice(None)
            if each.plot:
                if (unit := units.get(each.plot.casefold())) is None:
                    continue
                rows = slice(self.grouping.start[unit], self.grouping.stop[unit])
            if (taken := self._within(each.dates, time[rows], closes_intervals)).any():
                gone[rows] |= taken
                self.used.add(each)
        if cells.dtype.kind not in "biuf":
            cells = cells.mask(self.grouping.ungrouped(gone))
        return np.where(gone, np.nan, self.grouping.grouped(as_numbers(cells)))

    def _within(self, dates: Dates, time: Array, closes_intervals: bool) -> Array:
        """A total at midnight is of the day before. A time of day is the file's own stamp."""
        opens, closes = dates.instants(self.zone)
        opens += closes_intervals and is_day(dates.first)
        closes += closes_intervals and is_day(dates.last)
        return np.asarray((time >= opens) & (time < closes))

    def _covers(self, exclusion: Exclusion, sensor: str) -> bool:
        (named,) = self.names.columns_of([exclusion.sensor])
        return not exclusion.sensor or find_sensor(str(named), [sensor]) is not None


def refuse_unmatched(
    rules: Rules, plots: Collection[str], sensors: Sequence[str], names: SensorNames
) -> None:
    """A slip of the pen would leave in what was meant to go."""
    known = {name.casefold() for name in plots}
    for each in rules.exclude:
        if each.plot and each.plot.casefold() not in known:
            raise TimesiftError(
                f"`exclude` names the plot {each.plot!r}, which has no readings. "
                f"{suggest(each.plot, plots)}"
            )
        (named,) = names.columns_of([each.sensor])
        if each.sensor and find_sensor(str(named), sensors) is None:
            raise TimesiftError(
                f"`exclude` names the sensor {each.sensor!r}, which is not in the readings. "
                f"{suggest(each.sensor, sensors)}"
            )


def limits_of(rules: Rules) -> tuple[str, ...]:
    dated = {each.serial for each in rules.stays if each.dates != Dates()}
    limits = [
        rules.period and f"the period {rules.period}",
        dated and f"the dates of {counted(len(dated), 'logger')} in their plots",
        rules.exclude and f"all but {counted(len(rules.exclude), 'exclusion')}",
    ]
    return tuple(str(each) for each in limits if each)


def idle_exclusions(
    rules: Rules, used: Collection[Exclusion], plots: Collection[str]
) -> list[Problem]:
    """Those of these plots that took no reading, as a mistyped year would."""
    known = {"", *(name.casefold() for name in plots)}
    return [
        Problem("exclusion without effect", each.plot, f"there are no readings {each.dates}")
        for each in rules.exclude
        if each not in used and each.plot.casefold() in known and each.dates != Dates()
    ]
