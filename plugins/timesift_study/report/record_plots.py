"""Plots along the record's time."""

from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from timesift_core.data import TimesiftError
from timesift_records.api import RecordCheck
from timesift_study.explain.importance import ALWAYS
from timesift_study.report.heat_map import heat_map
from timesift_study.report.labels import plain_text, thin_ticks
from timesift_study.report.style import panels

_MOST_PANELS = 4
_SIGNS = {"rises": 1, "falls": -1}


def coverage(result: RecordCheck, ax: Axes | None) -> Axes:
    return heat_map(1 - result.coverage, ax, "share of the bin without readings", "Oranges", (0, 1))


def occlusion(table: pd.DataFrame, ax: Axes | None) -> Axes:
    grid = table.pivot(index="variable", columns="part", values="weight")
    grid = grid.loc[table["variable"].unique(), table["part"].unique()]
    largest = max(float(np.nan_to_num(grid.abs().to_numpy()).max()), 1e-9)
    return heat_map(grid, ax, "score lost when held back", "PuOr", (-largest, largest))


def importance(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """A panel for each of the predictors that matter most: responses by time, signed."""
    timed = table[~table["time"].isin(("", ALWAYS))]
    if timed.empty:
        raise TimesiftError("This table has no stretches of time to draw.")
    lost = timed["weight"].clip(lower=0).fillna(0)
    timed = timed.assign(signed=lost * timed["direction"].map(_SIGNS).fillna(0), lost=lost)
    leading = set(timed.groupby("predictor")["lost"].sum().nlargest(_MOST_PANELS).index)
    predictors = [name for name in timed["predictor"].unique() if name in leading]
    variables, times = timed["variable"].unique(), timed["time"].unique()
    height = min(16, 3.2 + 0.13 * len(variables))
    axes = panels(ax, 1, len(predictors), height, width=min(10, 5 + 2.5 * len(predictors)))
    largest = max(lost.max(), 1e-9)
    for own, name in zip(axes, predictors):
        rows = timed[timed["predictor"] == name].set_index(["variable", "time"])
        signed, size = (
            rows[each].unstack().loc[variables, times].to_numpy() for each in ("signed", "lost")
        )
        style: dict[str, Any] = {"aspect": "auto", "interpolation": "none", "vmax": largest}
        image = own.imshow(signed, "RdBu_r", vmin=-largest, **style)
        own.imshow(
            np.where((signed == 0) & (size > 0.1 * largest), size, np.nan), "Greys", vmin=0, **style
        )
        own.set_title(plain_text(name, 24), fontsize="medium")
        thin_ticks(own, [each.partition(" to ")[0] for each in times], most=max(3, 10 // len(axes)))
        own.tick_params(axis="x", labelrotation=45, labelsize=8)
        own.set_yticks([])
    thin_ticks(axes[0], list(variables), "y", most=120, longest=28)
    axes[0].tick_params(axis="y", labelsize=min(10, max(6, 400 / len(variables))))
    is_lag = "days before" in times[0]
    axes[len(axes) // 2].set_xlabel("days before" if is_lag else "start of the stretch")
    label = "score lost\n(red rises, blue falls, grey mixed)"
    bar = axes[0].figure.colorbar(image, ax=axes, shrink=min(1, 25 / len(variables)))
    bar.set_label(label, fontsize="small")
    return axes[0]
