"""The default run on nine real data sets and on planted records, beside outside methods.

Each real set is a folder with targets.parquet, series.parquet, folds.csv and meta.json. The outside
methods read the finest grain on the same folds, and run if AEON_PYTHON names a Python with aeon,
torch and lightgbm.

Usage: python tests/benchmarks/real_data.py real [FOLDER] | planted [DRAWS] | rare
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import timesift_core as ts

SETS = Path(__file__).parents[3] / "shared/data/benchmark"
GRAINS = ts.grains("day", "week", "month", "season", year_start="09-01")
PLANTED_AT = {"event": "day", "lag": "week", "season": "season"}


def run_on(folder):
    meta = json.loads((folder / "meta.json").read_text())
    fold = pd.read_csv(folder / "folds.csv", dtype={"id": str}).set_index("id")["fold"]
    return ts.timesift(
        folder / "targets.parquet", folder / "series.parquet", y=meta["responses"], id="id",
        x=meta["values"], sift=meta["sift"], group=meta["group"], response=meta["head"],
        resampling=fold, verbose=False,
    )  # fmt: skip


def outside_scores(run):
    if "AEON_PYTHON" not in os.environ:
        return {}
    design = run.ladder.design
    finest = max((arm.x for arm in run.ladder.arms.values()), key=lambda x: len(x.bins))
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/in.npz", f"{folder}/out.npz"]
        x = finest.values.transpose(0, 2, 1)
        np.savez(files[0], x=x, y=design.y.values, fold=run.folds.fold)
        script = Path(__file__).with_name("outside_methods.py")
        subprocess.run([os.environ["AEON_PYTHON"], script, *files], check=True)
        scores = {
            name: design.score(values[None], run.ladder.scorer)
            for name, values in np.load(files[1]).items()
        }
    return {name: np.nanmean(np.nanmean(own, axis=1)) for name, own in scores.items()}


def scores_of(run):
    finest = run.candidates.sort_values("bins").groupby("learner")["score"].last()
    return {
        "Default run": run.headline()["score"],
        "Single choice": run.headline("selected")["score"],
        **finest,
        **outside_scores(run),
    }


def show(table):
    print("| |", " | ".join(table), "|\n|---|" + "--:|" * table.shape[1])
    for name, row in table.iterrows():
        print(f"| {name} |", " | ".join(f"{value:.3f}" for value in row), "|")


def real(folder=SETS):
    runs = {each.name: run_on(each) for each in sorted(Path(folder).glob("*/"))}
    table = pd.DataFrame({name: scores_of(run) for name, run in runs.items()}).T
    table.loc["Mean"] = table.mean()
    show(table)
    for name, run in runs.items():
        print(f"{name}: {run.verdict}")


def planted_run(mechanism, draw, prevalence=0.3, **more):
    warnings.simplefilter("ignore")
    sim = ts.simulate_records(200, mechanism, 4, prevalence, 0.85, step_hours=24, draw=draw)
    return sim, ts.timesift(
        sim.y.reset_index(), sim.readings, y="v*", id="unit", sift=GRAINS, resampling=ts.cv(v=5),
        seed=draw, verbose=False, n_jobs=1, **more,
    )  # fmt: skip


def one_draw(mechanism, draw):
    _, run = planted_run(mechanism, draw)
    return {
        "Default run": run.headline()["score"],
        "window alone": run.ladder.levels["day|window"],
        "Grain found": run.best_grain == PLANTED_AT[mechanism],
    }


def planted(draws=20):
    rows = {}
    for mechanism in PLANTED_AT:
        jobs = (joblib.delayed(one_draw)(mechanism, draw) for draw in range(1, 1 + int(draws)))
        rows[mechanism] = pd.DataFrame(joblib.Parallel(2)(jobs)).mean()
        first = planted_run(mechanism, 1)[1]
        outside = outside_scores(first).values()
        lead = first.headline()["score"] - max(outside, default=np.nan)
        rows[mechanism]["Lead over the best outside method, first draw"] = lead
    show(pd.DataFrame(rows).T)


def rare():
    """The largest gap between a response's mean held-out prediction and its prevalence."""
    gaps = []
    for draw, mechanism in enumerate([*PLANTED_AT, "none"] * 2, 1):
        sim, run = planted_run(mechanism, draw, prevalence=0.05)
        tables = {"ensemble": run.held_out, **run.oof}
        gaps.append({name: (p.mean() - sim.y.mean()).abs().max() for name, p in tables.items()})
    print(pd.DataFrame(gaps).max().round(3).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"real": real, "planted": planted, "rare": rare}[sys.argv[1]](*sys.argv[2:])
