"""The records pack: from files to readings, clean readings and matrices.

Its functions are public names of `timesift_core`, which imports each on first use.
"""

from collections.abc import Callable, Iterable
from typing import Any

import timesift_core as ts

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_stored() -> Iterable[ts.Stored]:
    from timesift_records.stored import CLASSES

    return CLASSES


@ts.hookimpl
def timesift_checks(kind: str, plugin: object) -> Iterable[Callable[[Any], None]]:
    from timesift_records.statistic_checks import check_bins_independent, check_one_value_per_bin

    return [check_one_value_per_bin, check_bins_independent] if kind == "statistic" else []
