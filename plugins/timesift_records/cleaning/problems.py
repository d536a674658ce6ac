"""What can be wrong with a record, and the options that settle each kind."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import attrs
import pandas as pd

from timesift_core.data import TimesiftError, counted

_FILL_OR_DROP = (
    "gaps='fill' estimates them from the other units; gaps='drop' removes the units or bins that "
    "cost least"
)
REMEDIES = {
    "gap": f"{_FILL_OR_DROP}; plots logged in different years need recurring=True",
    "thin bin": f"{_FILL_OR_DROP}; a lower min_coverage accepts them",
    "conflicting duplicates": "delete the wrong rows, or average them with duplicates='mean'; "
    "local times across a clock change need written_in",
    "stray dates": "correct the dates, or leave those readings out with gaps='fill' or 'drop'",
    "no logger": "correct the ids, or leave those plots out with gaps='fill' or 'drop'",
}
"""The kinds that stop a run. The others are repaired, or only reported."""


@attrs.frozen
class Problem:
    """One finding. `start` and `end` name the first and last time or bin that it touches."""

    problem: str
    unit: str
    detail: str
    channel: str = ""
    start: str = ""
    end: str = ""
    n: int = 1

    def __str__(self) -> str:
        subject = ", ".join(filter(None, [self.unit and f"unit {self.unit!r}", self.channel]))
        text = f"{subject}: {self.detail}" if subject else self.detail
        if not self.start:
            return text
        if self.start == self.end:
            return f"{text} at {self.start}"
        return f"{text} from {self.start} to {self.end}"


def problem_table(problems: Iterable[Problem]) -> pd.DataFrame:
    columns = ["problem", "unit", "channel", "start", "end", "n", "detail"]
    return pd.DataFrame([attrs.asdict(problem) for problem in problems], columns=columns)


def describe_problems(problems: Iterable[Problem], remedies: bool = False, most: int = 8) -> str:
    """The first few problems of each kind, with the options that settle them if asked."""
    kinds = defaultdict(list)
    for problem in problems:
        kinds[problem.problem].append(problem)
    lines = []
    for kind in sorted(kinds, key=lambda each: each not in REMEDIES):
        found = kinds[kind]
        lines += [f"{kind} ({len(found)})", *(f"  {each}" for each in found[:most])]
        if len(found) > most:
            lines.append(f"  and {len(found) - most} more")
        if remedies and kind in REMEDIES:
            lines.append(f"  To go on: {REMEDIES[kind]}.")
    return "\n".join(lines)


class RecordError(TimesiftError):
    """A record that cannot be used as it is. `problems` is the table of everything found."""

    problems: pd.DataFrame


def refuse_if_blocked(problems: Sequence[Problem], lead: str = "") -> None:
    if blocking := sum(problem.problem in REMEDIES for problem in problems):
        lead = lead or f"The record has {counted(blocking, 'problem')} to settle before any fit."
        error = RecordError(f"{lead}\n{describe_problems(problems, remedies=True)}")
        error.problems = problem_table(problems)
        raise error
