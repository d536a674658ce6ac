"""Leaves out what lies outside the study's period or is excluded, before anything is judged."""

import datetime
from collections.abc import Collection, Sequence

import attrs
import numpy as np

from timesift_core.data import Array, TimesiftError, counted, suggest
from timesift_records.cleaning.grouping import Grouping
from timesift_records.files.date_ranges import Dates
from timesift_records.files.exclusions import Exclusion
from timesift_records.reading.rules import Rules
from timesift_records.reading.sensor_names import SensorNames, find_sensor


@attrs.frozen(eq=False)
class Sieve:
    """For the grouped rows of some units."""

    grouping: Grouping
    rules: Rules
    names: SensorNames
    zone: datetime.tzinfo | None

    def sifted(self, sensor: str, time: Array, value: Array, closes_intervals: bool) -> Array:
        """The values, with NaN for those that are left out."""
        own = [each for each in self.rules.exclude if self._covers(each, sensor)]
        if self.rules.period is None and not own:
            return value
        time = time - 1 if closes_intervals else time
        opens, closes = (self.rules.period or Dates()).instants(self.zone)
        value = np.where((time >= opens) & (time < closes), value, np.nan)
        units = {name.casefold(): at for at, name in enumerate(self.grouping.names)}
        for each in own:
            rows = slice(None)
            if each.plot:
                if (unit := units.get(each.plot.casefold())) is None:
                    continue
                rows = slice(self.grouping.start[unit], self.grouping.stop[unit])
            opens, closes = each.dates.instants(self.zone)
            value[rows][(time[rows] >= opens) & (time[rows] < closes)] = np.nan
        return value

    def _covers(self, exclusion: Exclusion, sensor: str) -> bool:
        (named,) = self.names.columns_of([exclusion.sensor])
        return not exclusion.sensor or find_sensor(str(named), [sensor]) is not None


def wholly_excluded(rules: Rules) -> set[str]:
    """The plots, in lower case, that lose every sensor at all times."""
    whole = (each for each in rules.exclude if not each.sensor and each.dates == Dates())
    return {each.plot.casefold() for each in whole}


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
