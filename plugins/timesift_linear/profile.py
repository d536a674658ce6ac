"""Where in the record each response's window lies."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_linear.windowed import LIMITS, WindowModel, window

CLAIM = 0.95
"""A window is reported from this probability up."""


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
            texts = ["{} ({} to {})".format(*row) for row in ranges.to_numpy()]
            table[name] = np.where(
                self.windows["found"], texts, "no window" if name == "start" else ""
            )
        table = table.rename(columns={"length": "length in days"})
        return table if table["channel"].nunique() > 1 else table.drop(columns="channel")

    def describe(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.2f}".format)
        return f"<timesift windows> with 90% ranges\n{table}"


def _short(value: Any) -> str:
    return (
        f"{value:.3g}"
        if isinstance(value, float) and value < 100
        else str(value).split("T00:00")[0].removesuffix(".0")
    )


def window_arms(result: Any) -> list[str]:
    """The arms that `window` was fitted in, finest first."""
    arms = ts.ladder_of(result).arms
    own = [name for name, arm in arms.items() if isinstance(arm.learner, window)]
    return sorted(own, key=lambda name: -len(arms[name].x.bins))


def window_profile(result: Any, arm: str | None = None) -> WindowProfile:
    """The windows that `window` finds on all units of a run, a ladder or a fit.

    Args:
        arm: Which of its arms; the finest by default.
    """
    fit = result
    if not isinstance(result, ts.Fit):
        if not (names := window_arms(result)):
            raise ts.TimesiftError("No arm was fitted by window(). Add it to the learners.")
        ladder = ts.ladder_of(result)
        chosen, design = ladder.arms[arm or names[0]], ladder.design
        fit = getattr(result, "models", {}).get(chosen.name) or ts.fit_learner(
            chosen.learner, chosen.x, design.y, design.head
        )
    model = fit.model
    if not isinstance(model, WindowModel):
        raise ts.TimesiftError(f"This is a fit of {fit.learner.name}, not of window().")
    rows = []
    for response, variable in enumerate(fit.variables):
        for effect, probability in enumerate(model.probability[:, response].tolist()):
            if effect == 0 or (probability >= CLAIM and _stands_apart(model, effect, response)):
                row = {
                    "variable": variable,
                    "window": effect + 1,
                    "probability": min(probability, 1.0),
                    "found": probability >= CLAIM,
                }
                rows.append(
                    {**row, **_whereabouts(fit, model, effect, response)} if row["found"] else row
                )
    ranged = [f"{name}{side}" for name in LIMITS for side in ("", "_lower", "_upper")]
    columns = ["variable", "window", "probability", "found", "channel", "direction", *ranged]
    windows = pd.DataFrame(rows, columns=columns).fillna({"channel": "", "direction": ""})
    return WindowProfile(windows, pd.DataFrame(model.weights, list(fit.variables), list(fit.bins)))


def _stands_apart(model: WindowModel, effect: int, response: int) -> bool:
    """False for a further effect that only refines the shape of an earlier window."""
    starts, ends = model.limits[: effect + 1, response, :2, 1].T
    same = model.channel[:effect, response] == model.channel[effect, response]
    return not (same & (starts[:-1] <= ends[-1] + 1) & (starts[-1] <= ends[:-1] + 1)).any()


def _whereabouts(fit: ts.Fit, model: WindowModel, effect: int, response: int) -> dict[str, Any]:
    found: dict[str, Any] = {
        "channel": fit.channels[model.channel[effect, response]],
        "direction": ("curved", "rises", "falls")[int(model.direction[effect, response])],
    }
    for name, quantiles in zip(LIMITS, model.limits[effect, response].tolist()):
        for side, at in zip(("_lower", "", "_upper"), quantiles):
            found[name + side] = (
                at * model.bin_days if name == "length" else fit.bins[min(at, len(fit.bins) - 1)]
            )
    return found


def plot_profile(profile: WindowProfile, ax: Any) -> Any:
    """Each row is scaled to its own peak, and fades as its window grows less likely."""
    weights, bins = profile.weights, list(profile.weights.columns)
    scaled = weights.mul(weights.sum(axis=1) / weights.max(axis=1).clip(lower=1e-12), axis=0)
    ax = ts.heat_map(scaled, ax, "relative weight", "Blues", (0, 1))
    found = profile.windows[profile.windows["found"]]
    rows = weights.index.get_indexer(pd.Index(found["variable"])) + 0.38
    opens, closes = (
        np.array([bins.index(each) for each in found[name]])
        for name in ("start_lower", "end_upper")
    )
    ax.hlines(
        rows, opens - 0.5, closes + 0.5, color=ts.PALETTE[1], linewidth=min(2.5, 60 / len(weights))
    )
    ax.set_xlabel("orange lines run from the earliest likely start to the latest likely end")
    return ax
