"""Whether windows and their slopes hold their level in grouped studies, and how fast they are.

Each draw has 240 targets in 6 to 40 groups, and 60 daily bins. With "larch", a group is a year of
real temperature or rain, and its targets are dated within three weeks. With "planted", a group is a
site whose plots share half of their simulated weather. The group effect is 0, 20% or 50% of the
variance that no window explains. A planted window is a box that explains 30% of all variance.

Usage: python tests/benchmarks/window_slopes.py [levels] [patchy] [pairs] [mixed] [speed]
The comparison with lme4 needs Rscript on the PATH.
"""

import io
import itertools
import shutil
import subprocess
import sys
import time
import warnings

import attrs
import common  # noqa: F401
import joblib
import numpy as np
import pandas as pd

import timesift_core as ts
from support import SHARED, matrix_of

RESPONSES = ("continuous", "presence_absence", "count")
TARGETS = 240
DAYS = 60


def larch(sensor):
    series = pd.read_parquet(SHARED / "data/benchmark/treering_larch/series.parquet")
    return series.pivot(index=series.columns[0], columns="time", values=sensor).to_numpy()


def weather(source, group, rng):
    if source == "planted":
        sim = ts.simulate_records(
            TARGETS, days=DAYS, step_hours=24, sites=group.max() + 1, site_share=0.5,
            offset_sd=0.3, seed=rng.integers(10**6),
        )  # fmt: skip
        return sim.readings["reading"].to_numpy().reshape(DAYS, TARGETS).T
    years = rng.permutation(larch(source.removeprefix("larch ")))
    first = rng.integers(0, 280) + rng.integers(0, 21, TARGETS)
    return years[group[:, None], first[:, None] + np.arange(DAYS)]


def drawn(eta, response, rng):
    """Responses whose noise is about 1 on the scale of `eta`, and that scale on the link's."""
    if response == "continuous":
        return rng.normal(eta), 1
    if response == "count":
        return rng.poisson(np.exp(2 + 0.37 * eta)), 0.37
    return rng.random(len(eta)) < ts.expit(1.8 * eta - 0.5), 1.8


def windows_of(values, y, response, group):
    x = attrs.evolve(matrix_of(values, "day"), bin_days=np.ones(values.shape[1]))
    fit = ts.fit_learner("window", x, y, response, group=group, n_jobs=1)
    return ts.window_profile(fit).windows.iloc[0]


def one_draw(source, groups, share, response, planted, seed):
    rng = np.random.default_rng([seed, groups, int(100 * share)])
    group = np.arange(TARGETS) * groups // TARGETS
    values = weather(source, group, rng)
    length = rng.choice([5, 10, 20])
    start = rng.integers(0, DAYS - length)
    box = values[:, start : start + length].mean(axis=1)
    slope = planted * np.sqrt(0.3 / 0.7 / (1 - share)) / box.std()
    effects = rng.normal(0, np.sqrt(share / (1 - share)), groups)
    y, scale = drawn(slope * (box - box.mean()) + effects[group], response, rng)
    row = windows_of(values, y, response, group)
    held = [np.nan] * 4
    if row["found"] and planted:
        truth = {
            "start": start,
            "end": start + length - 1,
            "length": length,
            "slope": scale * slope,
        }
        ends = {name: [row[f"{name}_{side}"] for side in ("lower", "upper")] for name in truth}
        ends.update({name: [int(each[1:]) for each in ends[name]] for name in ("start", "end")})
        held = [ends[name][0] <= value <= ends[name][1] for name, value in truth.items()]
    return source, groups, share, response, planted, row["found"], *map(float, held)


def levels(draws=8):
    sources = ("planted", "larch temp", "larch precip")
    designs = itertools.product(
        sources, (6, 15, 40), (0, 0.2, 0.5), RESPONSES, (0, 1), range(draws)
    )
    rows = joblib.Parallel(2)(
        joblib.delayed(one_draw)(*each[:-1], seed) for seed, each in enumerate(designs)
    )
    design = ["weather", "groups", "group effect", "response"]
    table = pd.DataFrame(
        rows, columns=[*design, "planted", "found", "start", "end", "length", "slope"]
    )
    null, planted = (table[table["planted"] == each] for each in (0, 1))
    for factor in design:
        figures = planted.groupby(factor)[["found", "start", "end", "length", "slope"]].mean()
        print(figures.assign(null=null.groupby(factor)["found"].mean()).round(3), "\n")


def patchy(draws=100):
    """A species that is absent from two thirds of 40 sites, and varies among the others' plots."""
    sites = np.arange(320) // 8
    for response, planted in itertools.product(("presence_absence", "cover", "count"), (0, 1)):
        found = []
        for rng in map(np.random.default_rng, range(draws)):
            values = rng.normal(size=(320, 40))
            eta = planted * values[:, 10:18].sum(axis=1) / np.sqrt(8)
            cover = rng.beta(4 * ts.expit(eta - 1), 4 * ts.expit(1 - eta))
            y = cover if response == "cover" else drawn(eta, response, rng)[0]
            found.append(windows_of(values, y * (sites % 3 == 0), response, sites)["found"])
        print(response, "planted" if planted else "null", np.mean(found))


def pairs(draws=200):
    """How often the interval holds a slope of 1.5 on log-odds, in 100 very small groups."""
    for size, sd in itertools.product((2, 3), (0, 1, 2)):
        group = np.repeat(np.arange(100), size)
        held = []
        for rng in map(np.random.default_rng, range(draws)):
            x = rng.normal(size=100)[group] + 0.7 * rng.normal(size=len(group))
            y = rng.random(len(x)) < ts.expit(1.5 * x + rng.normal(0, sd, 100)[group])
            row = windows_of(x[:, None], y, "presence_absence", group)
            held.append(row["slope_lower"] < 1.5 < row["slope_upper"])
        print(f"groups of {size}, sd {sd}: {np.mean(held)}")


def nestlings(rng, targets=2000, days=365):
    """Nests within years; each nest is measured on a day of its own."""
    nest = np.sort(rng.integers(0, targets // 4, targets))
    year = nest * 25 // (targets // 4)
    first = rng.integers(0, 30, targets // 4)[nest]
    values = rng.normal(size=(25, days + 30))[year[:, None], first[:, None] + np.arange(days)]
    table = pd.DataFrame({"year": year, "nest": nest, "box": values[:, 20:30].mean(axis=1)})
    eta = table["box"] + rng.normal(0, 0.5, 25)[year] + rng.normal(0, 0.4, targets // 4)[nest]
    return values, table, eta.to_numpy()


def lme4_fit(table, response):
    family = {"presence_absence": "binomial", "count": "poisson"}.get(response)
    model = "y ~ box + (1 | year) + (1 | nest), d"
    call = f"glmer({model}, {family})" if family else f"lmer({model})"
    code = (
        f"library(lme4); d <- read.csv('stdin'); m <- {call}; "
        f"cat(coef(summary(m))['box', 1:2], system.time({call})[3])"
    )
    done = subprocess.run(
        ["Rscript", "-e", code], input=table.to_csv(), capture_output=True, text=True
    )
    return np.loadtxt(io.StringIO(done.stdout))


def mixed(draws=3):
    """Our slope and standard error for a fixed window, as shares of lme4's."""
    for response, draw in itertools.product(RESPONSES, range(draws)):
        rng = np.random.default_rng(draw)
        _, table, eta = nestlings(rng)
        table["y"] = drawn(eta, response, rng)[0].astype(float)
        row = windows_of(
            table[["box"]].to_numpy(), table["y"].to_numpy(), response, table[["year", "nest"]]
        )
        print(
            response,
            (row[["slope", "slope_se"]].to_numpy(float) / lme4_fit(table, response)[:2]).round(3),
        )


def speed():
    for response in RESPONSES:
        rng = np.random.default_rng(0)
        values, table, eta = nestlings(rng)
        table["y"] = drawn(eta, response, rng)[0].astype(float)
        seconds = []
        for _ in range(2):
            began = time.perf_counter()
            windows_of(values, table["y"].to_numpy(), response, table[["year", "nest"]])
            seconds.append(time.perf_counter() - began)
        one = lme4_fit(table, response)[2] if shutil.which("Rscript") else np.nan
        print(f"{response}: {min(seconds):.2f} s; lme4 takes {one:.3f} s for each of 66,795 boxes")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["levels", "patchy", "pairs", "mixed", "speed"]:
        globals()[part]()
