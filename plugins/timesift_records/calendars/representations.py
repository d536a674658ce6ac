"""The ways of reading a record that a run compares, and the names that they go by."""

import re
from collections import Counter
from collections.abc import Sequence

import attrs
import numpy as np

from timesift_core.contracts import Statistic, setting
from timesift_core.data import Array, TimesiftError, TimesiftMatrix, as_list, check_choice
from timesift_records.calendars.durations import Length, duration_text
from timesift_records.calendars.grains import (
    GRAINS,
    MONTHS,
    Calendar,
    GrainLike,
    bin_starts,
    calendar_layout,
    clock_edges,
    fixed_step,
    month_day,
)
from timesift_records.calendars.layout import Layout, Rows
from timesift_records.calendars.lookbacks import finest_bins, lookback_layout
from timesift_records.calendars.recurring import (
    recurring_labels,
    recurring_layout,
    recurring_template,
)
from timesift_records.calendars.statistics import (
    Shares,
    as_statistics,
    has_statistics,
    numbered,
    same_statistics,
    statistic_names,
)
from timesift_records.cleaning.record import Record
from timesift_records.files.zones import DAY

AUTO = "auto"
USUAL = "usual"
USUAL_GRAINS = {"day": 1, "week": 7, "month": 30, "season": 91}
"""A run's default grains with their days. Those that are finer than the record are left out."""
type RecurringLike = bool | Sequence[str] | None
"""True for the whole year, or its part between two days such as ("11-01", "04-30")."""

_BY_STATE = attrs.cmp_using(eq=same_statistics)


def _as_span(recurring: RecurringLike) -> bool | tuple[str, ...]:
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

    grain: GrainLike
    stats: tuple[Statistic, ...] = attrs.field(
        default="mean", converter=as_statistics, eq=_BY_STATE, hash=False
    )
    year_start: str = "01-01"
    partial: str = setting("auto", among=("auto", "keep", "drop"))
    recurring: bool | tuple[str, ...] = attrs.field(default=False, converter=_as_span)
    shares: Shares = ()

    def __attrs_post_init__(self) -> None:
        month_day(self.year_start)
        if not callable(self.grain):
            if str(self.grain)[:1].isdigit():
                fixed_step(self.grain)
            else:
                check_choice("grain", self.grain, (*GRAINS, AUTO, USUAL))
        if self.recurring and self.grain not in (AUTO, USUAL):
            self._template()

    @property
    def label(self) -> str:
        name = getattr(self.grain, "__name__", "") if callable(self.grain) else self.grain
        return str(name) if name and name != "<lambda>" else "custom"

    @property
    def dated(self) -> bool:
        return bool(self.recurring)

    def describes(self, x: TimesiftMatrix) -> bool:
        if not (self.shares or has_statistics(x, self.stats)):
            return False
        label = _label_in(x.grain, self.stats)
        if self.grain in (AUTO, USUAL):
            return label in GRAINS or x.bin_start is not None
        return label == self.label and self._gives_bins(x)

    def _gives_bins(self, x: TimesiftMatrix) -> bool:
        """Tells apart the grains that share a label, as far as the matrix shows its calendar."""
        if x.bin_start is None or x.bin_days is None:
            return True
        if self.recurring:
            return set(x.bins) <= set(recurring_labels(self._template()))
        if re.fullmatch(r"\d\d-\d\d", x.bins[0]):
            return False
        if self.partial == "drop" and x.bin_partial is not None and x.bin_partial.any():
            return False
        if callable(self.grain):
            return _follows(self.grain, x.bin_start, x.bin_days)
        if self.grain in MONTHS:
            edges = clock_edges(self.grain, x.bin_start[0], x.bin_start[-1], self.year_start)
            return bool(np.isin(x.bin_start.astype("M8[D]"), edges.astype("M8[D]")).all())
        return True

    def _template(self) -> Array:
        if isinstance(self.recurring, tuple):
            opens, closes = self.recurring
            return recurring_template(self.grain, opens, closes)
        return recurring_template(self.grain, self.year_start, None)

    def layout(self, record: Record, rows: Rows) -> Layout:
        if self.recurring:
            return recurring_layout(record, rows, self._template())
        if rows.at is not None and rows.at.min() < record.span.last:
            raise TimesiftError(
                f"Grain {self.label!r} reads the whole record, which runs past the time of target "
                f"{rows.names[int(rows.at.argmin())]!r}. Use recurring=True or lookbacks, which "
                "end by each target's time."
            )
        return calendar_layout(record, self.grain, self.year_start, self.partial)


def _follows(calendar: Calendar, starts: Array, days: Array) -> bool:
    """Whether the calendar opens a bin at each start, and is still in it halfway through."""
    middles = starts + (days * DAY / 2).astype("m8[us]")
    found = bin_starts(calendar, np.column_stack([starts, middles]).ravel())
    return bool((found == starts.repeat(2)).all())


@attrs.frozen
class Lookback:
    """The `span` that ends `lag` before each target's time; both are in microseconds.

    Attributes:
        months: If not 0, the span is so many months of the calendar, and `span` about as long.
            `lag_months` is the same for the lag.
    """

    span: int = setting(DAY, 1)
    lag: int = 0
    bins: int = setting(1, 1)
    stats: tuple[Statistic, ...] = attrs.field(
        default="mean", converter=as_statistics, eq=_BY_STATE, hash=False
    )

    months: int = 0
    lag_months: int = 0
    shares: Shares = ()

    dated = True

    def at_finest(self, record: Record) -> Lookback:
        """The same stretch, in the finest bins that suit the record."""
        whole_days = any(stat.finest == "day" for stat in self.stats)
        if self.months and np.nanmax(record.intervals) > 27:
            return attrs.evolve(self, bins=self.months)
        return attrs.evolve(self, months=0, bins=finest_bins(record, self.span, whole_days))

    @property
    def label(self) -> str:
        lag = f" lag {duration_text(self.lag, self.lag_months)}" if self.lag else ""
        bins = f" in {self.bins}" if self.bins > 1 else ""
        return f"last {duration_text(self.span, self.months)}{lag}{bins}"

    def describes(self, x: TimesiftMatrix) -> bool:
        return _label_in(x.grain, self.stats) == self.label and (
            bool(self.shares) or has_statistics(x, self.stats)
        )

    def layout(self, record: Record, rows: Rows) -> Layout:
        span, lag = Length(self.span, self.months), Length(self.lag, self.lag_months)
        return lookback_layout(record, rows, span, lag, self.bins)


@attrs.frozen
class Multigrain:
    """Several grains side by side, as one table."""

    parts: tuple[Grain, ...]

    @property
    def label(self) -> str:
        return "multigrain"

    @property
    def stats(self) -> tuple[Statistic, ...]:
        return self.parts[0].stats

    @property
    def part_names(self) -> list[str]:
        """What stands before the labels of each part's bins."""
        distinct = _distinct(self.parts)
        names = numbered(part.label for part in distinct)
        return [names[distinct.index(part)] for part in self.parts]

    def describes(self, x: TimesiftMatrix) -> bool:
        if _label_in(x.grain, self.stats) != self.label or not (
            self.parts[0].shares or has_statistics(x, self.stats)
        ):
            return False
        found = {label.rpartition(" ")[0] for label in x.bins}
        named = set(self.part_names)
        if AUTO in named:
            return named - {AUTO} <= found <= named | set(GRAINS)
        return found == named


Representation = Grain | Lookback | Multigrain
type SiftLike = GrainLike | Representation | Sequence[SiftLike]
"""What a run compares: a grain, a representation, or a list of either."""


def as_representations(given: SiftLike) -> list[Representation]:
    return [each if isinstance(each, Representation) else Grain(each) for each in as_list(given)]


def parts_of(representation: Representation) -> Sequence[Grain | Lookback]:
    return representation.parts if isinstance(representation, Multigrain) else (representation,)


def labelled(representations: Sequence[Representation]) -> dict[str, Representation]:
    """Distinct representations by name. Those that share one add their statistics, or a number."""
    distinct = _distinct(representations)
    counts = Counter(each.label for each in distinct)
    named: dict[str, Representation] = {}
    for each in distinct:
        stats = _joined_names(each.stats)
        name = each.label if counts[each.label] == 1 or stats == "mean" else f"{each.label} {stats}"
        named[f"{name} #{len(named) + 1}" if name in named else name] = each
    return named


def _label_in(name: str, stats: Sequence[Statistic]) -> str:
    """The label in a name that `labelled` gave."""
    suffix = f" {_joined_names(stats)}"
    if not name.endswith(suffix):
        name = re.sub(r" #\d+$", "", name)
    return name.removesuffix(suffix)


def _joined_names(stats: Sequence[Statistic]) -> str:
    return "+".join(statistic_names(stats))


def _distinct[Kind: Representation](representations: Sequence[Kind]) -> list[Kind]:
    """Compared, not hashed: a custom calendar may be unhashable."""
    return [each for at, each in enumerate(representations) if each not in representations[:at]]
