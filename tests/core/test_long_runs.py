"""The cache, interruption, a cluster, and records larger than memory."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import timesift_core as ts
from support import binned, command, fit_ridge, predict_ridge, readings, ridge, run_on
from timesift_core.engine import workers
from timesift_records.reading import sources

SLOW_RUN = """
import time, numpy as np, timesift_core as ts

def fit(x, y):
    with open("fits.log", "a") as log:
        log.write("x")
    time.sleep(0.1)
    return y.mean()

sim = ts.simulate_records(60, "event", 4, 0.4, days=20)
x = ts.grain_matrix(sim.readings, "unit", "time", "reading", ["day", "week"])
predict = lambda level, x: np.full(len(x.units), level)
slow = ts.learner("slow", fit, predict, "separate", releases_gil={threads})
ladder = ts.grain_ladder(x, sim.y, slow, ts.cv(8), cache="cache", n_jobs=2)
print(ladder.predictions["day|slow"].sum())
"""


@pytest.fixture
def fits(monkeypatch):
    """The jobs that really run."""
    ran, run_job = [], workers.run_job
    monkeypatch.setattr(workers, "run_job", lambda x, job: ran.append(job) or run_job(x, job))
    return ran


def test_a_repeat_costs_no_fit_and_a_new_grain_or_learner_only_its_own(sim, tmp_path, fits):
    options = {
        "learners": "elasticnet:n_inner=3",
        "sift": ["month"],
        "n_inner": 2,
        "cache": tmp_path,
    }
    first, per_arm = run_on(sim, **options), len(fits)
    again = run_on(sim, **options)
    assert len(fits) == per_arm
    assert again.predict(sim.y.reset_index(), sim.readings).equals(
        first.predict(sim.y.reset_index(), sim.readings)
    )
    assert again.estimate.equals(first.estimate)
    run_on(
        sim, **{**options, "sift": ["week", "month"], "learners": [options["learners"], "linear"]}
    )
    assert len(fits) == 4 * per_arm


def test_any_change_misses_the_cache(sim, x, folds, tmp_path, fits):
    def closing_over(penalty):
        return ts.learner(
            "ridge", lambda x, y: fit_ridge(x, y, penalty), predict_ridge, releases_gil=True
        )

    class Tilted(ts.BaseLearner):
        name, multi, releases_gil = "tilted", "joint", True

        def fit(self, task):
            return ridge.fit(task)

    month = x["month"]
    base = {"x": month, "y": sim.y, "learners": ridge, "folds": folds, "cache": tmp_path}
    changes = [
        {},
        {"x": attrs.evolve(month, values=month.values + 1e-9)},
        {"y": 1 - sim.y},
        {"folds": ts.fold_map(sim.y, 5, seed=2)},
        {"seed": 2},
        {"control": ts.train_control(epochs=2)},
        {"response": attrs.evolve(ts.presence_absence, max_weight=2)},
        {"learners": ridge(penalty=1)},
        {"learners": closing_over(1)},
        {"learners": closing_over(2)},
        {"learners": attrs.evolve(ridge, predict_function=lambda m, x: predict_ridge(m, x) / 2)},
        {"learners": Tilted()},
        {
            "learners": type(
                "Tilted", (Tilted,), {"fit": lambda _, task: ridge(penalty=2).fit(task)}
            )()
        },
    ]
    for count, change in enumerate(changes, 1):
        for _ in range(2):
            ts.grain_ladder(**{**base, **change})
        assert len(fits) == 5 * count, change


def test_torn_and_swapped_entries_are_never_used(sim, x, folds, tmp_path, fits):
    expected = ts.grain_ladder(x["week"], sim.y, ridge, folds, cache=tmp_path).score
    cut, flipped, swapped, sound, _ = sorted(tmp_path.glob("*/*"))
    cut.write_bytes(cut.read_bytes()[:300])
    flipped.write_bytes(flipped.read_bytes()[:500] + b"1234" + flipped.read_bytes()[504:])
    swapped.write_bytes(sound.read_bytes())
    assert_array_equal(
        ts.grain_ladder(x["week"], sim.y, ridge, folds, cache=tmp_path).score, expected
    )
    assert len(fits) == 5 + 3


@pytest.mark.parametrize(
    ("stop", "threads"), [(signal.SIGKILL, True), (signal.SIGINT, True), (signal.SIGINT, False)]
)
def test_a_stopped_run_resumes(tmp_path, stop, threads):
    (tmp_path / "slow.py").write_text(SLOW_RUN.format(threads=threads))
    words, log = [sys.executable, "slow.py"], tmp_path / "fits.log"
    process = subprocess.Popen(
        words,
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and len(list(tmp_path.glob("cache/*/[!.]*"))) < 10:
        time.sleep(0.02)
    process.send_signal(stop)
    assert process.wait(60) != 0
    kept, before = len(list(tmp_path.glob("cache/*/[!.]*"))), len(log.read_text())
    resumed = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert 10 <= kept <= before < 64
    assert len(log.read_text()) - before == 64 - kept
    assert float(resumed.stdout) == pytest.approx(
        ts.simulate_records(60, "event", 4, 0.4, days=20).y.to_numpy().sum(), rel=0.01
    )


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_numbers_though_a_worker_is_killed(sim, cluster, tmp_path):
    flag, parent = tmp_path / "killed", os.getpid()

    def fit(x, y):
        if os.getpid() != parent and x.grain == "week" and not flag.exists():
            flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return y.mean(axis=0), x.values[:, 1].mean()

    def predict(model, x):
        return model[0] * ts.expit(x.values[:, 1] - model[1])

    learners = ["elasticnet:n_inner=3", ts.learner("fatal", fit, predict)]
    local = run_on(sim, learners=learners, n_jobs=1)
    with joblib.parallel_config(backend="dask"):
        remote = run_on(sim, learners=learners)
    assert flag.exists()
    assert remote.estimate.equals(local.estimate)


def test_each_matrix_is_sent_once_and_withdrawn_afterwards(sim, x, cluster, monkeypatch):
    sent, register = [], cluster.register_plugin
    monkeypatch.setattr(
        cluster, "register_plugin", lambda plugin, name: sent.append(name) or register(plugin, name)
    )
    with joblib.parallel_config(backend="dask"):
        ts.select_grain(x, sim.y, "elasticnet:n_inner=3", ts.cv(3), n_inner=2)
    assert len(sent) == len(x)
    left = cluster.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any(set(sent) & set(names) for names in left.values())


def test_the_command_fits_on_a_scheduler(sim, cluster, tmp_path):
    sim.y.to_csv(tmp_path / "targets.csv")
    sim.readings.to_parquet(tmp_path / "series.parquet")
    words = (
        "run",
        "targets.csv",
        "series.parquet",
        "--id",
        "unit",
        "--y",
        "v*",
        "--grains",
        "month",
        "--inner",
        "2",
    )
    for out, more in (("here", ()), ("there", ("--scheduler", cluster.scheduler.address))):
        command(*words, "--out", out, *more, cwd=tmp_path, check=True)
    assert (tmp_path / "here/scores.csv").read_text() == (tmp_path / "there/scores.csv").read_text()
    assert any(Path(tmp_path, "here/cache").iterdir())


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_record_binned_in_pieces_equals_one_binned_whole(tmp_path, monkeypatch, suffix):
    table = (
        readings(range(20), periods=24 * 20).drop(range(700, 790)).sample(frac=1, random_state=0)
    )
    table = pd.concat([table, table[:50]])
    for part, rows in enumerate(np.array_split(np.arange(len(table)), 5)):
        getattr(table.iloc[rows], f"to_{suffix}")(tmp_path / f"{part}.{suffix}", index=False)
    options = {"grain": ["day", "week"], "stats": ["mean", "warm_day", "sd"], "gaps": "fill"}
    whole = binned(table, **options)
    monkeypatch.setattr(sources, "IN_MEMORY_CELLS", 100)
    for grain, x in binned(tmp_path, **options).items():
        assert x.units == whole[grain].units
        assert_allclose(x.values, whole[grain].values, atol=1e-12)
    with pytest.raises(ts.RecordError, match="unit '1'"):
        binned(tmp_path)
