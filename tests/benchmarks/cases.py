"""The cases of speed.py. Each prepares its input and returns (ours, {peer: theirs})."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import attrs
import numpy as np
import pandas as pd
import timesift as old
import xarray as xr
from common import ARTICLE_NET, COLUMNS, GRAINS, Seconds, Study, learner
from scipy.optimize import minimize
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

import timesift_core as ts
from support import command, ridge, their_response, their_ridge
from timesift_linear import penalised_path
from timesift_shapes.features import feature_table, stretch_means

CASES = {}
SCRATCH = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, SCRATCH)
SIZES = {
    "small": functools.cache(lambda: Study(60, "event", 3, days=120, step_hours=12)),
    "article": functools.cache(Study),
    "study": functools.cache(lambda: Study(894, "season", 101, 0.1, 0.8, days=1096, step_hours=24)),
    "long": functools.cache(lambda: Study(894, "season", 4, 0.1, 0.8, days=1096, step_hours=24)),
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
ladder_case(
    "ladder, default net, whole path",
    "small article",
    lambda library: ts.elasticnet(patience=0) if library is ts else learner(old, "elasticnet"),
)
for name in ("forest", "tree", "boosting", "mlp", "cnn"):
    ladder_case(
        f"ladder, {name}",
        "article study" if name == "boosting" else "article",
        functools.partial(learner, name=name),
        ["week", "month"],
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


@case("nested interval, 900 x 100, idle learner")
def _():
    """The learner does next to nothing, so this times the procedure and its metrics."""
    rng = np.random.default_rng(0)
    values, y = rng.normal(size=(900, 12)), rng.random((900, 100)) < 0.2
    x = {g: ts.TimesiftMatrix.from_array(values[:, :k]) for g, k in zip(GRAINS, (12, 6, 3, 1))}
    idle = ts.learner(
        "idle",
        lambda x, y: y.mean(axis=0),
        lambda mean, x: mean + 0.01 * np.tanh(x.values[:, 0]),
        releases_gil=True,
    )
    return lambda: ts.select_grain(x, y, idle, interval="nested_cv", verbose=False), {}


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

    ts.read_loggers(next(folder.iterdir()))

    def read(file):
        table = pd.read_csv(file, sep=";", header=None).assign(id=file.stem)
        table[1] = pd.to_datetime(table[1], format="%Y.%m.%d %H:%M", utc=True)
        return table

    def in_threads():
        with ThreadPoolExecutor(2) as pool:
            return pd.concat(pool.map(read, folder.iterdir()))

    return lambda: ts.read_loggers(folder), {
        "pandas": lambda: pd.concat(map(read, folder.iterdir())),
        "pandas, two threads": in_threads,
    }


def python(*words):
    return lambda: subprocess.run([sys.executable, "-c", *words], check=True, capture_output=True)


case("import and list plugins")(
    lambda: (
        python("import timesift_core as ts; ts.plugins()"),
        {"import pandas": python("import pandas")},
    )
)


SIZES_OF = {"linear": "article long", "mars": "article study", "discriminant": "article study"}
for name in ("linear", "additive", "mars", "discriminant", "maxent", "envelope"):

    @paired(f"fit_learner, {name}", SIZES_OF.get(name, "article"))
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


@functools.cache
def long_study(mechanism, prevalence):
    return Study(900, mechanism, 2, prevalence, 0.8, days=1096, step_hours=24)


def net_case(
    grain, mechanism="lag", prevalence=0.1, response="presence_absence", stats="mean", **ours
):
    """The default elastic net for two responses on 900 units over three years."""
    study = long_study(mechanism, prevalence)
    numeric = np.random.default_rng(0).poisson(np.exp(study.sim.driver / 2))
    y = (
        study.y
        if response == "presence_absence"
        else pd.DataFrame(numeric, study.y.index, study.y.columns)
    )
    x = {library: study.binned(library, grain, stats=stats) for library in (ts, old)}
    return both(
        lambda lib: lib.fit_learner(
            learner(lib, "elasticnet", **(ours if lib is ts else {})),
            x[lib],
            y if lib is ts else their_response(y),
            response,
        )
    )


def adelie_case(grain):
    """Eleven paths over the same penalties, on one thread each. ADELIE_PYTHON names its Python."""
    study = long_study("lag", 0.1)
    table, y = study.x[grain].flat(), study.y["v01"].to_numpy(float)
    table, weights = table - table.mean(axis=0), ts.presence_absence.weights(y)
    x, folds = np.hstack([table, table**2]), ts.inner_folds(y, 10, 1)
    x -= np.average(x, 0, weights)
    x /= np.sqrt(np.average(x**2, 0, weights))
    ours = functools.partial(
        penalised_path, x.T.copy(), y, weights, "cross_entropy", folds=folds, patience=5
    )
    np.savez(SCRATCH / "paths.npz", x=x, y=y, weights=weights, folds=folds, lambdas=ours().lambdas)
    words = [
        os.environ.get("ADELIE_PYTHON"),
        Path(__file__).with_name("adelie_paths.py"),
        SCRATCH / "paths.npz",
    ]
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return ours, {
        "adelie": lambda: Seconds(subprocess.check_output(words, env=one_thread))
    } if words[0] else {}


for grain in ("day", "week", "month"):
    case(f"net, 900 units by {grain}")(functools.partial(net_case, grain))
    case(f"net, 900 units by {grain}, whole path")(functools.partial(net_case, grain, patience=0))
    case(f"paths, 900 units by {grain}")(functools.partial(adelie_case, grain))
for name, design in {
    "null signal": {"mechanism": "none"},
    "rare species": {"prevalence": 0.02},
    "three channels": {"stats": ["cold_day", "mean", "warm_day"]},
    "continuous": {"response": "continuous"},
    "count": {"response": "count"},
}.items():
    case(f"net, 900 units by month, {name}")(functools.partial(net_case, "month", **design))


def alone(name, call, sizes="small article study"):
    """A function that the incumbent lacks, or cannot finish at that size in reasonable time."""

    @case(name, sizes)
    def prepare(study):
        run = finished(study, ts)
        ts.save(run, SCRATCH / "saved")
        return lambda: call(study, run), {}


case("timesift", "study")(lambda study: (lambda: one_call(study, ts), {}))
alone("predict", lambda study, run: run.predict(study.targets, study.readings), "study")
alone("occlusion", lambda _, run: ts.occlusion(run, "month|elasticnet", permutations=5), "study")
alone("check_records", lambda study, _: ts.check_records(study.readings, *COLUMNS))
alone("paired_contrast", lambda _, run: ts.paired_contrast(run, "day|elasticnet", "selected"))
alone("importance", lambda _, run: ts.importance(run))
alone("report", lambda _, run: ts.report(run, SCRATCH / "report.html"))
alone("save and load", lambda _, run: (ts.save(run, SCRATCH / "saved"), ts.load(SCRATCH / "saved")))
alone("permutation_test, 9", lambda _, run: ts.permutation_test(run, 9, verbose=False), "small")

for name, (units, days, species) in {
    "base": (200, 365, 8),
    "units": (2000, 365, 8),
    "readings": (200, 3650, 8),
    "species": (200, 365, 80),
}.items():

    @case(f"growth, {'10x ' * (name != 'base')}{name}")
    def _(units=units, days=days, species=species):
        study = Study(units, variables=species, days=days)
        return lambda: one_call(study, ts), {}


SCRIPT = """
import sys, pandas as pd, {library} as ts
targets, series = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2], parse_dates=["time"])
net = ts.elasticnet(n_inner=5, n_lambda=50, tol=1e-6, {setting})
sift = ts.grains("day", "week", "month", "season")
ts.timesift(targets, series, y="v*", id="unit", time="time", learners=net, sift=sift,
            resampling=ts.cv(v=5), n_inner=5, verbose=False)
"""


@case("fit_learner, extra_trees", "small article study")
def _(study):
    x, y = study.x["week"], study.y.to_numpy(float)
    theirs = ExtraTreesRegressor(200, max_features=0.2, min_samples_leaf=3)
    return lambda: ts.fit_learner("extra_trees", x, study.y, n_jobs=1), {
        "scikit-learn": lambda: theirs.fit(feature_table(x), y / y.std(axis=0))
    }


@case("fit_learner, kernel", "small article")
def _(study):
    """The peer has a length scale for each of our weights. One of its fits takes our 15 steps."""
    x, y = study.x["week"], study.y.to_numpy(float)
    free = len(ts.fit_learner("kernel", x, study.y).model.covariance.logs)
    table = stretch_means(feature_table(x), free - 2)
    table = (table - table.mean(axis=0)) / table.std(axis=0)

    def search(objective, start, bounds):
        found = minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 15})
        return found.x, found.fun

    covariance = 0.5 * Matern(np.full(free - 2, free**0.5), nu=1.5) + WhiteKernel(0.4)
    usual = GaussianProcessRegressor(covariance, normalize_y=True)
    brief = GaussianProcessRegressor(covariance, optimizer=search, normalize_y=True)
    return lambda: ts.fit_learner("kernel", x, study.y, n_jobs=1), {
        "scikit-learn": lambda: usual.fit(table, y),
        "scikit-learn, 15 steps": lambda: brief.fit(table, y),
    }


@case("kernel, 20,000 units")
def _():
    study = Study(20_000, variables=4, days=120, step_hours=24)
    return lambda: ts.fit_learner("kernel", study.x["week"], study.y), {}


def files_of(study, suffix="csv"):
    targets, series = SCRATCH / "targets.csv", SCRATCH / f"series.{suffix}"
    study.y.to_csv(targets)
    getattr(study.readings, f"to_{suffix}")(series, index=False)
    return targets, series


def run_command(files, *more):
    words = (
        "run",
        *files,
        "--id",
        "unit",
        "--y",
        "v*",
        "--out",
        SCRATCH / "out",
        "--no-cache",
        *more,
    )
    return lambda: command(*words, check=True)


def their_script(files):
    return python(SCRIPT.format(library="timesift", setting="threads=2"), *files)


@case("command run", "small article")
def _(study):
    files = files_of(study)
    return run_command(files, "--learner", "elasticnet:n_inner=5,n_lambda=50,tol=1e-6"), {
        "timesift script": their_script(files)
    }


@case("script", "small article")
def _(study):
    files = files_of(study)
    ours = SCRIPT.format(library="timesift_core", setting="s='lambda.1se'")
    return python(ours, *files), {"timesift script": their_script(files)}


@case("default command", "small article")
def _(study):
    return run_command(files_of(study)), {}


@case("command check and predict", "article")
def _(study):
    files = files_of(study)
    ts.save(finished(study, ts), SCRATCH / "saved")
    calls = (
        ("check", files[1], "--id", "unit"),
        ("predict", SCRATCH / "saved", *files, "--out", SCRATCH / "p.csv"),
    )
    return lambda: [command(*words, check=True) for words in calls], {}


@case("first default command", "small")
def _(study):
    """With no kernel compiled yet."""
    work = run_command(files_of(study))

    def first():
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=SCRATCH)):
            work()

    return first, {}


case("import what a command needs")(
    lambda: (python("import pandas, numba.np.arraymath, scipy.special, matplotlib.figure"), {})
)
case("command demo")(lambda: (lambda: command("demo", check=True), {}))


@case("full study, from the command line")
def _():
    files = files_of(Study(894, "lag", 101, 0.1, 0.8, days=1096, step_hours=1), "parquet")
    return run_command(files), {}
