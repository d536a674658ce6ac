"""What all plots share: colour-blind-safe colours, and labels that stay legible and literal."""

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from timesift_core.data import printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours."""
MARKERS = "osD^vP<X"
GREY = "#8a8a8a"
_off_screen = ContextVar("off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """New figures bypass pyplot, so that they open no window and need no closing."""
    token = _off_screen.set(True)
    try:
        yield
    finally:
        _off_screen.reset(token)


def new_axes(ax: "Axes | None" = None, height: float = 4.0, width: float = 7.0) -> "Axes":
    """The given axes, or those of a new figure, without their top and right lines."""
    if ax is None:
        module, maker = ("figure", "Figure") if _off_screen.get() else ("pyplot", "figure")
        make = getattr(importlib.import_module(f"matplotlib.{module}"), maker)
        ax = make(figsize=(width, height), layout="constrained").subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain_text(text: Any, longest: int = 40) -> str:
    """A user's text as a label that matplotlib will not read as mathematics."""
    label = printable(str(text))
    label = label if len(label) <= longest else label[: longest - 1] + "…"
    # A legend hides labels that start with an underscore.
    return ("\u200b" * label.startswith("_") + label).replace("$", r"\$")


def thin_ticks(
    ax: "Axes", labels: Sequence[Any], axis: str = "x", most: int = 12, longest: int = 40
) -> None:
    """Label positions 0, 1, ... with at most `most` evenly spaced names."""
    shown = range(0, len(labels), -(-len(labels) // most))
    texts = [plain_text(labels[at], longest) for at in shown]
    if axis == "y":
        ax.set_yticks(shown, texts)
    elif len(texts) * max(map(len, texts)) > 70:
        ax.set_xticks(shown, texts, rotation=35, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(shown, texts)


def series_style(position: int) -> dict[str, Any]:
    return {"color": PALETTE[position % len(PALETTE)], "marker": MARKERS[position % len(MARKERS)]}


def circle(ax: "Axes", x: Any, y: Any) -> None:
    ax.scatter(x, y, s=240, facecolors="none", edgecolors="black", zorder=4)


def legend(ax: "Axes") -> "Axes":
    """A legend beside the plot, where it hides nothing."""
    if ax.get_legend_handles_labels()[1]:
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return ax


def bin_names(bins: Sequence[str]) -> list[str]:
    """Bin labels without the time of day, where the dates alone tell them apart."""
    short = [re.sub(r"T\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)", "", str(each)) for each in bins]
    short = [re.sub(r"^([\d-]+) to [\d-]+$", r"from \1", each) for each in short]
    return short if len(set(short)) == len(set(bins)) else [str(each)[:16] for each in bins]


def heat_map(
    grid: "pd.DataFrame", ax: "Axes | None", label: str, colours: str, limits: tuple[float, float]
) -> "Axes":
    """A row per name and a column per bin. Up to 120 rows are all named."""
    ax = new_axes(ax, height=min(13, 2.4 + 0.1 * len(grid)), width=8)
    image = ax.imshow(
        grid.to_numpy(),
        colours,
        aspect="auto",
        vmin=limits[0],
        vmax=limits[1],
        interpolation="none",
    )
    ax.figure.colorbar(image, ax=ax, label=label, shrink=min(1, 40 / len(grid)))
    inches = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi
    thin_ticks(ax, bin_names(list(grid.columns)))
    thin_ticks(ax, list(grid.index), "y", most=max(4, int(inches * 11)))
    ax.tick_params(axis="y", labelsize=min(10, max(6, 55 * inches / len(grid))))
    return ax
