"""How often `record_matters` is true on study designs with and without a signal.

Every run has one response, the default learners, folds and inner search, and a February of daily
readings, in which a season is the same as the month. The signal is four fading weeks: an R² of 0.5,
or for presence an AUC of 0.9. The interval's target is the mean gain over the draws of its design.

Usage: [LEARNER=elasticnet] python tests/benchmarks/verdicts.py [DRAWS] [PATTERN...]

A LEARNER runs alone, without an ensemble, in about a twentieth of the time.
"""

import fnmatch
import os
import sys
import warnings

import joblib
import numpy as np

import timesift_core as ts

RESPONSES = ("presence_absence", "continuous", "count")
USUAL = {
    "variables": 1,
    "prevalence": 0.4,
    "auc": 0.9,
    "from_": "2021-02-01",
    "days": 28,
    "step_hours": 24,
}
EFFECTS = {"site_effect": 1, "year_effect": 1}
SMALL = {"n": 8, "years": 16, **EFFECTS}
LARGE = {"n": 30, "years": 25, **EFFECTS}
SIGNAL = {"mechanism": "lag", "offset_sd": 0.3, "offset_effect": 1}
WEAK = {"n": 100, **SIGNAL, "r_squared": 0.2, "auc": 0.78}
DESIGNS = {
    "null, 100 independent plots": {"n": 100},
    "null, 120 plots in 12 sites": {"n": 120, "sites": 12, "site_effect": 1.5},
    "null, 8 x 16": SMALL,
    "null, 8 x 16, 60% surveyed": {**SMALL, "surveyed": 0.6},
    "null, 30 x 25": LARGE,
    "null, 30 x 25, 30% surveyed": {**LARGE, "surveyed": 0.3},
    "null, 40 x 3": {"n": 40, "years": 3, **EFFECTS},
    "null, one station, 10 x 16": {"n": 10, "years": 16, "station": True, "year_effect": 1},
    "null, straight covariate": {"n": 100, "covariate": "straight", "covariate_effect": 1.5},
    "null, curved covariate": {"n": 100, "covariate": "curved", "covariate_effect": 1.5},
    "signal, 8 x 16": {**SMALL, **SIGNAL},
    "signal, 8 x 16, 112 days": {**SMALL, **SIGNAL, "days": 112},
    "signal, 30 x 25": {**LARGE, **SIGNAL},
    "weak signal, 100 independent plots": WEAK,
}


def run_of(design, response, draw, **more):
    if response == "count" and design.get("mechanism") and "r_squared" not in design:
        design = {**design, "r_squared": 0.83}  # Poisson's own noise brings that down to 0.5
    sim = ts.simulate_records(**{**USUAL, **design}, response=response, draw=draw)
    grains = ts.grains("day", "week", "month", recurring=sim.span or False)
    columns = {"target_time": "date", "group": "site", "static": "covariate"}
    given = {argument: name for argument, name in columns.items() if name in sim.targets}
    return ts.timesift(
        sim.targets, sim.readings, y="v01", id="unit", sift=grains, response=response,
        verbose=False, n_jobs=1, seed=draw, **given, **more,
    )  # fmt: skip


def one_draw(design, response, draw):
    warnings.simplefilter("ignore")
    alone = (
        {"learners": os.environ["LEARNER"], "ensemble": False} if "LEARNER" in os.environ else {}
    )
    run = run_of(design, response, draw, **alone)
    return run.record_matters, *run.gain[["diff", "lower", "upper"]]


if __name__ == "__main__":
    draws = int(sys.argv[1]) if sys.argv[1:] else 200
    print("| Design | Response | Record matters | Mean gain | Covers |\n|---|---|--:|--:|--:|")
    for name, design in DESIGNS.items():
        for response in RESPONSES:
            if any(fnmatch.fnmatch(f"{name}, {response}", each) for each in sys.argv[2:] or ["*"]):
                jobs = (joblib.delayed(one_draw)(design, response, at) for at in range(draws))
                matters, gain, lower, upper = np.array(joblib.Parallel(2)(jobs), float).T
                truth = np.nanmean(gain)
                covers = ((lower <= truth) & (truth <= upper)).mean()
                figures = f"{matters.mean():.1%} | {truth:.3f} | {covers:.1%}"
                print(f"| {name} | {response} | {figures} |", flush=True)
