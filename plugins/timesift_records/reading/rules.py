"""The reading rules: how a record is read, and what is done about its faults."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import setting
from timesift_core.data import as_numbers, check_choice
from timesift_records.files.dates import DATE_ORDERS
from timesift_records.files.logger_exports import PlotsLike, plot_names
from timesift_records.files.zones import ZoneLike

_Codes = float | str | Sequence[float | str]


class RuleOptions(TypedDict, total=False):
    """The fields of `Rules`, as the keywords of a function that reads a record."""

    tz: ZoneLike | None
    written_in: ZoneLike | None
    gaps: str
    min_coverage: float
    duplicates: str
    missing: _Codes
    date_order: str | None
    encoding: str
    plots: PlotsLike | None


def _as_codes(codes: _Codes) -> tuple[float, ...]:
    return tuple(as_numbers(pd.Series(np.ravel(codes), name="missing")).tolist())


@attrs.frozen(kw_only=True)
class Rules:
    """How a record is read, and what is done about its faults.

    Attributes:
        tz: The zone whose clock the bins follow. Naive times are then UTC, unless `written_in`
            names the zone or offset that they were written in.
        gaps: "refuse" stops at empty or thin bins. "fill" estimates missing stretches from the
            other units. "drop" removes the units or bins that cost least.
        min_coverage: The least share of a bin that must have readings.
        duplicates: "mean" averages differing readings at one time; "refuse" stops at them.
        missing: Codes for a missing reading, besides the usual ones such as -9999.
        date_order: "dmy", "mdy" or "ymd", for dates that could be read in more than one.
        encoding: The text encoding of tables.
        plots: Plot by serial, for logger exports: a mapping, or a table of `serial` and `plot`.
    """

    tz: ZoneLike | None = None
    written_in: ZoneLike | None = None
    gaps: str = setting("refuse", among=("refuse", "fill", "drop"))
    min_coverage: float = setting(0.8, 0, 1)
    duplicates: str = setting("refuse", among=("refuse", "mean"))
    missing: tuple[float, ...] = attrs.field(default=(), converter=_as_codes)
    date_order: str | None = setting(None, among=DATE_ORDERS)
    encoding: str = "utf-8"
    plots: dict[str, str] = attrs.field(default=None, converter=plot_names)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Rules":
        for name in given:
            check_choice("argument", name, attrs.fields_dict(cls))
        return cls(**given)
