"""Every problem of a record at once, and a picture of what it covers."""

from typing import Unpack

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Printed, as_ids, column, counted
from timesift_records.calendars.grains import GrainLike
from timesift_records.calendars.layout import Rows
from timesift_records.calendars.representations import Grain
from timesift_records.cleaning.assembling import read_record
from timesift_records.cleaning.problems import (
    ALWAYS_BLOCKING,
    REMEDIES,
    Problem,
    describe_problems,
    problem_table,
)
from timesift_records.files.exclusions import Exclusion, exclusion_table
from timesift_records.files.tables import RecordLike, TableLike, read_table
from timesift_records.matrices.coverage import gap_problems
from timesift_records.matrices.reduce import Plan, reduce_record
from timesift_records.matrices.suggestions import Traces, suggest
from timesift_records.reading.columns import SensorsLike
from timesift_records.reading.rules import RuleOptions, Rules
from timesift_records.reading.shapes import Asked
from timesift_records.reading.source import Source
from timesift_records.reading.time_columns import TimeLike

_COLUMNS = 60
_ROWS = 25
_WHOLE = 0.999


@attrs.frozen(eq=False, repr=False)
class RecordCheck(Printed):
    """What `check_records` found.

    Attributes:
        coverage: [unit, bin] share of each bin that has readings, for the unit's worst sensor.
        source: How the readings were read.
        readings: The readings themselves with what was flagged, for `ts.plot`.
        suggested: The exclusions that were given, and those that are proposed.
    """

    found: tuple[Problem, ...]
    coverage: pd.DataFrame
    source: Source
    readings: Traces
    suggested: tuple[Exclusion, ...]
    blocks: tuple[bool, ...]

    @property
    def problems(self) -> pd.DataFrame:
        """A row per problem; `blocking` marks those that stop a run under the given rules."""
        return problem_table(self.found).assign(blocking=np.array(self.blocks, bool))

    @property
    def ok(self) -> bool:
        return not any(self.blocks)

    @property
    def has_gaps(self) -> bool:
        """Whether some logger lacks readings inside the proposed period."""
        first, last = self.period or ("", "~")
        days = self.coverage.columns.str[: len("2021-07-16")]
        inside = self.coverage.loc[:, (days >= first) & (days <= last)]
        return bool((inside < _WHOLE).any(axis=None)) or "no logger" in set(
            self.problems["problem"]
        )

    @property
    def period(self) -> tuple[str, str] | None:
        """The days on which the loggers were in the field together; None if that is all of them."""
        dates = self.readings.period
        return (dates.first, dates.last) if dates else None

    @property
    def exclusions(self) -> pd.DataFrame:
        """The `suggested` ones, as a table for `exclude`."""
        return exclusion_table(self.suggested)

    def describe(self) -> str:
        units = len(self.coverage)
        lines = [
            f"<timesift check> {counted(units, 'unit')} from {self.coverage.columns[0]} to "
            f"{self.coverage.columns[-1]}: {counted(len(self.found), 'problem')}",
            str(self.source),
        ]
        if self.found:
            lines.append(describe_problems(self.found, remedies=not self.ok, most=50))
        lines += self._picture()
        if self.period:
            lines.append(
                f"The loggers were in the field together for period={','.join(self.period)!r}"
            )
        return "\n".join(lines)

    def _picture(self) -> list[str]:
        units, bins = self.coverage.shape
        holed = self.coverage[self.coverage.min(axis=1) < _WHOLE]
        if holed.empty:
            return []
        lines = ["coverage over time (# whole, - part, . none)"]
        worst = holed.loc[holed.mean(axis=1).nsmallest(_ROWS).index].sort_index()
        for unit, shares in zip(worst.index, worst.to_numpy()):
            marks = (_mark(part.mean()) for part in np.array_split(shares, min(bins, _COLUMNS)))
            lines.append(f"  {''.join(marks)}  {unit}")
        return [*lines, f"  {len(holed)} of {units} units have holes"]


def _mark(share: float) -> str:
    if share > _WHOLE:
        return "#"
    return "-" if share else "."


def check_records(
    data: RecordLike,
    id: str | None = None,
    time: TimeLike | None = None,
    value: SensorsLike | None = None,
    targets: TableLike | None = None,
    grain: GrainLike | None = None,
    **rules: Unpack[RuleOptions],
) -> RecordCheck:
    """List what is wrong with a record, refusing nothing that can be read.

    Args:
        data: The readings, with `id`, `time` and `value` as in `grain_matrix`.
        targets: A table with the id column, to find plots and loggers that lack each other.
        grain: The bins whose coverage is judged; by default days, or coarser for slow loggers.
        rules: How the record is read, as described on `Rules`.

    Returns:
        The problems, whether any would stop a run, each unit's coverage over time, and the period
        and the exclusions that are proposed.

    Examples:
        >>> days = pd.date_range("2021-01-04", periods=5)
        >>> found = ts.check_records({"time": days, "a": range(5), "b": [1, None, 3, 4, 5]})
        >>> found.problems[["problem", "unit", "start"]].to_numpy().tolist()
        [['gap', 'b', '2021-01-05T00:00:00Z']]
    """
    reading = Rules.of(rules, id)
    wanted = None
    if targets is not None:
        table = read_table(targets, reading.encoding)
        ids = as_ids(column(table, id or "id"))
        wanted = set(ids)
        reading = reading.with_values_of(table, ids)
    record = read_record(data, Asked(id, time, value, wanted), reading, to_show=True)
    asked = Grain(grain or _grain_for(float(np.nanmedian(record.intervals))))
    rows = Rows.per_unit(record.units)
    plan = Plan(asked.label, asked.layout(record, rows), [()] * len(record.sensors))
    (binned,) = reduce_record(record, rows, [plan])
    if plan.layout.stubs is not None:
        binned = binned.take_bins(np.flatnonzero(~plan.layout.stubs))
    gaps = gap_problems([binned], record, rows)
    coverage = pd.DataFrame(
        binned.coverage.min(axis=0), list(record.units), list(binned.matrix.bins)
    )
    hints = suggest(record)
    found = record.with_files([*record.problems, *gaps, *hints.problems])
    rule_of = dict(zip(record.sensors, record.gap_rules))
    blocks = (
        each.problem in ALWAYS_BLOCKING
        or (each.problem in REMEDIES and rule_of.get(each.channel, reading.gaps) == "refuse")
        for each in found
    )
    suggested = (*reading.exclude, *hints.exclusions)
    return RecordCheck(
        tuple(found), coverage, record.source, hints.traces, suggested, tuple(blocks)
    )


def _grain_for(interval: float) -> str:
    """The finest grain in which a logger with this interval, in days, always has a reading."""
    if interval < 1.1:
        return "day"
    return "week" if interval < 7.5 else "month"
