"""Where in the record each response's window lies."""

from typing import TYPE_CHECKING, TypeAlias

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_linear.window_learner import LIMITS, WindowModel, window

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LadderLike: TypeAlias = "ts.Run | ts.Selection | ts.Ladder"

CLAIM = 0.95
"""A window is reported from this probability up."""
_DIRECTIONS = {0: "curved", 1: "rises", -1: "falls"}


@attrs.frozen(eq=False, repr=False)
class WindowProfile(ts.Printed):
    """What `window_profile` returns.

    Attributes:
        windows: A row per response, and one more for each further window. `start` and `end` name
            the first and last bin, `length` is in days, and each has a 90% range as `_lower` and
            `_upper`. They are blank unless a window is `found`.
        weights: [response, bin] share of the main window's weight, times its probability.
    """

    windows: pd.DataFrame
    weights: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """`windows` in words, with each range beside its estimate."""
        table = self.windows[["variable", "channel", "probability", "direction"]].copy()
        for name in LIMITS:
            ranges = self.windows[[name, f"{name}_lower", f"{name}_upper"]].map(_short)
            texts = [f"{middle} ({lower} to {upper})" for middle, lower, upper in ranges.to_numpy()]
            blank = "no window" if name == "start" else ""
            table[name] = np.where(self.windows["found"], texts, blank)
        table = table.rename(columns={"length": "length in days"})
        return table if table["channel"].nunique() > 1 else table.drop(columns="channel")

    def describe(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.2f}".format)
        return f"<timesift windows> with 90% ranges\n{table}"


def _short(value: object) -> str:
    if isinstance(value, float) and value < 100:
        return f"{value:.3g}"
    return str(value).split("T00:00")[0].removesuffix(".0")


def window_arms(result: LadderLike) -> list[str]:
    """The arms that `window` was fitted in, finest first."""
    arms = ts.ladder_of(result).arms
    own = [name for name, arm in arms.items() if isinstance(arm.learner, window)]
    return sorted(own, key=lambda name: -len(arms[name].x.bins))


def window_profile(result: "LadderLike | ts.Fit", arm: str | None = None) -> WindowProfile:
    """The windows that `window` finds on all units.

    Args:
        result: A run, a selection or a ladder with `window` among its learners, or a fit of it.
        arm: Which of its arms; the finest by default.

    Returns:
        Each response's windows with their 90% ranges, and the weight of each bin.

    Examples:
        >>> sim = ts.simulate_records(150, "lag", 1, days=60, step_hours=24)
        >>> x = ts.grain_matrix(sim.readings, "unit", "time", "reading", "day")
        >>> y = x.values[:, 20:28, 0].mean(axis=1)
        >>> profile = ts.window_profile(ts.fit_learner("window", x, y, "continuous"))
        >>> profile.windows.loc[0, ["found", "direction", "length"]].to_dict()
        {'found': True, 'direction': 'rises', 'length': 8.0}
    """
    fit = result if isinstance(result, ts.Fit) else _fit_on_all_units(result, arm)
    model = fit.model
    if not isinstance(model, WindowModel):
        raise ts.TimesiftError(f"This is a fit of {fit.learner.name}, not of window().")
    rows = []
    for response, variable in enumerate(fit.variables):
        for effect, probability in enumerate(model.probability[:, response].tolist()):
            found = probability >= CLAIM
            if effect > 0 and not (found and _stands_apart(model, effect, response)):
                continue
            row = {
                "variable": variable,
                "window": effect + 1,
                "probability": min(probability, 1.0),
                "found": found,
            }
            if found:
                row |= _whereabouts(fit, model, effect, response)
            rows.append(row)
    ranged = [f"{name}{side}" for name in LIMITS for side in ("", "_lower", "_upper")]
    columns = ["variable", "window", "probability", "found", "channel", "direction", *ranged]
    windows = pd.DataFrame(rows, columns=columns).fillna({"channel": "", "direction": ""})
    return WindowProfile(windows, pd.DataFrame(model.weights, list(fit.variables), list(fit.bins)))


def _fit_on_all_units(result: LadderLike, arm: str | None) -> ts.Fit:
    names = window_arms(result)
    if not names:
        raise ts.TimesiftError("No arm was fitted by window(). Add it to the learners.")
    ladder = ts.ladder_of(result)
    chosen = ladder.arms[arm or names[0]]
    kept: ts.Fit | None = getattr(result, "models", {}).get(chosen.name)
    return kept or ts.fit_learner(
        chosen.learner, chosen.x, ladder.design.y, ladder.design.head, data=None
    )


def _stands_apart(model: WindowModel, effect: int, response: int) -> bool:
    """False for a further effect that only refines the shape of an earlier window."""
    _, medians, _ = model.limits[:, response].T
    starts, ends, _ = medians
    channels = model.channel[:, response]
    touches = (starts <= ends[effect] + 1) & (starts[effect] <= ends + 1)
    return not (touches & (channels == channels[effect]))[:effect].any()


def _whereabouts(fit: ts.Fit, model: WindowModel, effect: int, response: int) -> dict[str, object]:
    found: dict[str, object] = {
        "channel": fit.channels[model.channel[effect, response]],
        "direction": _DIRECTIONS[int(model.direction[effect, response])],
    }
    for name, quantiles in zip(LIMITS, model.limits[effect, response].tolist()):
        for side, bins in zip(("_lower", "", "_upper"), quantiles):
            if name == "length":
                found[name + side] = bins * model.bin_days
            else:
                found[name + side] = fit.bins[min(bins, len(fit.bins) - 1)]
    return found


def plot_profile(profile: WindowProfile, ax: "Axes | None") -> "Axes":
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
