"""`ts.plot`: one entry for every result."""

from collections.abc import Callable
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes

from timesift_core.data import TimesiftError, check_choice
from timesift_core.procedures import Ladder, Selection
from timesift_core.registry import packs
from timesift_records.api import RecordCheck, Traces
from timesift_study.explain.permutation import PermutationTest
from timesift_study.report import readings_plot, record_plots, score_plots, table_plots
from timesift_study.run.result import Run

type _Drawing = Callable[[Any, Axes | None], Axes]

_BY_TYPE: dict[type, _Drawing] = {
    Ladder: score_plots.ladder,
    RecordCheck: record_plots.coverage,
    Traces: readings_plot.readings,
    PermutationTest: score_plots.permutation,
    Run: score_plots.run,
    Selection: score_plots.selection,
}
# A table is known by its columns, so that it still plots after being filtered or read back.
_BY_COLUMNS: dict[tuple[str, ...], _Drawing] = {
    ("predictor", "time", "variable", "weight", "direction"): record_plots.importance,
    ("part", "variable", "weight"): record_plots.occlusion,
    ("variable", "value", "prediction"): table_plots.curves,
    ("gain", "gain_lower", "gain_upper"): table_plots.gains,
    ("diff", "lower", "upper"): table_plots.contrasts,
    ("skill", "reported"): table_plots.inflation,
}


def plot(result: object, ax: Axes | None = None, **properties: object) -> Axes:
    """Draw a result.

    Args:
        result: A run, ladder, selection, record check, its `readings` or a permutation test; a
            table of contrasts, gains, importance, occlusion, curves or TSS inflation; or anything
            that a pack can draw.
        ax: The axes to draw on; those of a new figure by default.
        properties: Set on the axes afterwards, such as `title` or `ylabel`.

    Returns:
        The axes.

    Examples:
        >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
        >>> ladder = ts.grain_ladder(x, np.arange(40) >= 20, "tree", ts.cv(v=2))
        >>> ts.plot(ladder, title="Ferns").get_ylabel()
        'roc_auc'
    """
    draw = _own_drawing(result) or _drawn_by_a_pack
    drawn = draw(result, ax)
    settable = [name.removeprefix("set_") for name in dir(drawn) if name.startswith("set_")]
    for name in properties:
        check_choice("axes property", name, settable)
    drawn.set(**properties)
    return drawn


def _own_drawing(result: object) -> _Drawing | None:
    if not isinstance(result, pd.DataFrame):
        return _BY_TYPE.get(type(result))
    for columns, draw in _BY_COLUMNS.items():
        if set(columns) <= set(result):
            return draw
    return None


def _drawn_by_a_pack(result: object, ax: Axes | None) -> Axes:
    for pack in packs():
        drawn: Axes | None = pack.hook and pack.hook.timesift_plot(result=result, ax=ax)
        if drawn:
            return drawn
    raise TimesiftError(f"There is no plot for this {type(result).__name__}.")
