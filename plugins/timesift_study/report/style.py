"""What all plots share: their axes, their legend, and colour-blind-safe colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from numpy.typing import ArrayLike
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from timesift_core.data import TimesiftError

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours."""
BLUE = PALETTE[0]
VERMILION = PALETTE[1]
SKY_BLUE = PALETTE[5]
GREY = "#8a8a8a"
_MARKERS = "osD^vP<X"
_off_screen = ContextVar("off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """New figures bypass pyplot, so that they open no window and need no closing."""
    token = _off_screen.set(True)
    try:
        yield
    finally:
        _off_screen.reset(token)


def new_axes(ax: Axes | None = None, height: float = 4.0, width: float = 7.0) -> Axes:
    """Axes to draw on, without their top and right lines.

    Args:
        ax: The axes that a user gave, or None.
        height: Of a new figure, in inches. So is `width`.

    Returns:
        The given axes, or else those of a new figure.

    Examples:
        >>> ts.new_axes(height=3).figure.get_size_inches().tolist()
        [7.0, 3.0]
    """
    if ax is None:
        ax = _new_figure(width, height).subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(ax: Axes | None, rows: int, columns: int, height: float, width: float) -> list[Axes]:
    """A grid of axes in the place of the given ones. Those in a column share their x."""
    whole = new_axes(ax, height, width)
    place = whole.get_subplotspec()
    if place is None:
        raise TimesiftError("This plot has several panels. Give axes from `subplots`, or none.")
    grid = place.subgridspec(rows, columns)
    whole.remove()
    made = grid.subplots(sharex="col", squeeze=False)
    return [new_axes(each) for each in made.ravel()]


def _new_figure(width: float, height: float) -> Figure:
    if _off_screen.get():
        return Figure(figsize=(width, height), layout="constrained")
    return pyplot.figure(figsize=(width, height), layout="constrained")


def series_style(position: int) -> dict[str, Any]:
    """A colour and a marker that tell one series from the others.

    Args:
        position: Which series it is, from 0.

    Returns:
        Keywords for `ax.plot`.

    Examples:
        >>> ts.series_style(1)
        {'color': '#D55E00', 'marker': 's'}
    """
    return {"color": PALETTE[position % len(PALETTE)], "marker": _MARKERS[position % len(_MARKERS)]}


def circle(ax: Axes, x: ArrayLike, y: ArrayLike) -> None:
    ax.scatter(x, y, s=240, facecolors="none", edgecolors="black", zorder=4)


def legend(ax: Axes) -> Axes:
    """Add a legend beside the plot, where it hides nothing.

    Args:
        ax: Axes with labelled series. Without any, they get no legend.

    Returns:
        The same axes.

    Examples:
        >>> ax = ts.new_axes()
        >>> lines = ax.plot([0.6, 0.8], label="ridge")
        >>> ts.legend(ax).get_legend().texts[0].get_text()
        'ridge'
    """
    _, labels = ax.get_legend_handles_labels()
    if labels:
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return ax
