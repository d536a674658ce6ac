"""The ways of reading a record that a run compares."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

from timesift_core.binning.calendars import GRAINS, calendar_layout, month_day
from timesift_core.binning.layout import Layout, Rows
from timesift_core.binning.record import Record
from timesift_core.contracts.plugin import label_of, setting
from timesift_core.contracts.statistic import Statistic
from timesift_core.data.errors import TimesiftError, check_choice
from timesift_core.registry.lookup import as_statistic

AUTO = "auto"


def as_list(given: Any) -> list[Any]:
    """One thing or several, as a flat list."""
    if isinstance(given, list | tuple):
        return [each for part in given for each in as_list(part)]
    return [given]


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
            check_choice("grain", self.grain, (*GRAINS, AUTO))

    @property
    def label(self) -> str:
        name = getattr(self.grain, "__name__", "") if callable(self.grain) else self.grain
        return str(name) if name and name != "<lambda>" else "custom"

    def layout(self, record: Record, rows: Rows) -> Layout:
        return calendar_layout(record, self.grain, self.year_start, self.partial == "drop")


@attrs.frozen
class Multigrain:
    """Several grains side by side, as one table."""

    parts: tuple[Grain, ...]

    @property
    def label(self) -> str:
        return "multigrain"


Representation = Grain | Multigrain


def grain(grain: Any, stats: Any = "mean", year_start: str = "01-01", **options: Any) -> Grain:
    """One calendar grain. The arguments are those of `grain_matrix`."""
    return Grain(grain, stats, year_start, **options)


def grains(
    *names: Any, stats: Any = "mean", year_start: str = "01-01", **options: Any
) -> tuple[Grain, ...]:
    """Several grains. "auto" stands for all that give the record at least two bins."""
    return tuple(Grain(name, stats, year_start, **options) for name in as_list(names or AUTO))


def native(stats: Any = "mean") -> Grain:
    """The record unreduced: a bin for each instant."""
    return Grain("native", stats)


def multigrain(names: Any = AUTO, *more: Any, **options: Any) -> Multigrain:
    """The bins of several grains as one candidate. `options` are those of `grains`."""
    return Multigrain(grains(names, *more, **options))


def as_representations(given: Any) -> list[Representation]:
    return [each if isinstance(each, Representation) else Grain(each) for each in as_list(given)]


def parts_of(representation: Representation) -> tuple[Grain, ...]:
    return representation.parts if isinstance(representation, Multigrain) else (representation,)


def labelled(representations: Sequence[Representation]) -> dict[str, Representation]:
    """Distinct representations by name; those that share one add their statistics to it."""
    distinct = list(dict.fromkeys(representations))
    counts, named = Counter(each.label for each in distinct), dict[str, Representation]()
    for each in distinct:
        stats = "+".join(label_of(stat) for stat in parts_of(each)[0].stats)
        name = each.label if counts[each.label] == 1 or stats == "mean" else f"{each.label} {stats}"
        named[f"{name} #{len(named) + 1}" if name in named else name] = each
    return named
