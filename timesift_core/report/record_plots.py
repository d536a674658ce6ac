"""Plots of a record."""

from typing import TYPE_CHECKING

from timesift_core.binning.check import RecordCheck
from timesift_core.report.style import bin_names, new_axes, thin_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coverage(result: RecordCheck, ax: "Axes | None") -> "Axes":
    table = result.coverage
    ax = new_axes(ax, height=min(9, 2.5 + 0.12 * len(table)), width=8)
    image = ax.imshow(
        table.to_numpy(), aspect="auto", cmap="cividis_r", vmin=0, vmax=1, interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label="share of the bin with readings")
    thin_ticks(ax, bin_names(list(table.columns)))
    thin_ticks(ax, list(table.index), "y", most=40)
    ax.tick_params(axis="y", labelsize="small")
    return ax
