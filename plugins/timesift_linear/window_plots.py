"""Plots of windows: all responses at a glance, or one in the panels of a paper's figure."""

from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.ticker import MaxNLocator

import timesift_core as ts
from timesift_linear.findings import Finding
from timesift_linear.profile import WindowProfile
from timesift_linear.window_words import Row, short, what, when

_MOST_PANELS = 6
_SLOPES = {"sigmoid": "slope, log-odds", "exp": "slope, log", "identity": "slope"}


def plot_profile(profile: WindowProfile, ax: Axes | None) -> Axes:
    """Of one response, its figure; on given axes, the first panel of that."""
    finding = profile.findings[0]
    if len(profile.weights) > 1 or finding is None or "slope" not in finding:
        return _overview(profile, ax)
    others = [at for at in range(len(profile.channels)) if at != finding["channel"]]
    channels = [finding["channel"], *others][:_MOST_PANELS]
    if ax is not None:
        return _through_time(ts.new_axes(ax), profile, channels[0])
    frame = ts.new_axes(height=3.6 + 1.9 * len(channels), width=8.5)
    figure = frame.figure
    frame.remove()
    rows = figure.add_gridspec(len(channels) + 1, 2, height_ratios=[1] * len(channels) + [1.9])
    panels = [ts.new_axes(figure.add_subplot(rows[at, :])) for at in range(len(channels))]
    for panel, channel in zip(panels, channels):
        _through_time(panel, profile, channel)
    for panel in panels[:-1]:
        panel.set_xlabel("")
    row = profile.windows.to_dict("records")[0]
    title = f"{ts.plain_text(row['variable'])}: {when(row)}, probability {row['probability']:.2f}"
    panels[0].set_title(title, loc="left")
    _evidence(ts.new_axes(figure.add_subplot(rows[-1, 0])), profile, finding)
    _data(ts.new_axes(figure.add_subplot(rows[-1, 1])), row, finding)
    return panels[0]


def _overview(profile: WindowProfile, ax: Axes | None) -> Axes:
    """Each row is scaled to its own peak, and fades as its window grows less likely."""
    weights = profile.weights
    scaled = weights.mul(weights.sum(axis=1) / weights.max(axis=1).clip(lower=1e-12), axis=0)
    ax = ts.heat_map(scaled, ax, "relative weight", "Blues", (0, 1))
    found = profile.windows[profile.windows["found"]]
    bins = list(weights.columns)
    rows = weights.index.get_indexer(pd.Index(found["variable"])) + 0.38
    opens = [bins.index(each) - 0.5 for each in found["start_lower"]]
    closes = [bins.index(each) + 0.5 for each in found["end_upper"]]
    ax.hlines(rows, opens, closes, color=ts.PALETTE[1], linewidth=min(2.5, 60 / len(weights)))
    ax.set_xlabel("orange lines run from the earliest likely start to the latest likely end")
    return ax


def _time_axis(axis: Any, profile: WindowProfile, most: int) -> None:
    """Label an axis that counts the searched bins' edges, at round lags or at bins' names."""
    model = profile.model
    bins = profile.weights.columns
    if model.bin_lags is None:
        places = np.arange(0, len(bins), -(-len(bins) // most))
        axis.set_ticks(
            places / model.pool, [ts.plain_text(short(each), 16) for each in bins[places]]
        )
        return
    lags = np.append(model.bin_lags[:, 0], model.bin_lags[-1, 1])
    ticks = np.array(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(lags[-1], lags[0]))
    ticks = ticks[(lags[-1] <= ticks) & (ticks <= lags[0])]
    places = np.interp(-ticks, -lags, np.arange(len(lags)))
    axis.set_ticks(places / model.pool, [f"{each:g}" for each in ticks])


def _time_label(profile: WindowProfile, name: str) -> str:
    return name if profile.model.bin_lags is None else f"{name}, days before"


def _through_time(ax: Axes, profile: WindowProfile, channel: int) -> Axes:
    """The slope that the window would have if it lay elsewhere, or in another channel."""
    finding = profile.findings[0]
    assert finding is not None
    slope, lower, upper = finding["effects"][channel]
    length = finding["limits"][2, 1]
    middles = np.arange(len(slope)) + length / 2
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.fill_between(middles, lower, upper, color=ts.PALETTE[0], alpha=0.2, linewidth=0)
    ax.plot(middles, slope, color=ts.PALETTE[0])
    if len(slope) == 1:
        ax.errorbar(middles, slope, [slope - lower, upper - slope], fmt="o", color=ts.PALETTE[0])
    for each in filter(None, profile.findings):
        if each["channel"] == channel:
            start, end, _ = each["limits"][:, 1]
            ax.axvspan(start, end + 1, color=ts.PALETTE[1], alpha=0.15, linewidth=0)
    model = profile.model
    names = {
        "channel": profile.channels[channel],
        "sensor": (model.sensors or profile.channels)[channel],
    }
    ax.set_ylabel(f"{ts.plain_text(what(names), 22)}\n{_SLOPES[model.activation]}")
    ax.set_xlim(0, len(slope) + length - 1)
    _time_axis(ax.xaxis, profile, 7)
    ax.set_xlabel(_time_label(profile, "middle of a window of the same length") + " (95% band)")
    return ax


def _evidence(ax: Axes, profile: WindowProfile, finding: Finding) -> None:
    edges, factors = finding["map"]
    tenths = factors / np.log(10)
    top = np.nanmax(tenths, initial=1)
    mesh = ax.pcolormesh(edges, edges, tenths.T, cmap="Blues", vmin=0, vmax=top, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="evidence for a line, log10 Bayes factor")
    start, end, _ = finding["limits"][:, 1]
    ax.plot(start, end + 1, "o", markeredgecolor=ts.PALETTE[1], fillstyle="none", markersize=10)
    ax.plot(edges[[0, -1]], edges[[0, -1]], color="grey", linewidth=0.6)
    _time_axis(ax.xaxis, profile, 3 if profile.model.bin_lags is None else 5)
    _time_axis(ax.yaxis, profile, 5)
    ax.set(xlabel=_time_label(profile, "start"), ylabel=_time_label(profile, "end"))


def _data(ax: Axes, row: Row, finding: Finding) -> None:
    values, y = finding["points"]
    along, fitted, lower, upper = finding["line"]
    many = len(y) > 500
    ax.scatter(
        values, y, s=6 if many else 14, color="grey", alpha=0.4, linewidth=0, rasterized=many
    )
    ax.fill_between(along, lower, upper, color=ts.PALETTE[0], alpha=0.2, linewidth=0)
    ax.plot(along, fitted, color=ts.PALETTE[0])
    ax.set_xlabel(f"mean {ts.plain_text(what(row), 22)}, {when(row)}")
    ax.set_ylabel(ts.plain_text(row["variable"]))
