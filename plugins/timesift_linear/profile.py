"""Where in the record each response's window lies, and what it does there."""

import attrs
import numpy as np
import pandas as pd

import timesift_core as ts
from timesift_linear.findings import CLAIM, Finding
from timesift_linear.window_learner import WindowModel, window
from timesift_linear.window_words import LIMITS, sentence, summary

type LadderLike = ts.Run | ts.Selection | ts.Ladder

_SIDES = ("_lower", "", "_upper")
_SLOPES = ("slope", "slope_lower", "slope_upper", "slope_se")
_RANGED = [f"{name}{side}" for name in LIMITS for side in ("", "_lower", "_upper")]
_LAGS = [f"{name}_lag{side}" for name in ("start", "end") for side in ("", "_lower", "_upper")]
_TEXTS = ("channel", "sensor", "direction", "turn", "caveat")
_COLUMNS = ["variable", "window", "probability", "found", "channel", "sensor", "direction"]


@attrs.frozen(eq=False, repr=False)
class WindowProfile(ts.Printed):
    """What `window_profile` returns. `profile["mass"]` is that of one response.

    Attributes:
        windows: A row for each response's likeliest window, `found` or not, and one for each
            further window that is found. docs/window.md has its columns.
        weights: [response, bin] share of the main window's weight, times its probability.
        findings: What is behind each row of `windows`, for the plots; None where nothing varies.
        model: What all the windows share.
    """

    windows: pd.DataFrame
    weights: pd.DataFrame
    findings: list[Finding | None]
    model: WindowModel
    channels: tuple[str, ...]

    def __getitem__(self, variable: str) -> WindowProfile:
        own = np.flatnonzero(self.windows["variable"] == variable)
        if len(own) == 0:
            raise ts.TimesiftError(
                f"There is no response {variable!r}. Choose from {list(self.weights.index)}."
            )
        return attrs.evolve(
            self,
            windows=self.windows.iloc[own].reset_index(drop=True),
            weights=self.weights.loc[[variable]],
            findings=[self.findings[at] for at in own],
        )

    def summary(self) -> pd.DataFrame:
        """`windows` in words, with each range beside its estimate."""
        return summary(self.windows)

    @property
    def sentences(self) -> list[str]:
        """Each row of `windows` as a paper would put it."""
        return [sentence(row, self.model) for row in self.windows.to_dict("records")]

    def describe(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.2f}".format)
        return f"<timesift windows> with 90% ranges, and 95% for slopes\n{table}"


def window_arms(result: LadderLike) -> list[str]:
    """The arms that `window` was fitted in, finest first."""
    arms = ts.ladder_of(result).arms
    own = [name for name, arm in arms.items() if isinstance(arm.learner, window)]
    return sorted(own, key=lambda name: -len(arms[name].x.bins))


def window_profile(result: LadderLike | ts.Fit, arm: str | None = None) -> WindowProfile:
    """The windows that `window` finds on all units, under random effects for their groupings.

    Args:
        result: A run, a selection or a ladder with `window` among its learners, or a fit of it.
        arm: Which of its arms; the finest by default.

    Returns:
        Each response's likeliest window with its probability, its ranges and its slope.

    Examples:
        >>> sim = ts.simulate_records(150, "lag", 1, days=60, step_hours=24)
        >>> x = ts.grain_matrix(sim.readings, "unit", "time", "reading", "day")
        >>> y = 2 * x.values[:, 20:28, 0].mean(axis=1)
        >>> windows = ts.window_profile(ts.fit_learner("window", x, y, "continuous")).windows
        >>> windows.round(3).loc[0, ["found", "direction", "length", "slope"]].to_dict()
        {'found': True, 'direction': 'rises', 'length': 8.0, 'slope': 2.0}
    """
    fit = result if isinstance(result, ts.Fit) else _fit_on_all_units(result, arm)
    model = fit.model
    if not isinstance(model, WindowModel):
        raise ts.TimesiftError(f"This is a fit of {fit.learner.name}, not of window().")
    if model.findings is None:
        raise ts.TimesiftError("This is the fit of one fold. Give the run or the ladder itself.")
    rows = []
    findings: list[Finding | None] = []
    weights = np.zeros((len(fit.variables), len(fit.bins)))
    for response, variable in enumerate(fit.variables):
        own = [each for each in model.findings if each["response"] == response]
        for number, finding in enumerate(own, 1):
            rows.append({"variable": variable, "window": number, **_row(finding, fit, model)})
        if own:
            weights[response] = (own[0]["weights"].repeat(model.pool) / model.pool)[: len(fit.bins)]
        else:
            rows.append({"variable": variable, "window": 1, "probability": 0.0, "found": False})
        findings += own or [None]
    lags = _LAGS if model.bin_lags is not None else []
    columns = [*_COLUMNS, *_RANGED, *lags, *_SLOPES, "optimum", "turn", "caveat"]
    windows = pd.DataFrame([dict.fromkeys(_TEXTS, "") | row for row in rows], columns=columns)
    by_bin = pd.DataFrame(weights, list(fit.variables), list(fit.bins))
    return WindowProfile(windows, by_bin, findings, model, fit.channels)


def _fit_on_all_units(result: LadderLike, arm: str | None) -> ts.Fit:
    names = window_arms(result)
    if not names:
        raise ts.TimesiftError(
            "No arm was fitted by window() itself. Add it to the learners, outside any tune() or "
            "pipeline()."
        )
    ladder = ts.ladder_of(result)
    chosen = ladder.arms[arm or names[0]]
    kept: ts.Fit | None = getattr(result, "models", {}).get(chosen.name)
    if kept:
        return kept
    design = ladder.design
    groups = ladder.folds.alike_by
    return ts.fit_learner(
        chosen.learner, chosen.x, design.y, design.head, group=groups or None, data=None
    )


def _row(finding: Finding, fit: ts.Fit, model: WindowModel) -> dict[str, object]:
    found = finding["probability"] >= CLAIM
    row: dict[str, object] = {"probability": finding["probability"], "found": found}
    if "limits" not in finding:
        return row
    channel = finding["channel"]
    row.update(channel=fit.channels[channel], sensor=(model.sensors or fit.channels)[channel])
    last = len(fit.bins) - 1
    starts, ends, lengths = finding["limits"] * model.pool
    ends = np.minimum(ends + model.pool - 1, last)
    for side, start, end, length in zip(_SIDES, starts, ends, lengths):
        row[f"start{side}"] = fit.bins[min(start, last)]
        row[f"end{side}"] = fit.bins[end]
        row[f"length{side}"] = min(length, last + 1) * model.bin_days
    if model.bin_lags is not None:
        # The earliest start is the longest lag.
        for side, start, end in zip(_SIDES[::-1], starts, ends):
            row[f"start_lag{side}"], row[f"end_lag{side}"] = model.bin_lags[[start, end], [0, 1]]
    if "slope" not in finding:
        return {**row, "direction": finding["direction"]}
    return {
        **row,
        **dict(zip(_SLOPES, finding["slope"])),
        **_shape(finding),
        "caveat": _caveat(finding),
    }


def _shape(finding: Finding) -> dict[str, object]:
    if finding["turn"] is None:
        return {"direction": "rises" if finding["slope"][0] > 0 else "falls"}
    optimum, curvature = finding["turn"]
    return {"direction": "curved", "optimum": optimum, "turn": "peak" if curvature < 0 else "dip"}


def _caveat(finding: Finding) -> str:
    _, lower, upper, _ = finding["slope"]
    caveats = []
    if finding["level"] > 1 - CLAIM and finding["level"] + finding["probability"] >= CLAIM:
        caveats.append("cannot be told from the overall level")
    if finding["rests_on"] and finding["level"] + finding["probability"] > 0.5:
        caveats.append(f"rests on {finding['rests_on']}")
    if finding["probability"] >= CLAIM and finding["turn"] is None and lower < 0 < upper:
        caveats.append("has no clear slope of its own, only one beside the overall level")
    return "; ".join(caveats)
