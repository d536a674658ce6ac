"""Results of every stored kind, and the figures that each must give for good.

As a script, it adds the files that a folder lacks, with their figures:
python tests/stored_results.py tests/stored/format-N
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import timesift_core as ts

INPUTS = Path(__file__).parent / "stored/format-1"
SERIES = INPUTS / "series.csv"
NET = "elasticnet:n_inner=3,s=lambda.min"
HEADS = ("continuous", "abundance", "count", "ordinal")


def targets():
    """The stored plots, with a place, a date and a response for every head."""
    table = pd.read_csv(INPUTS / "targets.csv")
    warmth = pd.read_csv(SERIES).groupby("unit")["reading"].mean().to_numpy()
    row = np.arange(len(table))
    level = warmth - warmth.min() + np.sin(row) ** 2
    return table.assign(
        lon=9 + row // 4 % 5 + 0.01 * (row % 4),
        lat=46 + row // 20 + 0.01 * (row % 3),
        site=row // 4,
        seen=np.where(row % 2, "2021-09-20", "2021-09-18"),
        continuous=level - 2,
        abundance=(level - 1).clip(0),
        count=np.round(2 * level),
        ordinal=np.round(level),
        habitat=pd.qcut(level, 3, ["bog", "heath", "wood"]).astype(str),
        cover=100 * (level - 1).clip(0) / level.max(),
        area=1 + row % 3,
        effort=np.cos(row) / 4,
        year=2018 + row % 4,
    )


def two_years():
    """The targets and their readings, once more a year later."""
    table = targets()
    series = pd.read_csv(SERIES)
    later = series.assign(
        time=series["time"].str.replace("2021", "2022"), reading=-series["reading"]
    )
    again = table.assign(seen=table["seen"].str.replace("2021", "2022"))
    return pd.concat([table, again], ignore_index=True), pd.concat([series, later])


def matrices():
    return ts.grain_matrix(SERIES, "unit", "time", "reading", ["3 days", "week"])


def responses():
    return targets().set_index("unit")[["v01", "v02"]]


def run(**changes):
    usual = {"y": "v*", "id": "unit", "learners": NET, "sift": ["3 days", "week"], "n_inner": 2}
    return ts.timesift(targets(), SERIES, **{**usual, "resampling": ts.cv(v=3), **changes})


def ladder():
    learners = {"net": NET, "tuned": ts.tune("tree", {"cp": [0.01, 0.1]}, n_inner=2)}
    return ts.grain_ladder(
        matrices(), responses(), learners, ts.cv(v=4), keep_fits=True, interval="nested_cv"
    )


def selection():
    return ts.select_grain(
        matrices(),
        responses(),
        NET,
        ts.cv(v=4),
        n_inner=2,
        cut_rule="youden",
        interval="nested_cv",
        compare=ladder(),
    )


MAKERS = {
    "ladder": ladder,
    "selection": selection,
    "fit": lambda: ts.fit_learner(NET, matrices()["3 days"], responses()),
    "lookbacks": lambda: run(
        target_time="seen",
        sift=[ts.lookback("6 days", bins=3), ts.lookback("4 days", lag="2 days")],
        resampling=ts.grouped_cv("site", v=3, repeats=2),
        ensemble="committee",
    ),
    "recurring": lambda: run(
        sift=ts.grains("day", "week", recurring=("09-06", "09-19")),
        learners=[NET, "window:data=finest"],
        ensemble=ts.ensemble("weighted", decay=2),
        tz="UTC",
    ),
    "multigrain": lambda: run(
        sift=[ts.multigrain(["3 days", "week"]), ts.grain("week", ["min", "percentile:q=80"])],
        learners=[NET, LogisticRegression()],
        static="soil",
        choose="coarsest_adequate",
        keep_fits=True,
    ),
    "spatial": lambda: run(
        coords=("lon", "lat"),
        resampling=ts.spatial_cv(v=3, buffer=5),
        learners=["maxent", "mars", "additive", "linear", "discriminant", "envelope"],
        sift="week",
    ),
    **{head: lambda head=head: run(y=head, response=head) for head in HEADS},
}
SINCE_FORMAT_3 = {
    "classes": lambda: run(
        y="habitat", response="multiclass", learners=[NET, "tree", "boosting:trees=5"], sift="week"
    ),
    "cover": lambda: run(
        y="cover", response="cover", weights="area", learners=ts.pipeline(ts.pca(2), NET)
    ),
    "forward": lambda: run(
        y="count", response="negative_binomial", offset="effort", resampling=ts.forward_cv("year")
    ),
    "splitter": lambda: run(
        learners=ts.pipeline(StandardScaler(), KNeighborsClassifier()),
        resampling=ShuffleSplit(3, test_size=0.3),
    ),
}
SINCE_FORMAT_4 = {
    "crossed": lambda: run(
        y="continuous",
        response="continuous",
        group=["site", "year"],
        static="soil",
        resampling=ts.cv(v=2),
        n_inner=2,
    ),
    "two years": lambda: ts.timesift(
        *two_years(),
        y="v*",
        id="unit",
        target_time="seen",
        learners=NET,
        sift=ts.lookbacks("4 days", "6 days"),
        resampling=ts.cv(v=3),
        n_inner=2,
    ),
}
SINCE_FORMAT_5 = {
    "cleaned": lambda: ts.timesift(
        targets().melt("unit", ["v01", "v02"], "taxon").query("value > 0"),
        SERIES,
        id="unit",
        species="taxon",
        min_presences=2,
        learners=NET,
        sift=ts.grains("day", "week", stats={"stem": ["mean", "max"]}),
        resampling=ts.cv(v=3),
        n_inner=2,
        plots={"serial": targets()["unit"], "plot": targets()["unit"], "from": "2021-09-02"},
        period=(None, "2021-09-17"),
        exclude={"from": ["2021-09-08"], "to": ["2021-09-08"]},
        derive="dendrometer:counts=reading",
        names={"dendrometer": "stem"},
        gaps={"stem": "drop"},
    ),
    "defaults": lambda: run(learners=None, n_inner="auto", resampling=ts.cv(v=5), sift="3 days"),
    "shapes": lambda: run(
        y="count",
        response="count",
        offset="effort",
        coords=("lon", "lat"),
        learners=["extra_trees:trees=9", "kernel:spatial=True", ts.pipeline("shape_features", NET)],
        sift="week",
    ),
}
SINCE = {3: SINCE_FORMAT_3, 4: SINCE_FORMAT_4, 5: SINCE_FORMAT_5}
MAKERS.update({name: make for makers in SINCE.values() for name, make in makers.items()})
FIRST_FORMAT = {name: version for version, makers in SINCE.items() for name in makers}


def ladder_figures(ladder):
    first, *_, last = [*ladder.predictions] * 2
    found = {
        "arms": list(ladder.predictions),
        "cells": ladder.table.drop(columns="seconds"),
        "folds": ladder.folds.fold,
        "training": [ladder.folds.train(label) for label in ladder.folds.labels][-1],
        "held out": np.array(list(ladder.predictions.values()))[:, :5],
        "contrast": ts.paired_contrast(ladder, first, last),
    }
    if ladder.ncv:
        found["nested contrast"] = ts.paired_contrast(ladder, first, last, "nested_cv")
    if ladder.fits:
        found["occlusion"] = ts.occlusion(ladder, first, permutations=2)
    return found


def figures(result):
    """What a user can read off a result, as flat lists of numbers and text."""
    if isinstance(result, ts.Fit):
        found = {"predictions": result.predict(matrices()["3 days"])}
    elif isinstance(result, ts.Ladder):
        found = ladder_figures(result)
    else:
        found = ladder_figures(result.ladder)
        found.update(estimate=result.estimate, selected=result.selected, inner=result.inner)
        found["chance"] = result.chance
    if isinstance(result, ts.Selection):
        found.update(compared=result.contrast, cuts=result.thresholds, nested=result.nested_cv)
        found["at the cuts"] = result.cut_scores.table.drop(columns="seconds")
        found["final"] = result.final["fit"].predict(matrices()[result.final["grain"]])
    if isinstance(result, ts.Run):
        found.update(choice=result.choice, fold_weights=result.fold_weights)
        if result.gain is not None:
            found.update(gain=result.gain, each=result.by_response, baseline=result.baseline)
        found["weights"] = list(result.weights.values())
        for candidate in ("ensemble", *result.candidates["candidate"]):
            found[candidate] = result.predict(targets()[:5], SERIES, candidate)
    return {name: np.array(value, object).ravel().tolist() for name, value in found.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.TimesiftWarning)
    for name, make in MAKERS.items():
        path = Path(sys.argv[1], f"{name}.timesift")
        if not path.exists():
            result = make()
            ts.save(result, path)
            path.with_suffix(".json").write_text(json.dumps(figures(result)) + "\n")
