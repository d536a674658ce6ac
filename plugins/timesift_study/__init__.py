"""The study pack: tables in, and a finished study out, from Python or the command line.

Its functions are public names of `timesift_core`, which imports each on first use.
"""

from collections.abc import Iterable

import timesift_core as ts

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_stored() -> Iterable[ts.Stored]:
    from timesift_study.run.stored import CLASSES

    return CLASSES
