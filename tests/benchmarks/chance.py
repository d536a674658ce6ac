"""What each fold scheme and scope reads on noise: the mean level over 100 responses."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneOut, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

import timesift_core as ts
from timesift_core.registry import as_metric

UNITS = 60
SCHEMES = {
    "cv": ts.cv(5),
    "one group out": ts.grouped_cv(np.arange(UNITS) // 10, v="all"),
    "forward": ts.forward_cv(np.arange(UNITS) // 10),
    "ShuffleSplit": ShuffleSplit(5, test_size=0.25, random_state=0),
    "leave one out": LeaveOneOut(),
}
LEARNERS = {
    "elasticnet": "elasticnet",
    "tree": "tree",
    "forest": ts.forest(trees=50),
    "neighbours": KNeighborsClassifier(),
}


def levels(folds, seed):
    rng = np.random.default_rng(seed)
    x = ts.TimesiftMatrix.from_array(rng.normal(size=(UNITS, 8)))
    y = rng.random((UNITS, 25)) < 0.35
    ladder = ts.grain_ladder(x, y, LEARNERS, folds, verbose=False)
    for scope in ("cell", "pooled"):
        scored = ts.Ladder.of(ladder.design, as_metric(f"roc_auc:scope={scope}"), ladder.held_out)
        yield from ((scope, arm.learner, level) for arm, level in scored.levels.items())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = [
        (name, *row)
        for name, folds in SCHEMES.items()
        for seed in range(4)
        for row in levels(folds, seed)
    ]
    table = pd.DataFrame(rows, columns=["folds", "scope", "learner", "auc"])
    print(table.pivot_table("auc", ["folds", "scope"], "learner", sort=False).round(3))
