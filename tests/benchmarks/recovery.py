"""Whether the procedures recover a planted truth, beside the incumbent.

Usage: python tests/benchmarks/recovery.py [grains] [selection] [permutation]
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import timesift as old
from common import ARTICLE_NET, Study, learner
from windows import auc

import timesift_core as ts
from support import ridge, run_on


def grains(draws=10, their_draws=3):
    """How often the ladder peaks at the planted grain. The incumbent sees the first draws."""
    rows = []
    for units in (100, 200, 800):
        for mechanism in ("event", "lag", "season"):
            for draw in range(1, draws + 1):
                study = Study(units, mechanism, 4, 0.3, 0.85, draw=draw, step_hours=24)
                for library in (ts, old) if draw <= their_draws else (ts,):
                    summary = pd.DataFrame(
                        study.ladder(
                            library, learner(library, "elasticnet", **ARTICLE_NET)
                        ).summary()
                    )
                    rows.append(
                        (
                            mechanism,
                            units,
                            library.__name__,
                            summary.query("best")["grain"].item() == study.sim.grain,
                        )
                    )
    table = pd.DataFrame(rows, columns=["mechanism", "units", "library", "found"])
    print(table.pivot_table("found", ["mechanism", "units"], "library").round(2))


def _selection(mechanism, draw):
    options = {"days": 182, "step_hours": 24}
    study, fresh = (
        Study(n, mechanism, 4, 0.3, 0.8, draw=at, **options) for n, at in ((200, draw), (3000, 0))
    )
    chosen = ts.select_grain(
        study.x,
        study.y,
        ridge,
        study.folds,
        n_inner=3,
        interval="nested_cv",
        n_jobs=1,
        verbose=False,
    )
    truth = auc(fresh.y, chosen.final["fit"].predict(fresh.x[chosen.final["grain"]]))
    best = study.ladder(ts, ridge, n_jobs=1).summary()["score"].max()
    rows = chosen.estimate.query("metric == 'roc_auc'")
    return rows.assign(mechanism=mechanism, truth=truth, best=best)


def selection(draws=60):
    """Scores and intervals against the final fit's AUC on 3,000 fresh units.

    With this learner the incumbent's "variables" and nested intervals equal ours to 1e-8.
    """
    jobs = (
        joblib.delayed(_selection)(m, draw) for m in ("none", "lag") for draw in range(1, draws + 1)
    )
    table = pd.concat(joblib.Parallel(2)(jobs))
    table = table.assign(
        best_arm_bias=table["best"] - table["truth"],
        bias=table["center"] - table["truth"],
        covers=table["truth"].between(table["lower"], table["upper"]),
    )
    print(
        table.groupby(["mechanism", "interval"])[["best_arm_bias", "bias", "covers"]]
        .mean()
        .round(3)
    )


def _null_p(draw, grouped):
    sim = ts.simulate_records(80, "none", 3, 0.35, days=42, step_hours=24, draw=draw)
    rng, targets = np.random.default_rng(draw), sim.y.reset_index()
    if grouped:  # unequal groups whose members share a logger and, mostly, their species
        targets = targets.iloc[np.repeat(np.arange(30), rng.integers(1, 7, 30))].reset_index(
            drop=True
        )
        targets[sim.y.columns] ^= rng.random((len(targets), 3)) < 0.1
    run = run_on(
        sim,
        targets,
        sift=["week", "month"],
        resampling=ts.cv(3),
        n_inner=2,
        ensemble=False,
        n_jobs=1,
        verbose=False,
    )
    return ts.permutation_test(run, 19, draw, verbose=False, n_jobs=1).p_value


def permutation(draws=300):
    for grouped in (False, True):
        p = joblib.Parallel(2)(joblib.delayed(_null_p)(draw, grouped) for draw in range(draws))
        print(f"grouped={grouped}: rejects {np.mean(np.array(p) <= 0.05):.1%} of {draws}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["grains", "selection", "permutation"]:
        globals()[part]()
