"""The plot that a file stands for, by its name or its folder's."""

import calendar
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

import pandas as pd

from timesift_core.data import TimesiftError, listed

Naming = Callable[[pd.DataFrame], str]

_MONTHS = "|".join(filter(None, [*calendar.month_name, *calendar.month_abbr]))
_A_PERIOD = (
    rf"(?i)(?<![a-z])({_MONTHS}|part.?\d+)(?![a-z])"
    r"|(?<!\d)(?<!plot)(?<!plot.)(?<!site)(?<!site.)(19|20)\d\d([-_.]?\d\d){0,2}(?!\d|m(?![a-z]))"
)


def by_stem(batch: pd.DataFrame) -> str:
    return str(batch.attrs["stem"])


def by_folder(batch: pd.DataFrame) -> str:
    return PurePosixPath(batch.attrs["path"]).parent.name


def _without_period(name: str) -> str:
    return re.sub(_A_PERIOD, "", name).strip("_-. ")


def by_place(batch: pd.DataFrame) -> str:
    """Such as "A" for A_2020.csv, and for A/2020.csv."""
    return _without_period(by_stem(batch)) or by_folder(batch)


def naming_of_places(files: Sequence[pd.DataFrame]) -> Naming:
    """What tells these files' plots apart, where no targets do."""
    folders = defaultdict(set)
    for each in files:
        folders[_without_period(by_stem(each))].add(_without_period(by_folder(each)))
    if len(folders) == 1:
        return by_folder if len(set.union(*folders.values())) > 1 else by_place
    dated = folders.pop("", set())
    if any(dated & own for own in folders.values()):
        doubt = "Some files are named like dates, and those beside them are not"
    elif repeated := [name for name, own in folders.items() if len(own) > 1]:
        doubt = f"Files called {listed(repeated, 3)} lie in several folders"
    else:
        return by_place
    raise TimesiftError(
        f"{doubt}, so they could be plots or parts of one. Give the targets, whose ids tell; or "
        "put the files in one folder and start each name with its plot, as in A_2021.csv."
    )


NAMINGS: tuple[Naming, ...] = (by_stem, by_place, by_folder)
