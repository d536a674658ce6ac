"""A grid of names by bins, in colour."""

import pandas as pd
lazy from matplotlib.axes import Axes

from timesift_study.report.labels import bin_names, thin_ticks
from timesift_study.report.style import new_axes

_NAMES_PER_INCH = 11


def heat_map(
    grid: pd.DataFrame, ax: Axes | None, label: str, colours: str, limits: tuple[float, float]
) -> Axes:
    """Draw a table as colours. Up to 120 rows are all named.

    Args:
        grid: A row per name and a column per bin.
        ax: The axes to draw on, or None for a new figure.
        label: What the colours stand for.
        colours: The name of a matplotlib colour map.
        limits: The values at its two ends.

    Returns:
        The axes.

    Examples:
        >>> grid = pd.DataFrame([[0.1, 0.9]], index=["fern"], columns=["May", "June"])
        >>> ax = ts.heat_map(grid, None, "weight", "Blues", (0, 1))
        >>> [tick.get_text() for tick in ax.get_xticklabels()]
        ['May', 'June']
    """
    rows = len(grid)
    low, high = limits
    ax = new_axes(ax, height=min(13, 2.4 + 0.1 * rows), width=8)
    image = ax.imshow(
        grid.to_numpy(), colours, aspect="auto", vmin=low, vmax=high, interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label=label, shrink=min(1, 40 / rows))
    inches = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi
    thin_ticks(ax, bin_names(list(grid.columns)))
    thin_ticks(ax, list(grid.index), "y", most=max(4, int(inches * _NAMES_PER_INCH)))
    ax.tick_params(axis="y", labelsize=min(10, max(6, 55 * inches / rows)))
    return ax
