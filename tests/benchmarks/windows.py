"""How window() does on fresh units: on the simulator, on shapes it lacks, and on real data.

Usage: python tests/benchmarks/windows.py [distance] [ranges] [shapes] [real]
"""

import sys
import warnings

import numpy as np
import pandas as pd
import timesift as old
from common import GRAINS, Study, learner

import timesift_core as ts
from support import SHARED

DESIGNS = [(m, *level) for m in ("event", "lag", "season") for level in ((0.3, 0.9), (0.1, 0.8))]


def auc(y, p):
    return np.mean([ts.roc_auc(*pair) for pair in zip(np.asarray(y).T, np.asarray(p).T)])


def distance(draws=4):
    """The share of the way from the incumbent's elastic net at the true grain to the driver."""
    rows = []
    for mechanism, prevalence, ceiling in DESIGNS:
        fresh = Study(1000, mechanism, 8, prevalence, ceiling, draw=99)
        grain = fresh.sim.grain
        their_fresh = fresh.binned(old, grain)
        for draw in range(1, draws + 1):
            study = Study(200, mechanism, 8, prevalence, ceiling, draw=draw)
            theirs = old.fit_learner(
                learner(old, "elasticnet"), study.binned(old, grain), study.old_y
            )
            ours = ts.fit_learner("window", study.x["day"], study.y).predict(fresh.x["day"])
            driver = fresh.sim.driver
            scores = (auc(fresh.y, p) for p in (theirs.predict(their_fresh), ours, driver))
            rows.append((mechanism, prevalence, *scores))
    table = pd.DataFrame(rows, columns=["mechanism", "prevalence", "incumbent", "window", "driver"])
    means = table.groupby(["mechanism", "prevalence"]).mean()
    gains = means.sub(means["incumbent"], axis=0).sum()
    print(
        means.round(3),
        f"closed: {gains['window'] / gains['driver']:.1%}",
    )


def ranges(draws=12):
    """How often a reported window's 90% ranges hold the planted start, end and length."""
    rows = []
    for mechanism, prevalence, ceiling in [*DESIGNS, ("none", 0.3, 0.9), ("none", 0.1, 0.8)]:
        for draw in range(1, draws + 1):
            study = Study(200, mechanism, 8, prevalence, ceiling, draw=draw, step_hours=24)
            x = study.x["day"]
            windows = ts.window_profile(ts.fit_learner("window", x, study.y)).windows.query(
                "window == 1"
            )
            for row, weights in zip(windows.itertuples(), study.sim.weights.T):
                held = [np.nan] * 3
                if row.found and weights.any():
                    first, last = np.flatnonzero(weights)[[0, -1]]
                    truth = {
                        "start": x.bins[first],
                        "end": x.bins[last],
                        "length": last - first + 1,
                    }
                    held = [
                        getattr(row, f"{k}_lower") <= v <= getattr(row, f"{k}_upper")
                        for k, v in truth.items()
                    ]
                rows.append((mechanism, prevalence, row.found, *map(float, held)))
    table = pd.DataFrame(
        rows, columns=["mechanism", "prevalence", "found", "start", "end", "length"]
    )
    print(table.groupby(["mechanism", "prevalence"]).mean().round(3))


def drivers(days, at):
    """Signals that the simulator cannot plant, from [unit, day] values around day `at`."""
    centred, day = days - days.mean(axis=0), np.arange(days.shape[1])
    anomaly = centred - centred.mean(axis=1, keepdims=True)

    def box(start, length, values=anomaly):
        return values[:, start : start + length].mean(axis=1)

    return {
        "level": centred.mean(axis=1),
        "absolute window": box(at, 20, centred),
        "gaussian bump": anomaly @ np.exp(-0.5 * ((day - at) / 9) ** 2),
        "two windows": box(at, 10) + box((at + 150) % 340, 10),
        "warm, then cold": box(at, 14) - box(at + 14, 14),
        "trend": anomaly @ day,
        "optimum": -(box(at, 30, centred) ** 2),
        "coldest day": anomaly[:, at : at + 10].min(axis=1),
        "six scattered days": anomaly[:, (at + 53 * np.arange(6)) % 365].sum(axis=1),
    }


def shapes(draws=3):
    """window() on days, against the elastic net at whichever grain turns out best."""
    rows = []
    for draw in range(1, draws + 1):
        study, rng = Study(1200, "none", 1, draw=draw), np.random.default_rng(draw)
        train, test = np.arange(200), np.arange(200, 1200)
        by_response = [
            drivers(study.x["day"].values[..., 0], at) for at in rng.integers(20, 300, 6)
        ]
        for name in by_response[0]:
            z = np.column_stack([each[name] for each in by_response])
            y = rng.random(z.shape) < ts.expit(2 * (z - z.mean(axis=0)) / z.std(axis=0) - 1.2)
            for arm in [("window", "day"), *(("elasticnet", grain) for grain in GRAINS)]:
                x = study.x[arm[1]]
                p = ts.fit_learner(arm[0], x.take(train), y[train]).predict(x.take(test))
                rows.append((name, *arm, auc(y[test], p)))
    table = pd.DataFrame(rows, columns=["signal", "learner", "grain", "auc"])
    means = table.groupby(["signal", "learner", "grain"], sort=False).mean()
    print(means["auc"].groupby(["signal", "learner"], sort=False).max().unstack().round(3))


def real():
    winter = ts.grains("day", "week", "month", "season", recurring=("11-01", "04-30"))
    back = [ts.lookback("360 days", bins=bins) for bins in (360, 52, 12, 4)]
    dated, nests = {"target_time": "anchor"}, ts.grouped_cv("nest", 5, repeats=3)
    studies = [
        ("aemet_stations", "altitude_m", {"sift": GRAINS, "x": "temperature"}),
        ("aemet_stations", "mean_log_precip", {"sift": GRAINS, "x": "temperature"}),
        ("aspen_budburst", "budburst_doy", {"sift": winter, **dated}),
        (
            "fairywren_size",
            "size",
            {"sift": back, "x": "temperature", "resampling": nests, **dated},
        ),
    ]
    for name, y, options in studies:
        folder = SHARED / "data" / name
        run = ts.timesift(
            folder / "targets.csv",
            folder / "series.csv.gz",
            y=y,
            id="id",
            time="time",
            response="continuous",
            n_inner=None,
            learners=["elasticnet", "window:data=finest"],
            **{"resampling": ts.cv(5, repeats=3), **options},
        )
        print(name, y, run.candidates.groupby("learner")["score"].max().round(3).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["distance", "ranges", "shapes", "real"]:
        globals()[part]()
