"""What all plots share: colour-blind-safe colours, and labels that stay legible and literal."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from timesift_core.data.printing import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours."""
MARKERS = "osD^vP<X"
GREY = "#8a8a8a"


def new_axes(ax: "Axes | None" = None, height: float = 4.0, width: float = 7.0) -> "Axes":
    """The given axes, or those of a new figure, without their top and right lines."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain_text(text: Any, longest: int = 40) -> str:
    """A user's text as a label that matplotlib will not read as mathematics."""
    label = printable(str(text))
    label = label if len(label) <= longest else label[: longest - 1] + "…"
    # A legend hides labels that start with an underscore.
    return ("\u200b" * label.startswith("_") + label).replace("$", r"\$")


def thin_ticks(ax: "Axes", labels: Sequence[Any], axis: str = "x", most: int = 12) -> None:
    """Label positions 0, 1, ... with at most `most` evenly spaced names."""
    shown = range(0, len(labels), -(-len(labels) // most))
    texts = [plain_text(labels[at]) for at in shown]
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
    return short if len(set(short)) == len(set(bins)) else [str(each)[:16] for each in bins]
