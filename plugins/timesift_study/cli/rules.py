"""The reading rules as options of the command line."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from timesift_core.data import TimesiftError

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
    "epoch": (str, "s or ms, for times that count from 1970."),
    "stamps": (str, "end, if a time closes its value's interval; or start."),
    "sheet": (str, "The workbook's sheet that holds the readings."),
    "header_row": (int, "The row of the readings' header, from 1."),
    "sensors_in": (str, "A column that names each row's sensor."),
    "units": (list[str], "SENSOR=UNIT, such as t2m=K; repeatable."),
    "events": (list[str], "A sensor that logs events, such as a tipping bucket; repeatable."),
    "extremes": (str, "keep, if values far from all others are real. [default: refuse]"),
}


def with_rules(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each reading rule; those that are set arrive as `rules`."""

    def wrapper(**given: object) -> None:
        values = {name: given.pop(name) for name in _RULES}
        rules = {name: value for name, value in values.items() if value not in (None, [])}
        if "units" in rules:
            rules["units"] = _units(rules["units"])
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


def _units(given: Any) -> dict[str, str]:
    pairs = [each.rpartition("=") for text in given for each in re.split(r",(?=[^,=]+=)", text)]
    if not all(sensor for sensor, _, _ in pairs):
        raise TimesiftError(f"--units takes SENSOR=UNIT, such as t2m=K, not {given[0]!r}.")
    return {sensor.strip(): unit.strip() for sensor, _, unit in pairs}


def as_options(message: str) -> str:
    """A message with its Python keywords, such as gaps='fill', spelt as options."""
    names = "|".join([*_RULES, "recurring"])
    keyword = rf"\b(?P<name>{names})=(?:'(?P<quoted>[^']*)'|(?P<bare>[\w.]+))"
    message = re.sub(r"\bunits=\{'([^']*)': '([^']*)'\}", r"--units '\1=\2'", message)
    return re.sub(keyword, _as_option, message)


def _as_option(keyword: re.Match[str]) -> str:
    return f"--{keyword['name'].replace('_', '-')} {keyword['quoted'] or keyword['bare']}"
