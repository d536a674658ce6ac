"""Every problem of a record at once, and a picture of what it covers."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data import Printed, as_ids, column, counted
from timesift_records.calendars.layout import Rows
from timesift_records.calendars.representations import Grain
from timesift_records.cleaning.problems import REMEDIES, Problem, describe_problems, problem_table
from timesift_records.cleaning.record import Rules
from timesift_records.files.tables import read_table
from timesift_records.matrices.gaps import gap_problems
from timesift_records.matrices.reduce import Plan, reduce_record
from timesift_records.reading.sources import read_record

_COLUMNS, _ROWS = 60, 25


@attrs.frozen(eq=False, repr=False)
class RecordCheck(Printed):
    """What `check_records` found.

    Attributes:
        coverage: [unit, bin] share of each bin that has readings, for the unit's worst sensor.
    """

    found: tuple[Problem, ...]
    coverage: pd.DataFrame
    gaps: str = "refuse"

    @property
    def _blocking(self) -> list[str]:
        return list(REMEDIES) if self.gaps == "refuse" else ["conflicting duplicates"]

    @property
    def problems(self) -> pd.DataFrame:
        """A row per problem; `blocking` marks those that stop a run under the given rules."""
        table = problem_table(self.found)
        return table.assign(blocking=table["problem"].isin(self._blocking))

    @property
    def ok(self) -> bool:
        return not any(each.problem in self._blocking for each in self.found)

    def describe(self) -> str:
        units, bins = self.coverage.shape
        lines = [
            f"<timesift check> {counted(units, 'unit')} from {self.coverage.columns[0]} to "
            f"{self.coverage.columns[-1]}: {counted(len(self.found), 'problem')}"
        ]
        if self.found:
            lines.append(describe_problems(self.found, remedies=not self.ok, most=50))
        holed = self.coverage[self.coverage.min(axis=1) < 0.999]
        if len(holed):
            lines.append("coverage over time (# whole, - part, . none)")
            worst = holed.loc[holed.mean(axis=1).nsmallest(_ROWS).index].sort_index()
            for unit, shares in zip(worst.index, worst.to_numpy()):
                means = (part.mean() for part in np.array_split(shares, min(bins, _COLUMNS)))
                picture = "".join("#" if mean > 0.999 else "-" if mean else "." for mean in means)
                lines.append(f"  {picture}  {unit}")
            lines.append(f"  {len(holed)} of {units} units have holes")
        return "\n".join(lines)


def check_records(
    data: Any,
    id: str | None = None,
    time: str | None = None,
    value: Any = None,
    targets: Any = None,
    grain: Any = None,
    **rules: Any,
) -> RecordCheck:
    """List what is wrong with a record, refusing nothing that can be read.

    Args:
        targets: A table with the id column, to find plots and loggers that lack each other.
        grain: The bins whose coverage is judged; by default days, or coarser for slow loggers.
    """
    reading, wanted = Rules.of(rules), None
    if targets is not None:
        wanted = set(as_ids(column(read_table(targets, reading.encoding), id or "id")))
    record = read_record(data, id, time, value, reading, wanted)
    interval = np.nanmedian(record.intervals)
    asked = Grain(grain or ("day" if interval < 1.1 else "week" if interval < 7.5 else "month"))
    rows = Rows(record.units, np.arange(len(record.units)))
    (binned,) = reduce_record(record, rows, [Plan(asked.label, asked.layout(record, rows), ())])
    gaps = gap_problems([binned], record.sensors, record.units, reading.min_coverage)
    coverage = pd.DataFrame(
        binned.coverage.min(axis=0), list(record.units), list(binned.matrix.bins)
    )
    return RecordCheck((*record.problems, *gaps), coverage, reading.gaps)
