"""The error types, and the phrases that their messages share."""

import difflib
import numbers
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class TimesiftError(ValueError):
    """Something the user can put right. The message names the cause and the way out."""


class PluginError(TimesiftError):
    """A plugin is missing, broken or in breach of its contract."""


class FitError(TimesiftError):
    """A learner raised, or gave predictions that cannot be used."""


class TimesiftWarning(UserWarning):
    """The work went on, but the user should know how."""


def warn(message: str) -> None:
    """Issue a `TimesiftWarning` that points at the user's own line."""
    import inspect

    package = str(Path(__file__).parents[1])
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TimesiftWarning, stacklevel=level)


def listed(names: Iterable[Any], most: int = 6) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggest(name: Any, options: Iterable[Any]) -> str:
    """The nearest option to a misspelt name, then the options there are."""
    known = {str(option).casefold(): str(option) for option in options}
    close = difflib.get_close_matches(str(name).casefold(), known, n=1)
    guess = f"Did you mean {known[close[0]]!r}? " if close else ""
    return f"{guess}Choose from {listed(known.values(), 30)}." if known else "There are none."


def check_choice(what: str, value: Any, options: Iterable[Any]) -> None:
    options = list(options)
    if value not in options:
        raise TimesiftError(f"Unknown {what} {value!r}. {suggest(value, options)}")


def check_number(
    what: str, value: Any, low: float | None = None, high: float | None = None, whole: bool = False
) -> None:
    """Refuse anything but a number within the closed range."""
    numeric = isinstance(value, numbers.Integral if whole else numbers.Real)
    if numeric and (low is None or value >= low) and (high is None or value <= high):
        return
    limits = ("" if low is None else f" from {low:g}") + (
        "" if high is None else f" up to {high:g}"
    )
    raise TimesiftError(f"{what} must be a {'whole ' * whole}number{limits}, not {value!r}.")
