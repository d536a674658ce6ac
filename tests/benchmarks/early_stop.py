"""How often leaving the penalty path early changes the elastic net's chosen penalty."""

import itertools

import numpy as np
import pandas as pd

import timesift_core as ts

SIGNALS = {"null": ("none", 0.8), "weak": ("lag", 0.65), "strong": ("event", 0.9)}
SETTINGS = {"defaults": {}, "article": {"n_inner": 5, "n_lambda": 50, "tol": 1e-6}}

rows = []
for (signal, (mechanism, auc)), prevalence in itertools.product(SIGNALS.items(), (0.1, 0.3)):
    sim = ts.simulate_records(160, mechanism, 30, prevalence, auc, step_hours=24, seed=11)
    grains = ["day", "week", "month", "season"]
    matrices = ts.grain_matrix(sim.readings, "unit", "time", "reading", grains, year_start="09-01")
    for x, (name, settings) in itertools.product(matrices.values(), SETTINGS.items()):
        early, whole = (
            ts.fit_learner(ts.elasticnet(**settings, **more), x, sim.y).model.values()
            for more in ({}, {"patience": 0})
        )
        same = [np.isclose(a.penalty, b.penalty, equal_nan=True) for a, b in zip(early, whole)]
        rows += [(name, signal, not each) for each in same]
table = pd.DataFrame(rows, columns=["settings", "signal", "changed"])
print(table.groupby(["settings", "signal"])["changed"].agg(["mean", "size"]))
