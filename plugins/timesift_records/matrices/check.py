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
from timesift_records.files.tables import RecordLike, TableLike, read_table
from timesift_records.matrices.coverage import gap_problems
from timesift_records.matrices.reduce import Plan, reduce_record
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
    """

    found: tuple[Problem, ...]
    coverage: pd.DataFrame
    source: Source
    gaps: str = "refuse"

    @property
    def _blocking(self) -> list[str]:
        return list(REMEDIES) if self.gaps == "refuse" else list(ALWAYS_BLOCKING)

    @property
    def problems(self) -> pd.DataFrame:
        """A row per problem; `blocking` marks those that stop a run under the given rules."""
        table = problem_table(self.found)
        return table.assign(blocking=table["problem"].isin(self._blocking))

    @property
    def ok(self) -> bool:
        return not any(each.problem in self._blocking for each in self.found)

    def describe(self) -> str:
        units = len(self.coverage)
        lines = [
            f"<timesift check> {counted(units, 'unit')} from {self.coverage.columns[0]} to "
            f"{self.coverage.columns[-1]}: {counted(len(self.found), 'problem')}",
            str(self.source),
        ]
        if self.found:
            lines.append(describe_problems(self.found, remedies=not self.ok, most=50))
        return "\n".join([*lines, *self._picture()])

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
        The problems, whether any would stop a run, and each unit's coverage over time.

    Examples:
        >>> days = pd.date_range("2021-01-04", periods=5)
        >>> found = ts.check_records({"time": days, "a": range(5), "b": [1, None, 3, 4, 5]})
        >>> found.problems[["problem", "unit", "start"]].to_numpy().tolist()
        [['gap', 'b', '2021-01-05T00:00:00Z']]
    """
    reading = Rules.of(rules, id)
    wanted = None
    if targets is not None:
        wanted = set(as_ids(column(read_table(targets, reading.encoding), id or "id")))
    record = read_record(data, Asked(id, time, value, wanted), reading)
    asked = Grain(grain or _grain_for(float(np.nanmedian(record.intervals))))
    rows = Rows.per_unit(record.units)
    (binned,) = reduce_record(record, rows, [Plan(asked.label, asked.layout(record, rows), ())])
    gaps = gap_problems([binned], record, rows)
    coverage = pd.DataFrame(
        binned.coverage.min(axis=0), list(record.units), list(binned.matrix.bins)
    )
    return RecordCheck(
        tuple(record.with_files([*record.problems, *gaps])), coverage, record.source, reading.gaps
    )


def _grain_for(interval: float) -> str:
    """The finest grain in which a logger with this interval, in days, always has a reading."""
    if interval < 1.1:
        return "day"
    return "week" if interval < 7.5 else "month"
