"""The plot that a file stands for, by its name or its folder's."""

import calendar
import re
from collections.abc import Callable
from pathlib import PurePosixPath

import pandas as pd

Naming = Callable[[pd.DataFrame], str]

_MONTHS = "|".join(filter(None, [*calendar.month_name, *calendar.month_abbr]))
_A_PERIOD = (
    rf"(?i)(?<![a-z])({_MONTHS}|part.?\d+)(?![a-z])"
    r"|(?<!\d)(?<!plot)(?<!plot.)(?<!site)(?<!site.)(19|20)\d\d([-_.]?\d\d){0,2}(?!\d)"
)


def by_stem(batch: pd.DataFrame) -> str:
    return str(batch.attrs["stem"])


def by_folder(batch: pd.DataFrame) -> str:
    return PurePosixPath(batch.attrs["path"]).parent.name


def without_period(batch: pd.DataFrame) -> str:
    return re.sub(_A_PERIOD, "", by_stem(batch)).strip("_-. ")


def by_place(batch: pd.DataFrame) -> str:
    """Such as "A" for A_2020.csv, and for A/2020.csv."""
    return without_period(batch) or by_folder(batch)


NAMINGS: tuple[Naming, ...] = (by_stem, by_place, by_folder)
