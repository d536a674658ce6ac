"""Whether the default intervals and contrasts hold their level, by simulation.

Each draw has 200 units and three equally informative blocks of predictors, so every contrast is a
true null. The interval's target is the mean level over all draws of a design.

Usage: python tests/benchmarks/levels.py [DRAWS]
"""

import sys

import common  # noqa: F401
import joblib
import numpy as np
import pandas as pd

import timesift_core as ts
from support import matrix_of, ridge
from timesift_core.procedures.intervals import across_variables, shared_units

UNITS = 200


def draw(seed, responses, correlation, groups, signal):
    rng = np.random.default_rng([seed, responses, groups])
    group = np.arange(UNITS) % groups if groups else None

    def noise(columns):
        own = rng.normal(size=(UNITS, columns))
        return (own + rng.normal(size=(groups, columns))[group]) / np.sqrt(2) if groups else own

    x = {name: matrix_of(noise(12), name) for name in "abc"}
    driver = signal * sum(each.values[:, :1, 0] for each in x.values())
    latent = driver + np.sqrt(correlation) * noise(1) + np.sqrt(1 - correlation) * noise(responses)
    y = pd.DataFrame(latent > 0.5, x["a"].units)
    ladder = ts.grain_ladder(x, y, ridge, ts.fold_map(y, 5, group=group), n_jobs=1, verbose=False)
    scores = ladder.scores["a|ridge"]
    ours, plain = shared_units(scores, ladder.influence("a|ridge")), across_variables(scores)
    paired = ts.paired_contrast(ladder, "a|ridge", "b|ridge")["p_value"][0]
    ladder_wide = ts.grain_contrasts(ladder)["p_value"].min()
    return ours.center, *ours.limits().values(), *plain.limits().values(), paired, ladder_wide


def study(draws, *design):
    runs = joblib.Parallel(2)(joblib.delayed(draw)(seed, *design) for seed in range(draws))
    level, low, high, plain_low, plain_high, paired, ladder_wide = np.array(runs).T
    truth = level.mean()
    return {
        "covers": ((low <= truth) & (truth <= high)).mean(),
        "variables covers": ((plain_low <= truth) & (truth <= plain_high)).mean(),
        "paired rejects": (paired < 0.05).mean(),
        "grains reject": (ladder_wide < 0.05).mean(),
        "width": np.median(high - low),
    }


if __name__ == "__main__":
    designs = [
        (1, 0),
        (2, 0),
        (2, 0.8),
        *((j, r) for j in (3, 8) for r in (0, 0.5, 0.8)),
        (8, 0.999),
    ]
    table = {
        (groups, signal, *design): study(
            int(sys.argv[1]) if sys.argv[1:] else 400, *design, groups, signal
        )
        for groups, signal in ((0, 0), (0, 0.5), (40, 0.5), (20, 0.5), (10, 0.5), (5, 0))
        for design in designs
    }
    names = ["groups", "signal", "responses", "correlation"]
    print(pd.DataFrame(table).T.rename_axis(names).round(3).to_string())
