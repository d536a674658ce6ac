"""Windows in words: a table to read, and a sentence to quote."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesift_linear.window_learner import WindowModel

LIMITS = ("start", "end", "length")
_SCALES = {"sigmoid": "The log-odds of ", "exp": "The log of ", "identity": ""}

Row = Mapping[Any, Any]


def short(value: object) -> str:
    """A number in three digits, or a bin's name without a time of midnight."""
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    return re.sub(r"T00:00.*", "", str(value))


def _ranged(row: Row, name: str) -> str:
    if pd.isna(row[name]):
        return ""
    ends = [short(row[f"{name}_{side}"]) for side in ("lower", "upper")]
    return f"{short(row[name])} ({' to '.join(ends[::-1] if name.endswith('_lag') else ends)})"


def when(row: Row) -> str:
    """Such as "44 to 18 days before"."""
    if "start_lag" in row:
        return f"{short(row['start_lag'])} to {short(row['end_lag'])} days before"
    return " to ".join(dict.fromkeys([short(row["start"]), short(row["end"])]))


def what(row: Row) -> str:
    """The sensor, with its statistic where that is no mean."""
    channel, sensor = row["channel"], row["sensor"]
    statistic = channel.removeprefix(sensor).strip("_ ")
    return sensor if statistic in ("", "mean") else f"{sensor} {statistic}"


def summary(windows: pd.DataFrame) -> pd.DataFrame:
    rows = windows.to_dict("records")
    table = windows[["variable", "probability"]].copy()
    table["found"] = np.where(windows["found"], "yes", "no window")
    if windows["channel"].replace("", None).nunique() > 1:
        table["sensor"] = list(map(what, rows))
    names = {"start": "start", "end": "end", "length": "length in days"}
    if "start_lag" in windows:
        names = {"start_lag": "from days before", "end_lag": "to days before"}
    for name, title in names.items():
        table[title] = [_ranged(row, name) for row in rows]
    table["direction"] = [
        f"{row['turn']} at {short(row['optimum'])}" if row["turn"] else row["direction"]
        for row in rows
    ]
    table["slope"] = [_ranged(row, "slope") for row in rows]
    return table.assign(caveat=windows["caveat"]) if windows["caveat"].any() else table


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def sentence(row: Row, model: WindowModel) -> str:
    variable = row["variable"]
    if pd.isna(row["start"]):
        return f"No window was found for {variable}."
    span = when(row)
    where = f"mean {what(row)} {'from' if ' to ' in span else 'in the bin of'} {span}"
    if " to " in span and "start_lag" not in row and model.bin_days > 1.5:
        where = f"mean {what(row)} in the bins that start from {span}"
    if row["turn"]:
        verb = "peaks" if row["turn"] == "peak" else "is lowest"
        claim = f"{variable} {verb} where {where} is {short(row['optimum'])}"
    elif pd.isna(row["slope"]):
        claim = f"{variable} {row['direction'].replace('curved', 'curves')} with {where}"
    else:
        limits = f"{short(row['slope_lower'])} to {short(row['slope_upper'])}"
        claim = (
            f"{_SCALES[model.activation]}{variable} {row['direction']} by "
            f"{short(abs(row['slope']))} per unit of {where} "
            f"(slope {short(row['slope'])}, 95% interval {limits})"
        )
    given = [f"given {_listed(model.covariates)}"] if model.covariates else []
    if model.groupings:
        given.append(f"with random effects of {_listed(model.groupings)}")
    caveat = f" It {row['caveat'].replace('; ', ', and ')}." if row["caveat"] else ""
    odds = f"{row['probability']:.2f}"
    if row["found"]:
        return f"{', '.join([claim, *given])}. The window's probability is {odds}.{caveat}"
    claim = claim[0].lower() + claim[1:] if claim.startswith("The log") else claim
    return (
        f"No window is certain for {variable}: the probability of one is {odds}. In the likeliest, "
        f"{', '.join([claim, *given])}.{caveat}"
    )
