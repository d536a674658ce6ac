"""Each learner's AUC beside the incumbent's, on the same data and folds.

Usage: python tests/benchmarks/accuracy.py LEARNER...
"""

import sys
import time

import numpy as np
import pandas as pd
import timesift as old
from common import ARTICLE_NET, GRAINS, Study, learner

import timesift_core as ts
from support import SHARED, their_folds, their_response


def planted(name):
    """The elastic net gets the article's ladders; the others 160 training units at one grain."""
    if name == "elasticnet":
        for mechanism in ("lag", "season", "event", "none"):
            for draw in (1, 2, 3):
                yield mechanism, Study(mechanism=mechanism, draw=draw), GRAINS
        return
    if name == "additive":  # the incumbent's takes five seconds a fit at twelve bins
        yield "lag", Study(variables=3, step_hours=24), ["month"]
        yield "season, rare", Study(mechanism="season", prevalence=0.12, step_hours=24), ["season"]
        return
    fine = "month" if name in ("linear", "envelope") else "week"
    yield "lag", Study(step_hours=24), [fine]
    yield "season, rare", Study(mechanism="season", prevalence=0.12, step_hours=24), ["month"]


class Stations(Study):
    """Spanish weather stations: is a station high, wet, northern, western?"""

    def __init__(self):
        table = pd.read_csv(SHARED / "data/aemet_stations/targets.csv", index_col="id")
        table = table[["altitude_m", "mean_log_precip", "latitude", "longitude"]]
        self.y = (table > table.quantile(0.6)).astype(int)
        series = pd.read_csv(SHARED / "data/aemet_stations/series.csv.gz", parse_dates=["time"])
        self.readings = series.rename(columns={"id": "unit", "temperature": "reading"})
        self.folds = ts.fold_map(self.y, 5)
        self.old_y, self.old_folds = their_response(self.y), their_folds(self.folds)


def compare(name):
    settings = ARTICLE_NET if name == "elasticnet" else {}
    grain = "season" if name == "additive" else "month"  # the incumbent needs more units for months
    real = [("stations", Stations(), [grain])] if SHARED.exists() else []
    rows = []
    for data, study, grains in [*planted(name), *real]:
        for side, library in (("ours", ts), ("theirs", old)):
            study.inputs(library)
            began = time.perf_counter()
            ladder = study.ladder(library, learner(library, name, **settings), grains)
            seconds = (time.perf_counter() - began) / len(grains)
            for row in pd.DataFrame(ladder.summary()).itertuples():
                mean = np.mean(ladder.predictions[f"{row.grain}|{row.learner}"])
                bias = mean - study.y.to_numpy().mean()
                rows.append((name, data, str(row.grain), side, row.score, bias, seconds))
    table = pd.DataFrame(
        rows, columns=["learner", "data", "grain", "side", "auc", "bias", "seconds"]
    )
    return table.pivot_table(index=["learner", "data", "grain"], columns="side", sort=False).round(
        3
    )


if __name__ == "__main__":
    for each in sys.argv[1:]:
        print(compare(each).to_string(), flush=True)
