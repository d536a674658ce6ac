"""The ways of reading a record that a run compares."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import attrs

from timesift_core.contracts import Statistic, label_of, setting
from timesift_core.data import Array, TimesiftError, TimesiftMatrix, as_list, check_choice
from timesift_core.registry import as_statistic
from timesift_records.calendars.dated import (
    duration_text,
    lookback_layout,
    recurring_layout,
    recurring_template,
)
from timesift_records.calendars.grains import (
    GRAINS,
    GrainLike,
    calendar_layout,
    duration,
    fixed_step,
    month_day,
)
from timesift_records.calendars.layout import Layout, Rows
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY

AUTO = "auto"


def as_statistics(stats: Any) -> tuple[Statistic, ...]:
    resolved = {label_of(each): each for each in map(as_statistic, as_list(stats))}
    if not resolved:
        raise TimesiftError("Name at least one statistic, such as stats='mean'.")
    return tuple(resolved.values())


def _as_span(recurring: Any) -> Any:
    if isinstance(recurring, list | tuple) and len(recurring) == 2:
        return tuple(recurring)
    if recurring not in (True, False, None):
        raise TimesiftError(
            f"recurring is True or a span like ('11-01', '04-30'), not {recurring!r}."
        )
    return bool(recurring)


@attrs.frozen
class Grain:
    """A record binned on a calendar."""

    grain: Any
    stats: tuple[Statistic, ...] = attrs.field(default="mean", converter=as_statistics)
    year_start: str = "01-01"
    partial: str = setting("keep", among=("keep", "drop"))
    recurring: Any = attrs.field(default=False, converter=_as_span)

    def __attrs_post_init__(self) -> None:
        month_day(self.year_start)
        if str(self.grain)[:1].isdigit():
            fixed_step(self.grain)
        elif not callable(self.grain):
            check_choice("grain", self.grain, (*GRAINS, AUTO))
        if self.recurring and self.grain != AUTO:
            self._template()

    @property
    def label(self) -> str:
        name = getattr(self.grain, "__name__", "") if callable(self.grain) else self.grain
        return str(name) if name and name != "<lambda>" else "custom"

    @property
    def dated(self) -> bool:
        return bool(self.recurring)

    def describes(self, x: TimesiftMatrix) -> bool:
        return _describes(self.label, self.stats, x)

    def _template(self) -> Array:
        opens, closes = (self.year_start, None) if self.recurring is True else self.recurring
        return recurring_template(self.grain, opens, closes)

    def layout(self, record: Record, rows: Rows) -> Layout:
        if self.recurring:
            return recurring_layout(record, rows, self._template())
        if rows.at is not None and rows.at.min() < record.span[1]:
            raise TimesiftError(
                f"Grain {self.label!r} reads the whole record, which runs past the time of target "
                f"{rows.names[int(rows.at.argmin())]!r}. Use recurring=True or lookbacks, which "
                "end by each target's time."
            )
        return calendar_layout(record, self.grain, self.year_start, self.partial == "drop")


@attrs.frozen
class Lookback:
    """The `span` that ends `lag` before each target's time; both are in microseconds."""

    span: int = setting(DAY, 1)
    lag: int = 0
    bins: int = setting(1, 1)
    stats: tuple[Statistic, ...] = attrs.field(default="mean", converter=as_statistics)

    dated = True

    @property
    def label(self) -> str:
        lag = f" lag {duration_text(self.lag)}" if self.lag else ""
        return f"last {duration_text(self.span)}{lag}{f' in {self.bins}' * (self.bins > 1)}"

    def describes(self, x: TimesiftMatrix) -> bool:
        return _describes(self.label, self.stats, x)

    def layout(self, record: Record, rows: Rows) -> Layout:
        return lookback_layout(record, rows, self.span, self.lag, self.bins)


@attrs.frozen
class Multigrain:
    """Several grains side by side, as one table."""

    parts: tuple[Grain, ...]

    @property
    def label(self) -> str:
        return "multigrain"

    def describes(self, x: TimesiftMatrix) -> bool:
        return _describes(self.label, self.parts[0].stats, x)


def _describes(label: str, stats: Sequence[Statistic], x: TimesiftMatrix) -> bool:
    return x.grain == label


Representation = Grain | Lookback | Multigrain
SiftLike: TypeAlias = GrainLike | Representation | Sequence["SiftLike"]
"""What a run compares: a grain, a representation, or a list of either."""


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


def lookback(span: Any, lag: Any = "0 days", bins: int = 1, stats: Any = "mean") -> Lookback:
    """The `span` that ends `lag` before each target's time, in `bins` equal parts."""
    return Lookback(duration(span, "span"), duration(lag, "lag"), bins, stats)


def lookbacks(*spans: Any, **options: Any) -> tuple[Lookback, ...]:
    """A lookback for each span. `options` are those of `lookback`."""
    return tuple(lookback(span, **options) for span in as_list(spans))


def as_representations(given: Any) -> list[Representation]:
    return [each if isinstance(each, Representation) else Grain(each) for each in as_list(given)]


def parts_of(representation: Representation) -> Sequence[Grain | Lookback]:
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
