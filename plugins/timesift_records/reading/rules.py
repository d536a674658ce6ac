"""The reading rules: how a record is read, and what is done about its faults."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import Conversion, ConversionLike, setting
from timesift_core.data import Array, TimesiftError, as_list, as_numbers, check_choice
from timesift_core.registry import as_conversion
from timesift_records.files.date_ranges import Dates, PeriodLike, as_period
from timesift_records.files.dates import DATE_ORDERS
from timesift_records.files.exclusions import Exclusion, read_exclusions
from timesift_records.files.headers import TableOptions
from timesift_records.files.plot_tables import PlotsLike, read_plots, values_by_plot
from timesift_records.files.stays import Stay
from timesift_records.files.tables import TableLike
from timesift_records.files.zones import ZoneLike

_GAPS = ("refuse", "fill", "drop")
_READ_LATER = ("plots", "period", "exclude")
"""They need the encoding and the order of dates."""
_Codes = float | str | Sequence[float | str]


class RuleOptions(TypedDict, total=False):
    """What `Rules` describes, as the keywords of a function that reads a record."""

    tz: ZoneLike | None
    written_in: ZoneLike | None
    gaps: str | Mapping[str, str]
    min_coverage: float
    duplicates: str
    missing: _Codes
    date_order: str | None
    encoding: str
    plots: PlotsLike | None
    epoch: str | None
    stamps: str | None
    sheet: str | None
    header_row: int | None
    sensors_in: str | None
    units: Mapping[str, str] | None
    events: str | Sequence[str]
    extremes: str
    period: PeriodLike | None
    exclude: TableLike | None
    derive: ConversionLike | Sequence[ConversionLike]
    names: Mapping[str, str] | None
    out_of_soil: str


def _as_codes(codes: _Codes) -> tuple[float, ...]:
    return tuple(as_numbers(pd.Series(np.ravel(codes), name="missing")).tolist())


def _as_units(units: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(units, Mapping | None):
        raise TimesiftError(
            f"units takes a unit for each sensor, as in {{'temp': 'K'}}, not {units!r}."
        )
    return {str(sensor): str(unit or "") for sensor, unit in (units or {}).items()}


def _as_plain_names(names: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(names, Mapping | None) or not all((names or {}).values()):
        raise TimesiftError(
            f"names takes a name for each sensor, as in {{'T1': 'soil'}}, not {names!r}."
        )
    return {str(sensor): str(name) for sensor, name in (names or {}).items()}


def _as_conversions(
    given: ConversionLike | Sequence[ConversionLike] | None,
) -> tuple[Conversion, ...]:
    return tuple(map(as_conversion, as_list(given or [])))


def _gaps_by_sensor(given: str | Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The general rule, and the sensors' own."""
    own = dict(given) if isinstance(given, Mapping) else {"*": given}
    general = own.pop("*", "refuse")
    for rule in own.values():
        check_choice("rule for gaps", rule, _GAPS)
    return general, own


def _as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(as_list(names))


@attrs.frozen(kw_only=True)
class Rules:
    """How a record is read, and what is done about its faults.

    Attributes:
        tz: The zone whose clock the bins follow. Naive times are then UTC, unless `written_in`
            names the zone or offset that they were written in.
        gaps: "refuse" stops at empty or thin bins. "fill" estimates missing stretches from the
            other units. "drop" removes the units or bins that cost least. A mapping gives
            sensors their own, which are kept as `sensor_gaps`; its "*" is for the rest.
        min_coverage: The least share of a bin that must have readings.
        duplicates: "mean" averages differing readings at one time; "refuse" stops at them.
        missing: Codes for a missing reading, besides the usual ones such as -9999.
        date_order: "dmy", "mdy" or "ymd", for dates that could be read in more than one.
        encoding: The text encoding of tables.
        stays: From `plots`, which is a mapping from serial to plot, or a table of `serial`, `plot`
            and perhaps `from` and `to`. `plot_values` has its columns that conversions read.
        period: The first and the last day of the study, on the bins' clock.
        exclude: A table of `plot`, `sensor`, `from` and `to`, in which a blank stands for all.
        derive: Conversions, such as "vwc:soil=peat". Each replaces its raw sensor.
        names: A plain name for each sensor that should have one.
        out_of_soil: "keep" uses a TOMST TMS's readings also where it seems out of the soil.
        epoch: "s" or "ms", if the times are numbers of those since 1970.
        stamps: "end" if each value belongs to the interval that its time closes, "start" if not;
            by default as the file says.
        sheet: The workbook's sheet that holds the readings.
        header_row: The row of the readings' header, from 1, where it is not found.
        sensors_in: A column that names the sensor of each row's one reading.
        units: Each sensor's unit, in place of what the file says.
        events: Sensors that log only when something happens, such as a tipping bucket.
        extremes: "keep" takes values as real that lie absurdly far from their sensor's others.
        heeds_files: False in runs that were stored before files' units, clocks and stamps were
            read, so that they predict as they were fitted.
    """

    tz: ZoneLike | None = None
    written_in: ZoneLike | None = None
    gaps: str = setting("refuse", among=_GAPS)
    min_coverage: float = setting(0.8, 0, 1)
    duplicates: str = setting("refuse", among=("refuse", "mean"))
    missing: tuple[float, ...] = attrs.field(default=(), converter=_as_codes)
    date_order: str | None = setting(None, among=DATE_ORDERS)
    encoding: str = "utf-8"
    sensor_gaps: dict[str, str] = attrs.Factory(dict)
    stays: tuple[Stay, ...] = ()
    plot_values: dict[str, dict[str, str]] = attrs.Factory(dict)
    period: Dates | None = None
    exclude: tuple[Exclusion, ...] = ()
    derive: tuple[Conversion, ...] = attrs.field(default=(), converter=_as_conversions)
    names: dict[str, str] = attrs.field(default=None, converter=_as_plain_names)
    out_of_soil: str = setting("refuse", among=("refuse", "keep"))
    epoch: str | None = setting(None, among=("s", "ms"))
    stamps: str | None = setting(None, among=("start", "end"))
    sheet: str | None = None
    header_row: int | None = setting(None, 1, whole=True)
    sensors_in: str | None = None
    units: dict[str, str] = attrs.field(default=None, converter=_as_units)
    events: tuple[str, ...] = attrs.field(default=(), converter=_as_names)
    extremes: str = setting("refuse", among=("refuse", "keep"))
    heeds_files: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any], id: str | None = None) -> Rules:
        """`id` is what the user calls the plots' column."""
        return cls().changed(given, id)

    def changed(self, given: Mapping[str, Any], id: str | None = None) -> Rules:
        """The rules under further keywords. `units` add to the earlier ones."""
        for name in given:
            check_choice("argument", name, RuleOptions.__annotations__)
        plain = {name: value for name, value in given.items() if name not in _READ_LATER}
        plain["units"] = self.units | _as_units(given.get("units"))
        if "gaps" in given:
            plain["gaps"], plain["sensor_gaps"] = _gaps_by_sensor(given["gaps"])
        rules = attrs.evolve(self, **plain)
        read: dict[str, Any] = {}
        if "plots" in given:
            table = read_plots(given["plots"], rules.encoding, id, rules.date_order, rules.columns)
            read.update(stays=table.stays, plot_values=rules.plot_values | table.values)
        if "period" in given:
            read["period"] = as_period(given["period"], rules.date_order)
        if "exclude" in given:
            read["exclude"] = read_exclusions(
                given["exclude"], id, rules.encoding, rules.date_order
            )
        return attrs.evolve(rules, **read)

    def with_values_of(self, targets: pd.DataFrame, plots: Array) -> Rules:
        """The rules, with what the targets say of their plots in the conversions' columns."""
        found = values_by_plot(targets, plots, self.columns)
        merged = {name: self.plot_values.get(name, {}) | own for name, own in found.items()}
        return attrs.evolve(self, plot_values=self.plot_values | merged)

    @property
    def columns(self) -> list[str]:
        return [name for each in self.derive for name in each.columns]

    def dates_of(self, plot: str) -> Dates | None:
        """The period; None for a plot that is wholly excluded."""
        whole = (each.plot for each in self.exclude if not each.sensor and each.dates == Dates())
        return None if plot.casefold() in map(str.casefold, whole) else self.period or Dates()

    def final_name(self, sensor: str) -> str:
        """What a sensor is called once it is converted and renamed."""
        for each in self.derive:
            if next(iter(each.reads())).casefold() == sensor.casefold():
                sensor = each.gives
        return {old.casefold(): new for old, new in self.names.items()}.get(
            sensor.casefold(), sensor
        )

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(self.encoding, self.sheet, self.header_row)
