"""The reading rules as options of the command line."""

import inspect
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from timesift_core.data import TimesiftError
from timesift_study.cli.options import by_sensor, items

_RULES: dict[str, tuple[Any, str]] = {
    "gaps": (list[str], "refuse, fill or drop; or SENSOR=RULE, repeatable. [default: refuse]"),
    "min_coverage": (float, "The least share of a bin that needs readings. [default: 0.8]"),
    "duplicates": (str, "refuse or mean, for differing readings at one time."),
    "missing": (list[float], "A further code for a missing reading; repeatable."),
    "tz": (str, "The zone whose days and months the bins follow."),
    "written_in": (str, "The zone or offset of times that state none."),
    "date_order": (str, "dmy, mdy or ymd, for dates that could be either."),
    "encoding": (str, "The text encoding of the tables. [default: utf-8]"),
    "plots": (Path, "A table of serial and plot, and perhaps from and to."),
    "period": (str, "The study's first and last day: 2021-07-16,2021-09-28."),
    "exclude": (Path, "A table of plot, sensor, from and to, to leave out."),
    "derive": (list[str], "A conversion, such as vwc:soil=peat; repeatable."),
    "names": (list[str], "SENSOR=NAME, such as T1=soil; repeatable."),
    "out_of_soil": (str, "keep, to use a TMS that seems out of the soil. [default: refuse]"),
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
    """Give a command an option for each reading rule; those that are set arrive as `rules`.

    If it has a parameter `typed`, that gets every option as it was given.
    """
    parameters = inspect.signature(command).parameters

    def wrapper(**given: Any) -> None:
        typed = dict(given)
        values = {name: given.pop(name) for name in _RULES}
        rules = {name: value for name, value in values.items() if value not in (None, [])}
        for name, example in (("units", "t2m=K"), ("names", "T1=soil")):
            if name in rules:
                rules[name] = _pairs(rules[name], name, example)
        if "gaps" in rules:
            rules["gaps"] = {sensor: own[-1] for sensor, own in by_sensor(rules["gaps"]).items()}
        if "derive" in rules:
            rules["derive"] = items(rules["derive"])
        command(rules=rules, **given, **({"typed": typed} if "typed" in parameters else {}))

    own = [each for each in parameters.values() if each.name not in ("rules", "typed")]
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


def files_among(rules: dict[str, Any]) -> dict[str, Path | None]:
    return {name: rules.get(name) for name in ("plots", "exclude")}


def _pairs(given: list[str], option: str, example: str) -> dict[str, str]:
    pairs = [each.rpartition("=") for text in given for each in re.split(r",(?=[^,=]+=)", text)]
    if not all(sensor for sensor, _, _ in pairs):
        raise TimesiftError(f"--{option} takes pairs such as {example}, not {given[0]!r}.")
    return {sensor.strip(): unit.strip() for sensor, _, unit in pairs}


def as_options(message: str) -> str:
    """A message with its Python keywords, such as gaps='fill', spelt as options."""
    names = "|".join([*_RULES, "recurring", "species", "response"])
    keyword = rf"\b(?P<name>{names})=(?:'(?P<quoted>[^']*)'|(?P<bare>[\w.]+))"
    message = re.sub(r"\bunits=\{'([^']*)': '([^']*)'\}", r"--units '\1=\2'", message)
    return re.sub(keyword, _as_option, message)


def _as_option(keyword: re.Match[str]) -> str:
    value = shlex.quote(keyword["quoted"] or keyword["bare"])
    return f"--{keyword['name'].replace('_', '-')} {value}"
