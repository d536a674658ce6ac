"""`ts.plot`: one entry for every result."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from timesift_core.data import TimesiftError, check_choice
from timesift_core.procedures import Ladder, Selection
from timesift_core.registry import packs
from timesift_records.matrices.check import RecordCheck
from timesift_study.explain.permutation import PermutationTest
from timesift_study.report import record_plots, score_plots, table_plots
from timesift_study.run.result import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BY_TYPE: dict[type, Any] = {
    Ladder: score_plots.ladder,
    RecordCheck: record_plots.coverage,
    PermutationTest: score_plots.permutation,
    Run: score_plots.run,
    Selection: score_plots.selection,
}
# A table is known by its columns, so that it still plots after being filtered or read back.
_BY_COLUMNS = {
    ("part", "variable", "weight"): record_plots.occlusion,
    ("variable", "value", "prediction"): table_plots.curves,
    ("diff", "lower", "upper"): table_plots.contrasts,
    ("skill", "reported"): table_plots.inflation,
}


def plot(result: Any, ax: "Axes | None" = None, **properties: Any) -> "Axes":
    """Draw a result on `ax`, or on a new figure, and return the axes.

    `properties`, such as `title` or `ylabel`, are set on the axes afterwards.
    """
    draw = _BY_TYPE.get(type(result))
    if isinstance(result, pd.DataFrame):
        draw = next(
            (each for names, each in _BY_COLUMNS.items() if set(names) <= set(result)), None
        )
    offers = (pack.hook.timesift_plot(result=result, ax=ax) for pack in packs() if pack.hook)
    drawn: Axes | None = draw(result, ax) if draw else next(filter(None, offers), None)
    if drawn is None:
        raise TimesiftError(f"There is no plot for this {type(result).__name__}.")
    for name in properties:
        check_choice(
            "axes property", name, [each[4:] for each in dir(drawn) if each.startswith("set_")]
        )
    drawn.set(**properties)
    return drawn
