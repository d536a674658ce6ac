"""`ts.plot`: one entry for every result."""

from typing import TYPE_CHECKING, Any

import numpy as np

from timesift_core.data.arrays import finite_mean
from timesift_core.data.errors import TimesiftError
from timesift_core.procedures.ladder import Ladder
from timesift_core.report.style import circle, new_axes, plain_text, series_style, thin_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(result: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw a result on `ax`, or on a new figure, and return the axes."""
    if not isinstance(result, Ladder):
        raise TimesiftError(f"There is no plot for a {type(result).__name__}.")
    ax, table = new_axes(ax), result.summary()
    grains = list(dict.fromkeys(table["grain"]))
    for position, (learner, own) in enumerate(table.groupby("learner", sort=False)):
        x = np.array([grains.index(grain) for grain in own["grain"]])
        means = [finite_mean(result.scores[f"{grain}|{learner}"], 1) for grain in own["grain"]]
        spread = np.nanstd(means, axis=1)
        ax.errorbar(x, own["score"], spread, label=plain_text(learner), **series_style(position))
        circle(ax, x[own["best"]], own["score"][own["best"]])
    thin_ticks(ax, grains)
    ax.set(xlabel="grain", ylabel=plain_text(result.metric))
    ax.legend(frameon=False)
    return ax
