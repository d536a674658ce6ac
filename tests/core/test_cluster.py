"""Fits on a Dask cluster."""

import os
import signal
from pathlib import Path

import joblib
import pytest
from distributed import Client, LocalCluster

import timesift_core as ts
from support import command, run_on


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
