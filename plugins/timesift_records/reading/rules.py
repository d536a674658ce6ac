"""The reading rules: how a record is read, and what is done about its faults."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import setting
from timesift_core.data import TimesiftError, as_list, as_numbers, check_choice
from timesift_records.files.dates import DATE_ORDERS
from timesift_records.files.headers import TableOptions
from timesift_records.files.plot_tables import PlotsLike, plot_names
from timesift_records.files.zones import ZoneLike

_Codes = float | str | Sequence[float | str]


class RuleOptions(TypedDict, total=False):
    """The fields of `Rules`, as the keywords of a function that reads a record."""

    tz: ZoneLike | None
    written_in: ZoneLike | None
    gaps: str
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


def _as_codes(codes: _Codes) -> tuple[float, ...]:
    return tuple(as_numbers(pd.Series(np.ravel(codes), name="missing")).tolist())


def _as_units(units: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(units, Mapping | None):
        raise TimesiftError(
            f"units takes a unit for each sensor, as in {{'temp': 'K'}}, not {units!r}."
        )
    return {str(sensor): str(unit or "") for sensor, unit in (units or {}).items()}


def _as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(as_list(names))


@attrs.frozen(kw_only=True)
class Rules:
    """How a record is read, and what is done about its faults.

    Attributes:
        tz: The zone whose clock the bins follow. Naive times are then UTC, unless `written_in`
            names the zone or offset that they were written in.
        gaps: "refuse" stops at empty or thin bins. "fill" estimates missing stretches from the
            other units. "drop" removes the units or bins that cost least.
        min_coverage: The least share of a bin that must have readings.
        duplicates: "mean" averages differing readings at one time; "refuse" stops at them.
        missing: Codes for a missing reading, besides the usual ones such as -9999.
        date_order: "dmy", "mdy" or "ymd", for dates that could be read in more than one.
        encoding: The text encoding of tables.
        plots: Plot by serial, for logger exports: a mapping, or a table of `serial` and `plot`.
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
    gaps: str = setting("refuse", among=("refuse", "fill", "drop"))
    min_coverage: float = setting(0.8, 0, 1)
    duplicates: str = setting("refuse", among=("refuse", "mean"))
    missing: tuple[float, ...] = attrs.field(default=(), converter=_as_codes)
    date_order: str | None = setting(None, among=DATE_ORDERS)
    encoding: str = "utf-8"
    plots: dict[str, str] = attrs.field(default=None, converter=plot_names)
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
    def of(cls, given: Mapping[str, Any], id: str | None = None) -> "Rules":
        """`id` is what the user calls the plots' column."""
        for name in given:
            check_choice("argument", name, attrs.fields_dict(cls))
        plots = plot_names(given.get("plots"), given.get("encoding", "utf-8"), id)
        return cls(**{**given, "plots": plots})

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(self.encoding, self.sheet, self.header_row)
