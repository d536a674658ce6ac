"""Plots of the results that are one table: contrasts, gains, curves and inflation."""

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from timesift_core.data import ArmKey
from timesift_study.report.labels import plain_text, thin_ticks
from timesift_study.report.style import BLUE, GREY, PALETTE, legend, new_axes

_LONGEST_LABEL = 60
_DASHES = ("-", "--", ":", "-.")


def contrasts(table: pd.DataFrame, ax: Axes | None) -> Axes:
    rows = range(len(table))
    ax = new_axes(ax, height=min(12, 1.4 + 0.4 * len(table)))
    ax.axvline(0, color=GREY, linestyle="--")
    ax.hlines(rows, table["lower"], table["upper"], color=BLUE)
    ax.plot(table["diff"], rows, "o", color=BLUE)
    thin_ticks(ax, _contrast_labels(table), "y", most=40, longest=_LONGEST_LABEL)
    ax.set(xlabel="difference in score, with its 95% interval", ylim=(len(table) - 0.5, -0.5))
    return ax


def gains(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """A run's `by_response`, in the order of the gains."""
    table = table.dropna(subset="gain").sort_values("gain", ascending=False, kind="stable")
    rows = np.arange(len(table))
    ax = new_axes(ax, height=min(12, 1.6 + 0.22 * len(table)))
    ax.axvline(0, color=GREY, linestyle="--")
    for clear, colour, label in ((True, BLUE, "clear gain"), (False, GREY, "not clear")):
        if (own := table["record_matters"].to_numpy() == clear).any():
            ax.hlines(rows[own], table["gain_lower"][own], table["gain_upper"][own], color=colour)
            ax.plot(table["gain"][own], rows[own], "o", color=colour, markersize=4, label=label)
    thin_ticks(ax, list(table.index), "y", most=50, longest=_LONGEST_LABEL)
    ax.set_xlabel("score less that without the record, with its 95% interval")
    ax.set_ylim(len(table) - 0.5, -0.5)
    return legend(ax)


def _contrast_labels(table: pd.DataFrame) -> list[str]:
    if "a" in table:
        sides = table[["a", "b"]].map(lambda arm: str(ArmKey.of(arm).titled))
    else:
        sides = table[["grain", "reference"]]
    labels = [f"{first} \N{MINUS SIGN} {second}" for first, second in sides.to_numpy()]
    if "interval" in table and table["interval"].nunique() > 1:
        return [f"{label} ({kind})" for label, kind in zip(labels, table["interval"])]
    return labels


def curves(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """The responses that move most are named; of a surface, only the one that moves most."""
    ax = new_axes(ax)
    names = table.attrs.get("predictors", ["value", "value2"])
    ranges = table.groupby("variable", sort=False)["prediction"].agg(np.ptp)
    moving = list(ranges.nlargest(len(PALETTE)).index)
    table = _with_plain_levels(table)
    ax.set_xlabel(plain_text(names[0], _LONGEST_LABEL))
    if "value2" in table:
        _draw_surface(ax, table, moving[0])
        ax.set_ylabel(plain_text(names[-1], _LONGEST_LABEL))
        return ax
    _draw_lines(ax, table, moving)
    ax.set_ylabel("prediction")
    return legend(ax)


def _with_plain_levels(table: pd.DataFrame) -> pd.DataFrame:
    """A categorical predictor's levels become ticks, and so need the care that labels do."""
    table = table.copy()
    for name in ("value", "value2"):
        if name in table and table[name].dtype.kind != "f":
            table[name] = table[name].map(plain_text)
    return table


def _draw_surface(ax: Axes, table: pd.DataFrame, variable: str) -> None:
    own = table[table["variable"] == variable]
    grid = own.pivot(index="value2", columns="value", values="prediction")
    mesh = ax.pcolormesh(
        list(grid.columns), list(grid.index), grid.to_numpy(), cmap="cividis", rasterized=True
    )
    ax.figure.colorbar(mesh, ax=ax, label=f"prediction of {plain_text(variable)}")


def _draw_lines(ax: Axes, table: pd.DataFrame, coloured: list[object]) -> None:
    """A response has the same colour and dashes in every plot of its run."""
    is_line = table["value"].dtype.kind == "f"
    every = table.attrs.get("variables") or list(table["variable"].unique())
    for variable, own in table.groupby("variable", sort=False):
        turn, place = divmod(every.index(variable), len(PALETTE))
        curve = (own["value"], own["prediction"], _DASHES[turn % len(_DASHES)] if is_line else "o")
        if variable in coloured:
            colour = PALETTE[place]
            ax.plot(*curve, color=colour, label=plain_text(variable))
            if "lower" in own and is_line:
                ax.fill_between(
                    own["value"], own["lower"], own["upper"], color=colour, alpha=0.12, linewidth=0
                )
            elif "lower" in own:
                ax.vlines(own["value"], own["lower"], own["upper"], color=colour)
        else:
            ax.plot(*curve, color=GREY, linewidth=0.6, alpha=0.5, zorder=1)


def inflation(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = new_axes(ax)
    table = table.sort_values("skill")
    skill = table["skill"]
    ax.axline((0.5, 0.5), slope=1, color=GREY, linestyle="--", label="no inflation")
    ax.fill_between(skill, table["lower"], table["upper"], color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(skill, table["reported"], "o-", color=BLUE, label="this design")
    ax.set(xlabel="true skill", ylabel="TSS as reported")
    return legend(ax)
