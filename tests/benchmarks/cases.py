"""The cases of speed.py. Each prepares its input and returns (ours, {peer: theirs})."""

import atexit
import functools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import timesift as old
import xarray as xr
from common import ARTICLE_NET, COLUMNS, GRAINS, Study, learner

import timesift_core as ts
from support import ridge, their_ridge

CASES = {}
SCRATCH = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, SCRATCH)
SIZES = {
    "small": functools.cache(lambda: Study(60, "event", 3, days=120, step_hours=12)),
    "article": functools.cache(Study),
    "study": functools.cache(lambda: Study(894, "season", 101, 0.1, 0.8, days=1096, step_hours=24)),
}


def case(name, sizes=None):
    """Register `prepare()`, or `prepare(study)` once for each size."""

    def register(prepare):
        for size in sizes.split() if sizes else ():
            CASES[f"{size} {name}"] = lambda size=size: prepare(SIZES[size]())
        if not sizes:
            CASES[name] = prepare
        return prepare

    return register


def both(call):
    """`call(library)` for each library."""
    return lambda: call(ts), {"timesift": lambda: call(old)}


def paired(name, sizes="small article"):
    """Register `prepare(study, library)`, which returns the work to time in that library."""

    def register(prepare):
        case(name, sizes)(lambda study: (prepare(study, ts), {"timesift": prepare(study, old)}))
        return prepare

    return register


def net(library):
    return learner(library, "elasticnet", **ARTICLE_NET)


def cheap(library):
    return ridge if library is ts else their_ridge()


def one_call(study, library, learners=None, **more):
    return library.timesift(
        study.targets,
        study.readings,
        y="v*",
        id="unit",
        time="time",
        learners=learners or net(library),
        sift=library.grains(*GRAINS, year_start="09-01"),
        resampling=library.cv(v=5),
        n_inner=3,
        verbose=False,
        **more,
    )


@functools.cache
def finished(study, library):
    return one_call(study, library, keep_fits=True)


@functools.cache
def ridge_ladder(study, library):
    return study.ladder(library, cheap(library))


def ladder_case(name, sizes, make, grains=GRAINS, **more):
    @paired(name, sizes)
    def prepare(study, library):
        study.inputs(library)
        return lambda: study.ladder(library, make(library), grains, **more)


ladder_case("ladder, the article's net", "small article", net)
ladder_case("ladder, default net", "small article", lambda library: learner(library, "elasticnet"))
for name in ("forest", "tree", "boosting", "mlp", "cnn"):
    ladder_case(
        f"ladder, {name}", "article", functools.partial(learner, name=name), ["week", "month"]
    )
ladder_case("ladder, rescnn", "small", functools.partial(learner, name="rescnn"), ["week"])


@paired("simulate_records", "small article study")
def _(study, library):
    design = {
        key: study.sim.design[key] for key in ("n", "mechanism", "variables", "days", "step_hours")
    }
    return lambda: library.simulate_records(**design)


@paired("grain_matrix", "small article study")
def _(study, library):
    return lambda: study.binned(library)


@paired("lookback_matrix", "small article study")
def _(study, library):
    at = pd.DataFrame({"id": study.y.index, "at": pd.Timestamp("2021-12-20")})
    return lambda: library.lookback_matrix(study.readings, *COLUMNS, at, "90 days", bins=9)


@paired("fold_map and scorable_cells", "article study")
def _(study, library):
    y = study.y if library is ts else study.old_y
    return lambda: library.scorable_cells(y, library.fold_map(y, 5))


@paired("score_predictions", "article study")
def _(study, library):
    _, y, folds = study.inputs(library)
    return lambda: library.score_predictions(y, ts.expit(study.sim.driver), folds)


@paired("timesift")
def _(study, library):
    return lambda: one_call(study, library)


@paired("predict")
def _(study, library):
    run = finished(study, library)
    return lambda: run.predict(study.targets, study.readings)


@paired("select_grain")
def _(study, library):
    x, y, folds = study.inputs(library)
    return lambda: library.select_grain(x, y, net(library), folds, n_inner=3, verbose=False)


@paired("nested interval, ridge")
def _(study, library):
    x, y, folds = study.inputs(library)
    return lambda: library.select_grain(
        x, y, cheap(library), folds, n_inner=3, interval="nested_cv", verbose=False
    )


@paired("implied_skill", "small article")
def _(study, library):
    _, y, folds = study.inputs(library)
    return lambda: library.implied_skill(y, folds, 0.6)


@paired("tss_inflation", "small article study")
def _(study, library):
    _, y, folds = study.inputs(library)
    return lambda: library.tss_inflation(y, folds)


@paired("grain_contrasts, mixed", "small article study")
def _(study, library):
    ladder, method = ridge_ladder(study, library), {"method": "mixed"} if library is ts else {}
    return lambda: library.grain_contrasts(ladder, **method)


@paired("grain_contrasts, default", "article study")
def _(study, library):
    ladder = ridge_ladder(study, library)
    return lambda: library.grain_contrasts(attrs.evolve(ladder) if library is ts else ladder)


def long_record(units, days):
    times = pd.date_range("2020-01-01", periods=24 * days, freq="h")
    ids = pd.Index([f"plot{at:04}" for at in range(units)]).repeat(len(times))
    values = np.random.default_rng(0).normal(5, 5, len(ids))
    return pd.DataFrame({"unit": ids, "time": np.tile(times, units), "reading": values}, copy=False)


def with_pandas(table):
    """The quickest plain way: group the readings by day, and the days by the coarser grains."""
    daily = table.groupby(["unit", table["time"].dt.floor("D")])["reading"].agg(
        ["sum", "count", "min", "max"]
    )
    unit, day = (daily.index.get_level_values(at) for at in (0, 1))
    rule = {"sum": "sum", "count": "sum", "min": "min", "max": "max"}
    return daily, *(daily.groupby([unit, day.to_period(period)]).agg(rule) for period in "WMQ")


def binning_case(table, incumbent=False):
    def call(library):
        return library.grain_matrix(table, *COLUMNS, grain=GRAINS, stats=["mean", "min", "max"])

    ours, peers = both(call)
    return ours, {"pandas": lambda: with_pandas(table), **(peers if incumbent else {})}


case("binning 5M readings")(lambda: binning_case(long_record(190, 1096), incumbent=True))
case("binning 5M, shuffled")(
    lambda: binning_case(long_record(190, 1096).sample(frac=1, random_state=0))
)
case("binning 23.5M readings (750 MB)")(lambda: binning_case(long_record(894, 1096)))
case("binning 23.5M, in time order")(
    lambda: binning_case(long_record(894, 1096).sort_values("time", kind="stable"))
)


@case("read_loggers, 200 TOMST files")
def _():
    folder, rng = SCRATCH / "tomst", np.random.default_rng(0)
    folder.mkdir()
    times = pd.date_range("2021-01-01", periods=35_040, freq="15min").strftime("%Y.%m.%d %H:%M")
    sensors = {name: rng.integers(-200, 400, len(times)) / 16 for name in ("T1", "T2", "T3")}
    text = pd.DataFrame(
        {"time": times, "zone": 4, **sensors, "wet": 1500, "code": 202, "flag": 0}
    ).to_csv(sep=";", header=False)
    for serial in range(200):
        (folder / f"data_{94_000_000 + serial}_0.csv").write_text(text)

    def loop():
        tables = [
            pd.read_csv(file, sep=";", header=None).assign(id=file.stem)
            for file in folder.iterdir()
        ]
        for table in tables:
            table[1] = pd.to_datetime(table[1], format="%Y.%m.%d %H:%M", utc=True)
        return pd.concat(tables)

    return lambda: ts.read_loggers(folder), {"pandas": loop}


def python(code):
    return lambda: subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


case("import and list plugins")(
    lambda: (
        python("import timesift_core as ts; ts.plugins()"),
        {"import pandas": python("import pandas")},
    )
)


for name in ("linear", "additive", "mars", "discriminant", "maxent", "envelope"):

    @paired(f"fit_learner, {name}", "article")
    def _(study, library, name=name):
        x, y, _ = study.inputs(library, ["month"])
        return lambda: library.fit_learner(learner(library, name), x["month"], y)


@paired("occlusion")
def _(study, library):
    run = finished(study, library)
    return lambda: library.occlusion(run, "elasticnet / week")


@paired("response_curve")
def _(study, library):
    run = finished(study, library)
    return lambda: library.response_curve(run, "elasticnet / week", "mean")


@case("ladder, window by day", "article study")
def _(study):
    return lambda: study.ladder(ts, "window", ["day"]), {
        "our elasticnet": lambda: study.ladder(ts, "elasticnet", ["day"])
    }


@case("project, 500 x 500 x 365")
def _():
    study = Study(step_hours=24)
    run, times = one_call(study, ts), study.readings["time"].unique()
    cells = study.readings["reading"].to_numpy(np.float32).reshape(365, 200)
    coords = {"time": times, "y": np.arange(500.0), "x": np.arange(500.0)}
    grid = xr.DataArray(np.tile(cells, 1250).reshape(365, 500, 500), coords)
    return lambda: ts.project(run, grid), {}
