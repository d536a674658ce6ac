"""The parts that a table's columns play: the id, the time and the sensors."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import (
    Column,
    TimesiftError,
    as_list,
    has_column,
    listed,
    parse_numbers,
    select_columns,
)
from timesift_records.files.units import split_heading, unit_of
from timesift_records.reading.rules import Rules
from timesift_records.reading.sensor_names import SensorNames, witnesses_of_soil
from timesift_records.reading.time_columns import part_named

type SensorsLike = str | Sequence[str]
"""A column's name, a pattern such as "T*", or a list of either."""

UNNAMED = "value"
"""The sensor of a wide table, where the user gives it no name."""
ONE_SERIES = "(the series)"
"""The id that all targets ask for, where they share one series and no table has an id."""
_SAMPLE = 1000
WORDS = "words"
_OUTCOME = "a response"


_NO_SENSORS = {
    "a serial or a row number": (
        r"(serial|logger|device|station|record|row)([ _.]?(id|n[or]\.?|num(ber)?|names?))?|"
        r"s/?n|index|#|no\.?"
    ),
    "a part of the time": r"week|season|timestamp(_start|_end)?|(mess_)?datum(_\w+)?|epoch",
    "a place": r"lat(itude)?|lon(g(itude)?)?|elev(ation)?|alt(itude)?",
    "a quality flag": r"(.*[ _.])?(qc|qn(_\d)?|flags?|attributes|quality)",
}


@attrs.frozen
class Roles:
    """The columns of a long table.

    Attributes:
        sensors: All that are read: the `kept` ones, and those that convert or check them.
        passed_over: Why each other column is no sensor.
        chosen: Whether the user named the sensors.
    """

    id: Any
    time: Any
    sensors: list[Any]
    passed_over: dict[Any, str]
    chosen: bool
    kept: list[Any]
    names: SensorNames


def no_sensor_by_name(name: Hashable) -> str:
    """What a column of this name holds in place of readings; "" if it may hold those."""
    plain = split_heading(str(name))[0].casefold()
    return next((reason for reason, words in _NO_SENSORS.items() if re.fullmatch(words, plain)), "")


def sensor_columns(
    table: pd.DataFrame, value: SensorsLike, exclude: Iterable[Hashable]
) -> list[Any]:
    """The columns of these names or patterns. "temp (°C)" also answers to "temp"."""
    bare = Counter(split_heading(str(name))[0].casefold() for name in table.columns)
    full = {split_heading(str(name))[0].casefold(): name for name in table.columns}
    names = []
    for each in as_list(value):
        plain, unit = split_heading(str(each))
        key = (plain if unit_of(unit) else str(each)).casefold()
        names.append(full[key] if bare[key] == 1 and not has_column(table, each) else each)
    return select_columns(table, names, exclude)


def labels_rows(name: Hashable) -> bool:
    """Whether this is the nameless column of row labels that R and pandas write."""
    return str(name).startswith(("(column ", "Unnamed: "))


class Outline:
    """Every column of the batches seen so far, and the first values of each.

    A later batch may bring a column of its own, as a newer logger model brings a sensor.
    """

    def __init__(
        self, id: Hashable, time: Hashable, value: SensorsLike | None, outcomes: Collection[str]
    ) -> None:
        self._outcomes = pd.DataFrame(columns=list(outcomes))
        self._id = id
        self._time = time
        self._value = value
        self._header: pd.DataFrame | None = None
        self._samples: dict[Hashable, list[Column]] = {}
        self._sampled: set[Hashable] = set()

    def add(self, batch: pd.DataFrame) -> None:
        if self._header is None:
            self._header = batch.head(0).copy()
        elif not batch.columns.isin(self._header.columns).all():
            self._header = self._header.reindex(
                columns=self._header.columns.union(batch.columns, sort=False)
            )
        if self._value is None or self._value == (UNNAMED,):
            self._sample(batch)

    def _sample(self, batch: pd.DataFrame) -> None:
        """The values in the table's top rows or, for a column that is blank there, its first."""
        at_top = not self._samples
        for name in batch.columns.drop([self._id, self._time, *self._sampled], errors="ignore"):
            parts = self._samples.setdefault(name, [])
            if at_top and len(top := batch[name].head(_SAMPLE).dropna()):
                parts.append(top.copy())
                self._sampled.add(name)
            elif len(later := batch[name].dropna().head(_SAMPLE - sum(map(len, parts)))):
                parts.append(later.copy())
                if sum(map(len, parts)) == _SAMPLE:
                    self._sampled.add(name)

    @property
    def columns(self) -> list[Any]:
        assert self._header is not None
        return list(self._header.columns.drop([self._id, self._time], errors="ignore"))

    def roles(self, rules: Rules, strict: bool) -> Roles:
        """The sensors are the named columns, or else every numeric one."""
        assert self._header is not None
        columns = self.columns
        names = SensorNames.of(columns, rules.derive, rules.names, strict)
        passed_over: dict[Any, str] = {}
        # A run that was fitted on a wide table asks for a sensor that has no name.
        nameless = self._value == (UNNAMED,) and not has_column(self._header, UNNAMED)
        chosen = self._value is not None and not nameless
        if chosen:
            header = names.header(self._header)
            asked = sensor_columns(header, names.finished(self._value), [self._id, self._time])
            kept = names.columns_of(asked)
            if leaked := [name for name in kept if has_column(self._outcomes, name)]:
                raise TimesiftError(f"{listed(leaked)} is a response, and so can be no sensor.")
        else:
            numeric, passed_over = self._numeric()
            kept = [name for name in numeric if name not in names.superseded(columns)]
        names.refuse_namesakes(kept)
        sensors = [*kept, *names.helpers(kept)]
        if rules.out_of_soil != "keep":
            sensors += witnesses_of_soil(kept, columns)
        unique = list(dict.fromkeys(sensors))
        return Roles(self._id, self._time, unique, passed_over, chosen, kept, names)

    def _numeric(self) -> tuple[list[Any], dict[Any, str]]:
        """The columns that look like sensors, and why each other does not."""
        samples = {
            name: pd.concat(parts)
            for name, parts in self._samples.items()
            if parts and not labels_rows(name)
        }
        reasons = {name: self._why_no_sensor(name, sample) for name, sample in samples.items()}
        # A lone column of numbers is the sensor, whatever it looks like.
        doubtful = [name for name, reason in reasons.items() if reason not in (WORDS, _OUTCOME)]
        sensors = [name for name in doubtful if not reasons[name]] or doubtful[: len(doubtful) == 1]
        if not sensors:
            raise TimesiftError(
                "The readings have no numeric column besides the id and the time that looks like a "
                f"sensor, among {listed(reasons)}. Name the sensors as `value`, or `x` in a run."
            )
        return sensors, {name: why for name, why in reasons.items() if name not in sensors}

    def _why_no_sensor(self, name: Hashable, sample: Column) -> str:
        numbers, bad = parse_numbers(sample)
        if bad.mean() >= 0.5:
            return WORDS
        if has_column(self._outcomes, name):
            return _OUTCOME
        if part_named(name) and not (numbers % 1).any():
            return "a part of the time"
        if reason := no_sensor_by_name(name):
            return reason
        if (numbers % 1).any():
            return ""
        steps = np.diff(numbers)
        if len(steps) >= 10 and (steps == 1).mean() > 0.8 and (numbers[1:][steps != 1] <= 1).all():
            return "a serial or a row number"
        return ""
