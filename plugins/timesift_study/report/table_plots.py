"""Plots of the results that are one table: contrasts, curves and inflation."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from timesift_core.data import ArmKey
from timesift_study.report.style import GREY, PALETTE, legend, new_axes, plain_text, thin_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def contrasts(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    ax = new_axes(ax, height=min(12, 1.4 + 0.4 * len(table)))
    sides = table[["a", "b"] if "a" in table else ["grain", "reference"]].to_numpy()
    labels = [f"{ArmKey.of(a).titled} \N{MINUS SIGN} {ArmKey.of(b).titled}" for a, b in sides]
    if "interval" in table and table["interval"].nunique() > 1:
        labels = [f"{label} ({kind})" for label, kind in zip(labels, table["interval"])]
    ax.axvline(0, color=GREY, linestyle="--")
    ax.hlines(range(len(table)), table["lower"], table["upper"], color=PALETTE[0])
    ax.plot(table["diff"], range(len(table)), "o", color=PALETTE[0])
    thin_ticks(ax, labels, "y", most=40, longest=60)
    ax.set(xlabel="difference in score, with its 95% interval", ylim=(len(table) - 0.5, -0.5))
    return ax


def curves(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    """The responses that move most are coloured; of a surface, only the one that moves most."""
    ax, names = new_axes(ax), [*table.attrs.get("predictors", ()), "value", "value2"]
    by_variable = table.groupby("variable", sort=False)
    moving = list(by_variable["prediction"].agg(np.ptp).nlargest(len(PALETTE) - 1).index)
    ax.set_xlabel(plain_text(names[0], 60))
    table = table.assign(
        **{
            name: table[name].map(plain_text)
            for name in ("value", "value2")
            if name in table and table[name].dtype.kind != "f"
        }
    )
    if "value2" in table:
        grid = table[table["variable"] == moving[0]].pivot(
            index="value2", columns="value", values="prediction"
        )
        mesh = ax.pcolormesh(
            list(grid.columns), list(grid.index), grid.to_numpy(), cmap="cividis", rasterized=True
        )
        ax.figure.colorbar(mesh, ax=ax, label=f"prediction of {plain_text(moving[0])}")
        ax.set_ylabel(plain_text(names[1], 60))
        return ax
    form = "-" if table["value"].dtype.kind == "f" else "o"
    for variable, own in table.groupby("variable", sort=False):
        if variable in moving:
            colour = PALETTE[moving.index(variable)]
            ax.plot(own["value"], own["prediction"], form, color=colour, label=plain_text(variable))
        else:
            ax.plot(
                own["value"],
                own["prediction"],
                form,
                color=GREY,
                linewidth=0.6,
                alpha=0.5,
                zorder=1,
            )
    ax.set_ylabel("prediction")
    return legend(ax)


def inflation(table: pd.DataFrame, ax: "Axes | None") -> "Axes":
    ax, table = new_axes(ax), table.sort_values("skill")
    ax.axline((0.5, 0.5), slope=1, color=GREY, linestyle="--", label="no inflation")
    ax.fill_between(
        table["skill"], table["lower"], table["upper"], color=PALETTE[0], alpha=0.2, linewidth=0
    )
    ax.plot(table["skill"], table["reported"], "o-", color=PALETTE[0], label="this design")
    ax.set(xlabel="true skill", ylabel="TSS as reported")
    return legend(ax)
