"""What can be wrong with a record, and the options that settle each kind."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import attrs
import pandas as pd

from timesift_core.data import TimesiftError, counted, listed

_FILL_OR_DROP = (
    "gaps='fill' estimates them from the other units; gaps='drop' removes the units or bins that "
    "cost least"
)
OUT_OF_SOIL = "out of the soil"
REMEDIES = {
    OUT_OF_SOIL: "keep to the time in the field with `period`, which a check of the record "
    "proposes. Under gaps='fill' or 'drop' such days count as missing. Only if the loggers were "
    "meant to stand in the air, give out_of_soil='keep'",
    "no sensor": "name the sensors that all loggers have as `value`, or `x` in a run; or leave "
    "these loggers out with gaps='drop'",
    "event record": "if each row is an event, such as a tip of a rain gauge, name the sensor in "
    "`events`; its silences then count as 0, and are not scaled up as missed readings",
    "absurd value": "if it is a code for a missing reading, give it as `missing`; if it is real, "
    "give extremes='keep'",
    "conflicting duplicates": "local times across a clock change need written_in, and a table of "
    "several sensors needs sensors_in; else delete the wrong rows. Only if they measure the same "
    "thing, average them with duplicates='mean'",
    "gap": f"plots logged in different years need a run with recurring=True; else {_FILL_OR_DROP}",
    "thin bin": f"{_FILL_OR_DROP}; a lower min_coverage accepts them",
    "stray dates": "correct the dates, or leave those readings out with gaps='fill' or 'drop'",
    "no logger": "correct the ids, or leave those plots out with gaps='fill' or 'drop'",
}
"""The kinds that stop a run, the likeliest causes of others first. The rest are only reported."""
ALWAYS_BLOCKING = ("event record", "absurd value", "conflicting duplicates")
"""No rule for gaps settles these."""
_MOST_SHOWN_APART = 8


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
    file: str = ""

    def __str__(self) -> str:
        file = f" ({self.file})" if self.file else ""
        subject = ", ".join(filter(None, [self.unit and f"unit {self.unit!r}{file}", self.channel]))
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
    for kind in [
        *(each for each in REMEDIES if each in kinds),
        *(each for each in kinds if each not in REMEDIES),
    ]:
        found = kinds[kind]
        lines += [f"{kind} ({len(found)})", *(f"  {each}" for each in _by_cause(found, most))]
        if remedies and kind in REMEDIES:
            lines.append(f"  To go on: {REMEDIES[kind]}.")
    return "\n".join(lines)


def _by_cause(problems: Sequence[Problem], most: int) -> list[str]:
    """Many that share a sensor and a time likely have one cause, and so get one line."""
    if len(problems) <= _MOST_SHOWN_APART:
        return list(map(str, problems))
    alike = defaultdict(list)
    for each in problems:
        alike[each.channel, each.start, each.end].append(each)
    lines = []
    for first, *others in list(alike.values())[:most]:
        units = dict.fromkeys(each.unit for each in others if each.unit != first.unit)
        same = f"; likewise {counted(len(units), 'more unit')}: {listed(units, 3)}" if units else ""
        lines.append(f"{first}{same}")
    rest = sum(map(len, list(alike.values())[most:]))
    return [*lines, f"and {rest} more"] if rest else lines


class RecordError(TimesiftError):
    """A record that cannot be used as it is. `problems` is the table of everything found."""

    problems: pd.DataFrame


def refuse_if_blocked(problems: Sequence[Problem], lead: str = "") -> None:
    if blocking := sum(problem.problem in REMEDIES for problem in problems):
        lead = lead or f"The record has {counted(blocking, 'problem')} to settle before any fit."
        error = RecordError(f"{lead}\n{describe_problems(problems, remedies=True)}")
        error.problems = problem_table(problems)
        raise error
