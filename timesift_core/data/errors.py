"""The error types, and the phrases that their messages share."""

import difflib
import inspect
import numbers
import warnings
from collections.abc import Iterable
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
    frame = inspect.currentframe()
    depth = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("timesift_"):
        frame = frame.f_back
        depth += 1
    warnings.warn(message, TimesiftWarning, stacklevel=depth)


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few names, and a count of the rest."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 unit" or "1,200 units"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def suggest(name: object, options: Iterable[object]) -> str:
    """The nearest option to a misspelt name, then the options there are."""
    known = {str(option).casefold(): str(option) for option in options}
    close = difflib.get_close_matches(str(name).casefold(), known, n=1)
    guess = f"Did you mean {known[close[0]]!r}? " if close else ""
    return f"{guess}Choose from {listed(known.values(), 30)}." if known else "There are none."


def check_choice(what: str, value: object, options: Iterable[object]) -> None:
    """Refuse anything but one of the options, and suggest the nearest."""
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
    wanted = "a whole number" if whole else "a number"
    if low is not None:
        wanted += f" from {low:g}"
    if high is not None:
        wanted += f" up to {high:g}"
    raise TimesiftError(f"{what} must be {wanted}, not {value!r}.")
