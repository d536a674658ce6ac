"""`ts.plot`: one entry for every result."""

from typing import TYPE_CHECKING, Any

from timesift_core.binning.check import RecordCheck
from timesift_core.data.errors import TimesiftError
from timesift_core.procedures.ladder import Ladder
from timesift_core.procedures.run import Run
from timesift_core.procedures.selection import Selection
from timesift_core.report import record_plots, score_plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BY_TYPE: dict[type, Any] = {
    Ladder: score_plots.ladder,
    RecordCheck: record_plots.coverage,
    Run: score_plots.run,
    Selection: score_plots.selection,
}


def plot(result: Any, ax: "Axes | None" = None, **properties: Any) -> "Axes":
    """Draw a result on `ax`, or on a new figure, and return the axes.

    `properties`, such as `title` or `ylabel`, are set on the axes afterwards.
    """
    if type(result) not in _BY_TYPE:
        raise TimesiftError(f"There is no plot for this {type(result).__name__}.")
    drawn: Axes = _BY_TYPE[type(result)](result, ax)
    drawn.set(**properties)
    return drawn
