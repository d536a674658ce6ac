"""Options that several commands share."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Targets = Annotated[Path, Argument(help="A table with a row per target.")]
Series = Annotated[Path, Argument(help="A table of readings, or a folder of logger exports.")]
Id = Annotated[str | None, Option(help="The column that links targets to readings.")]
Time = Annotated[str | None, Option(help="The readings' time column.")]
Value = Annotated[list[str] | None, Option(help="Sensor columns. [default: all numeric ones]")]
Jobs = Annotated[int | None, Option("--jobs", "--n-jobs", help="Cores to use. [default: all]")]


def items(given: str | list[str] | None) -> list[str]:
    """The entries of an option that is repeated, separated by commas, or both."""
    texts = [given] if isinstance(given, str) else given or []
    # A comma before `key=`, or inside brackets, belongs to a plugin's settings.
    return [
        part.strip()
        for text in texts
        for part in re.split(r",(?!\s*\w+\s*=|[^(\[]*[)\]])", text)
        if part.strip()
    ]


_RULES: dict[str, tuple[Any, str]] = {
    "gaps": (str, "refuse, fill or drop. [default: refuse]"),
    "min_coverage": (float, "The least share of a bin that needs readings. [default: 0.8]"),
    "duplicates": (str, "refuse or mean, for differing readings at one time."),
    "missing": (list[float], "A further code for a missing reading; repeatable."),
    "tz": (str, "The zone whose days and months the bins follow."),
    "written_in": (str, "The zone or offset of times that state none."),
    "date_order": (str, "dmy, mdy or ymd, for dates that could be either."),
    "encoding": (str, "The text encoding of the tables. [default: utf-8]"),
    "plots": (Path, "A table of serial and plot, for logger exports."),
}


def with_rules(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each reading rule; those that are set arrive as `rules`."""

    def wrapper(**given: Any) -> None:
        rules = {name: value for name in _RULES if (value := given.pop(name)) not in (None, [])}
        command(rules=rules, **given)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "rules"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, Option(help=text)],
        )
        for name, (kind, text) in _RULES.items()
    ]
    wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
    vars(wrapper)["__signature__"] = inspect.Signature([*own, *added])
    return wrapper


def as_options(message: str) -> str:
    """A message with its Python keywords, such as gaps='fill', spelt as options."""
    names = "|".join([*_RULES, "recurring"])
    pattern = rf"\b({names})=(?:'([^']*)'|([\w.]+))"
    return re.sub(pattern, lambda m: f"--{m[1].replace('_', '-')} {m[2] or m[3]}", message)
