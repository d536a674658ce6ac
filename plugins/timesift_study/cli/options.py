"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Targets = Annotated[Path, Argument(help="A table with a row per target.")]
Series = Annotated[Path, Argument(help="A table of readings, or a folder of logger exports.")]
Id = Annotated[str | None, Option(help="The column that links targets to readings.")]
Time = Annotated[str | None, Option(help="The readings' time column, or several: year,yday.")]
Value = Annotated[list[str] | None, Option(help="Sensor columns. [default: all numeric ones]")]
Jobs = Annotated[int | None, Option("--jobs", "--n-jobs", help="Cores to use. [default: all]")]

# A comma before `key=`, or inside brackets, belongs to a plugin's settings.
_SEPARATOR = re.compile(r",(?!\s*\w+\s*=|[^(\[]*[)\]])")


def items(given: str | list[str] | None) -> list[str]:
    """The entries of an option that is repeated, separated by commas, or both."""
    texts = [given] if isinstance(given, str) else given or []
    entries = (part.strip() for text in texts for part in _SEPARATOR.split(text))
    return [entry for entry in entries if entry]


def by_sensor(given: list[str]) -> dict[str, list[str]]:
    """The entries of each `SENSOR=A,B`; those for no sensor are under "*"."""
    found: dict[str, list[str]] = {}
    for text in given:
        sensor = "*"
        for entry in items(text):
            # After a colon, `key=` is a plugin's setting.
            head, colon, settings = entry.partition(":")
            *earlier, last = head.split(",")
            for part in [*earlier, last + colon + settings]:
                if named := re.fullmatch(r"([^:=]+)=(.*)", part):
                    sensor, part = named[1].strip(), named[2]
                found.setdefault(sensor, []).append(part.strip())
    return found


def time_columns(given: str | None) -> str | list[str] | None:
    """A heading such as "Date Time, GMT+01:00" has a space after its comma, and stays whole."""
    names = re.split(r",(?! )", given) if given else []
    return names if len(names) > 1 else given
