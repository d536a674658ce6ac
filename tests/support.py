"""What the tests and benchmarks share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import timesift_core as ts

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
GRAINS = ["day", "week", "month"]


def shared(name):
    """A file of the reference material that may lie beside the checkout."""
    if not (SHARED / name).exists():
        pytest.skip("the reference material is not beside this checkout")
    return SHARED / name


def conformance(name):
    return pd.read_csv(shared(f"conformance/{name}.csv"))


def incumbent():
    return pytest.importorskip("timesift")


def their_response(y):
    return incumbent().Response(y.to_numpy(float), tuple(y.index), tuple(y.columns))


def their_folds(folds):
    group = None if folds.group is None else tuple(folds.group)
    return incumbent().Folds(folds.fold, folds.units, group is not None, group)


def fit_ridge(x, y, penalty=20.0):
    table = x.values.reshape(len(x.values), -1)
    centred = table - table.mean(0)
    if table.shape[1] < len(table):
        beta = np.linalg.solve(centred.T @ centred + penalty * np.eye(table.shape[1]), centred.T)
    else:
        beta = np.linalg.solve(centred @ centred.T + penalty * np.eye(len(table)), centred).T
    return table.mean(0), beta @ (y - y.mean(0)), y.mean(0)


def predict_linear(model, x):
    centre, beta, level = model
    return (x.values.reshape(len(x.values), -1) - centre) @ beta + level


def predict_ridge(model, x):
    return 1 / (1 + np.exp(-4 * (predict_linear(model, x) - 0.5)))


ridge = ts.learner("ridge", fit_ridge, predict_ridge, releases_gil=True)
numeric_ridge = ts.learner("ridge", fit_ridge, predict_linear, releases_gil=True)


def their_ridge():
    return incumbent().Learner("ridge", fit_ridge, predict_ridge, multi="joint")


def readings(units=("a", "b", "c"), start="2021-01-01", periods=24 * 60, freq="h", seed=0, tz=None):
    """A complete long table of `id`, `time` and `temp`."""
    times = pd.date_range(start, periods=periods, freq=freq, tz=tz)
    table = pd.MultiIndex.from_product([list(units), times], names=["id", "time"]).to_frame(
        index=False
    )
    return table.assign(temp=np.random.default_rng(seed).normal(5, 3, len(table)).round(3))


def binned(table, grain="day", **options):
    return ts.grain_matrix(table, "id", "time", options.pop("value", "temp"), grain, **options)


def matrix_of(values, grain="week"):
    """A one-channel matrix from a [unit, bin] array."""
    units = [f"u{at:04}" for at in range(len(values))]
    bins = [f"b{at}" for at in range(values.shape[1])]
    return ts.TimesiftMatrix(values[:, :, None], units, bins, ["mean"], grain)


def command(*words, **options):
    """Run the `timesift` command in a process of its own."""
    script = Path(sys.executable).with_name("timesift")
    return subprocess.run([script, *map(str, words)], capture_output=True, text=True, **options)


def python(code, env=None, cwd=None):
    """Run a script in a process of its own."""
    words = [sys.executable, "-B", "-c", code]
    return subprocess.run(words, env=env, cwd=cwd, capture_output=True, text=True)


def installed(site, packs):
    """An environment in which these packs, given as their source by name, are installed."""
    for name, source in packs.items():
        info = site / f"{name}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[timesift_core]\n{name} = {name}\n")
        (site / f"{name}.py").write_text(source)
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    return {**os.environ, "PYTHONPATH": path}


def run_on(sim, targets=None, **options):
    """A quick run on a simulated study."""
    targets = sim.y.reset_index() if targets is None else targets
    defaults = {"y": "v*", "learners": ridge, "sift": GRAINS, "resampling": ts.cv(5), "n_inner": 3}
    return ts.timesift(targets, sim.readings, id="unit", time="time", **{**defaults, **options})
