"""The readings themselves, with what a check flagged."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from timesift_records.api import Exclusion, Traces
from timesift_study.report.labels import plain_text
from timesift_study.report.style import GREY, PALETTE, SKY_BLUE, panels

_MOST_SENSORS = 12
_MOST_LINES = 300
_MOST_NAMED = 8
_COLOURS = {"out of the soil": PALETTE[1], "spike": PALETTE[0], "parts from the others": PALETTE[2]}


def readings(traces: Traces, ax: Axes | None) -> Axes:
    """A panel per sensor, with each logger's means as a line."""
    sensors = traces.sensors[:_MOST_SENSORS]
    axes = panels(ax, len(sensors), 1, height=1.2 + 2 * len(sensors), width=10)
    shown = np.unique(np.linspace(0, len(traces.units) - 1, _MOST_LINES).astype(int))
    marks: dict[str, Any] = {}
    for at, (own, sensor) in enumerate(zip(axes, sensors)):
        own.plot(traces.starts, traces.mean[at, shown].T, color=GREY, linewidth=0.4, alpha=0.5)
        flagged = [each for each in traces.flagged if each.sensor in ("", sensor)]
        marks |= _mark(own, traces, at, flagged)
        if traces.period:
            days = np.array([traces.period.first, traces.period.last], "M8[D]")
            marks["proposed period"] = own.axvspan(*days, color=SKY_BLUE, alpha=0.13, linewidth=0)
        unit = traces.measures.get(sensor)
        own.set_ylabel(plain_text(f"{sensor} ({unit})" if unit else sensor, 24))
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes[-1].xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes[-1].set_xlabel("each line is one logger's mean; spikes are single readings")
    if marks:
        axes[0].legend(
            marks.values(), marks, frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(0, 1)
        )
    return axes[0]


def _mark(ax: Axes, traces: Traces, sensor: int, flagged: list[Exclusion]) -> dict[str, Any]:
    """Draw them, and give one mark of each kind for the legend."""
    by_reason = defaultdict(list)
    for each in flagged:
        by_reason[each.reason].append(each)
    marks = {}
    for reason, own in by_reason.items():
        points = [_points(traces, sensor, each) for each in own]
        style = {"color": _COLOURS[reason], "linewidth": 1 if len(own) < _MOST_NAMED else 0.5}
        for times, values in points:
            lone = {"marker": "x", "linestyle": ""} if len(times) == 1 else {}
            (marks[reason],) = ax.plot(times, values, **style, **lone)  # type: ignore[arg-type]
        inside = [pair for pair in zip(own, points) if _in_period(traces, pair[0])]
        for each, (times, values) in inside if len(inside) <= _MOST_NAMED else ():
            at = (times[len(times) // 2], values[len(times) // 2])
            name = plain_text(each.plot, 16)
            ax.annotate(
                name,
                at,
                (4, 4),
                textcoords="offset points",
                color=_COLOURS[reason],
                fontsize="small",
            )
    return marks


def _in_period(traces: Traces, flagged: Exclusion) -> bool:
    period = traces.period
    return not period or (
        period.first <= flagged.dates.last and flagged.dates.first[:10] <= period.last
    )


def _points(traces: Traces, sensor: int, flagged: Exclusion) -> tuple[Any, Any]:
    unit = traces.units.index(flagged.plot)
    mean = traces.mean[sensor, unit]
    if flagged.reason == "spike":
        when = pd.Timestamp(flagged.dates.first).tz_localize(None).to_datetime64()
        step = np.searchsorted(traces.starts, when, "right") - 1
        ends = np.array([traces.low[sensor, unit, step], traces.high[sensor, unit, step]])
        return [when], ends[[np.abs(ends - mean[step]).argmax()]]
    days = traces.starts.astype("M8[D]").astype(str)
    inside = (days >= flagged.dates.first) & (days <= flagged.dates.last)
    return traces.starts[inside], mean[inside]
