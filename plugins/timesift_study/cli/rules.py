"""The reading rules as options of the command line."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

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

    def wrapper(**given: object) -> None:
        values = {name: given.pop(name) for name in _RULES}
        rules = {name: value for name, value in values.items() if value not in (None, [])}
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
    wrapper.__name__ = command.__name__
    wrapper.__doc__ = command.__doc__
    vars(wrapper)["__signature__"] = inspect.Signature([*own, *added])
    return wrapper


def as_options(message: str) -> str:
    """A message with its Python keywords, such as gaps='fill', spelt as options."""
    names = "|".join([*_RULES, "recurring"])
    keyword = rf"\b(?P<name>{names})=(?:'(?P<quoted>[^']*)'|(?P<bare>[\w.]+))"
    return re.sub(keyword, _as_option, message)


def _as_option(keyword: re.Match[str]) -> str:
    return f"--{keyword['name'].replace('_', '-')} {keyword['quoted'] or keyword['bare']}"
