"""The ways of reading a record that a run compares."""

from typing import Any

import attrs

from timesift_core.binning.calendars import GRAINS, calendar_layout, month_day
from timesift_core.binning.layout import Layout, Rows
from timesift_core.binning.record import Record
from timesift_core.contracts.plugin import label_of, setting
from timesift_core.contracts.statistic import Statistic
from timesift_core.data.errors import TimesiftError, check_choice
from timesift_core.registry.lookup import as_statistic


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def as_statistics(stats: Any) -> tuple[Statistic, ...]:
    resolved = {label_of(each): each for each in map(as_statistic, as_list(stats))}
    if not resolved:
        raise TimesiftError("Name at least one statistic, such as stats='mean'.")
    return tuple(resolved.values())


@attrs.frozen
class Grain:
    """A record binned on a calendar."""

    grain: Any
    stats: tuple[Statistic, ...] = attrs.field(default="mean", converter=as_statistics)
    year_start: str = "01-01"
    partial: str = setting("keep", among=("keep", "drop"))

    def __attrs_post_init__(self) -> None:
        month_day(self.year_start)
        if not callable(self.grain):
            check_choice("grain", self.grain, GRAINS)

    @property
    def label(self) -> str:
        name = getattr(self.grain, "__name__", "") if callable(self.grain) else self.grain
        return str(name) if name and name != "<lambda>" else "custom"

    def layout(self, record: Record, rows: Rows) -> Layout:
        return calendar_layout(record, self.grain, self.year_start, self.partial == "drop")
