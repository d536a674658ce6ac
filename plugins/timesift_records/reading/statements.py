"""What the files state beside their rows: units, clocks and stamps. Options override them."""

import datetime
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

from timesift_core.data import TimesiftError, check_choice, listed
from timesift_records.files.clocks import clock_in_heading, unknown_clock, zone_named
from timesift_records.files.units import one_unit, refuse_misspelt, split_heading, unit_of
from timesift_records.files.zones import as_zone
from timesift_records.reading.rules import Rules
from timesift_records.reading.stamps import Stamps


@attrs.define
class Statements:
    """Gathered as the batches go by.

    Attributes:
        units: For each column, each unit that is stated, with the first file that states it.
        clocks: The same for the clocks in words.
        zones: The zones that exports were written in.
        closes: For each logger, whether each sensor is stamped at the end of its interval.
        columns: Those of all batches, in lower case as in `closes`.
        file_of: The export of each logger.
        unknown_clock: The words for a clock that could be several, where it was left as written.
    """

    files: dict[str, None] = attrs.Factory(dict)
    header_row: int | None = None
    units: dict[Hashable, dict[str, str]] = attrs.Factory(dict)
    clocks: dict[str, str] = attrs.Factory(dict)
    zones: set[datetime.tzinfo] = attrs.Factory(set)
    closes: dict[str, dict[str, bool]] = attrs.Factory(dict)
    columns: set[str] = attrs.Factory(set)
    interval: float = 0
    file_of: dict[str, str] = attrs.Factory(dict)
    unknown_clock: str = ""

    def noting(self, batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The batches with nothing but their file in `attrs`, which pandas copies at every step."""
        for batch in batches:
            if stated := batch.attrs:
                self.note(stated)
                # Unless the user has since put the times on another clock.
                if stated.get("zone") and any(map(_is_utc, batch.dtypes)):
                    self.zones.add(as_zone(stated["zone"]) or datetime.UTC)
                batch = batch.copy(deep=False)
                batch.attrs = {key: stated[key] for key in stated.keys() & {"file", "path", "stem"}}
            for name in batch.columns:
                self.columns.add(str(name).casefold())
                if re.fullmatch(r"(?i)tz(_cd)?|time.?zone", str(name)):
                    own = batch[name].dropna().unique()
                    self.clocks |= dict.fromkeys(map(str, own), f"Column {name!r}")
            yield batch

    def pool_units(self, sensor: Hashable, loggers: Mapping[str, str]) -> None:
        """A wide table states the unit of its one sensor beside each logger, or under it."""
        stated = {
            logger: {in_heading: logger} if in_heading else self.units.get(logger.casefold(), {})
            for logger, in_heading in loggers.items()
        }
        pooled = {unit: at for each in stated.values() for unit, at in each.items()}
        bare = [logger for logger, units in stated.items() if not units]
        for unit in pooled:
            if bare and (known := unit_of(unit)) and (known.scale, known.shift) != (1, 0):
                raise TimesiftError(
                    f"Some loggers are in {unit}, and {listed(bare)} state no unit. Give every "
                    "column its unit, or none."
                )
        self.units[str(sensor).casefold()] = pooled

    def note(self, stated: dict[Any, Any]) -> None:
        file = stated.get("file", "")
        if file:
            self.files[stated.get("path", file)] = None
        self.header_row = self.header_row or stated.get("header_row")
        units = stated.get("units")
        for name, unit in units.items() if isinstance(units, dict) else ():
            self.units.setdefault(str(name).casefold(), {}).setdefault(unit, file)
        if stated.get("clock"):
            self.clocks.setdefault(stated["clock"], file)
        self.interval = stated.get("interval", self.interval)
        for logger, sensors in stated.get("closes", {}).items():
            self.file_of.setdefault(logger, file)
            own = self.closes.setdefault(logger.casefold(), {})
            own.update({name.casefold(): closes for name, closes in sensors.items()})

    def stamps(self, rules: Rules, heading_says_end: bool) -> Stamps:
        if rules.stamps or not rules.heeds_files:
            return Stamps(rules.stamps == "end")
        if any(any(sensors.values()) for sensors in self.closes.values()):
            return Stamps(False, self.closes, self.columns, self.interval)
        return Stamps(heading_says_end)

    @property
    def where(self) -> str:
        if len(self.files) > 1:
            return f"{len(self.files):,} files"
        return repr(next(iter(self.files)).rpartition("/")[2]) if self.files else "the table"

    def units_of(self, sensors: Sequence[Hashable], rules: Rules) -> dict[str, str]:
        names = {str(name).casefold(): str(name) for name in sensors}
        names |= {split_heading(name)[0].casefold(): name for name in names.values()}
        given = {}
        for name, unit in rules.units.items():
            key = name if name.casefold() in names else split_heading(name)[0]
            check_choice("sensor in `units`", key.casefold(), names)
            refuse_misspelt(unit)
            given[names[key.casefold()]] = unit
        stated = {
            str(name): self._unit_of(str(name))
            for name in sensors
            if rules.heeds_files and str(name) not in given
        }
        return {name: unit for name, unit in (stated | given).items() if unit}

    def in_files(self, sensors: Sequence[Hashable]) -> dict[str, str]:
        """The known unit that the first file states, whatever the user says."""
        first = {
            str(name): next(iter(self.units.get(str(name).casefold(), ())), None)
            or split_heading(str(name))[1]
            for name in sensors
        }
        return {name: known.name for name, unit in first.items() if (known := unit_of(unit))}

    def _unit_of(self, sensor: str) -> str:
        stated = self.units.get(sensor.casefold())
        if not stated:
            in_heading = unit_of(split_heading(sensor)[1])
            return in_heading.name if in_heading else ""
        first = one_unit(sensor, stated)
        known = unit_of(first)
        return known.name if known else first

    def on_their_clock(self, rules: Rules, time: Sequence[Hashable]) -> Rules:
        """The rules, with the clock that the files name where the user names none."""
        if not rules.heeds_files:
            return rules
        if self.zones:
            own = next(iter(self.zones)) if len(self.zones) == 1 else rules.written_in
            return attrs.evolve(rules, tz=rules.tz or own)
        headings = [(str(name), self.where) for name in time]
        headings += [
            each for name in time for each in self.units.get(str(name).casefold(), {}).items()
        ]
        clocks = {
            own: file for text, file in headings if (own := clock_in_heading(text))
        } or self.clocks
        if rules.written_in or not clocks:
            return rules
        zones = {zone_named(words) or words for words in clocks}
        if len(zones) > 1:
            raise TimesiftError(
                f"{listed(clocks.values())} name the clocks {listed(clocks)}. Write all times on "
                "one clock, or each with its offset; if they are local times, give `written_in`."
            )
        (zone,) = zones
        if not isinstance(zone, str):
            return attrs.evolve(rules, written_in=zone)
        if rules.tz:
            raise unknown_clock(zone, clocks[zone])
        self.unknown_clock = zone
        return rules


def _is_utc(dtype: object) -> bool:
    return str(getattr(dtype, "tz", "")) == "UTC"
