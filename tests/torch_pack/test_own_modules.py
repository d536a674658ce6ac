"""Anyone's module on the public trainer."""

import doctest
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

import timesift_core as ts
from support import ROOT
from timesift_core.engine import workers
from timesift_core.testing import check_plugin
from timesift_torch import network

RNG = np.random.default_rng(0)
X = ts.TimesiftMatrix.from_array(RNG.normal(size=(60, 4, 1)))
Y = X.values[:, 0, 0] > 0


def line(shape):
    return nn.Sequential(nn.Flatten(), nn.Linear(shape.bins * shape.channels, shape.outputs))


def documented_gru():
    page = (ROOT / "docs/plugins/network.md").read_text("utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert len(code.splitlines()) < 40
    namespace = {"__name__": "__docs__"}
    exec(code, namespace)
    return namespace["GRU"]


def test_the_documented_gru_goes_through_a_whole_run(tmp_path, monkeypatch):
    documented_gru()
    sim = ts.simulate_records(80, "event", 2, prevalence=0.4, auc=0.97, days=42)
    targets = sim.y.reset_index().assign(slope=sim.y["v01"].to_numpy() + RNG.normal(0, 0.5, 80))

    def run(n_jobs, cache):
        return ts.timesift(
            targets,
            sim.readings,
            y="v*",
            id="unit",
            static="slope",
            learners=["gru", "tree"],
            sift=["week"],
            resampling=ts.cv(2),
            n_inner=2,
            control=ts.train_control(epochs=12, learning_rate=0.05),
            keep_fits=True,
            verbose=False,
            n_jobs=n_jobs,
            cache=cache,
        )

    first = run(2, tmp_path / "cache")
    assert first.predict(targets, sim.readings).equals(run(1, None).predict(targets, sim.readings))
    assert "ensemble" in str(first)
    monkeypatch.setattr(workers, "run_job", lambda *_: pytest.fail("fitted again"))
    second = run(1, tmp_path / "cache")
    monkeypatch.undo()
    ts.report(second, tmp_path / "report.html")
    assert "gru" in (tmp_path / "report.html").read_text("utf-8")
    ts.save(second, tmp_path / "run")
    again = ts.load(tmp_path / "run")
    assert again.predict(targets, sim.readings).equals(first.predict(targets, sim.readings))
    own = again.predict(targets, sim.readings, "week|gru")
    assert own.equals(first.predict(targets, sim.readings, "week|gru"))
    assert ts.roc_auc(sim.y["v01"].to_numpy(), own["v01"].to_numpy()) > 0.85


def test_the_documented_gru_passes_the_kit():
    ts.register_learner("checked", documented_gru(), losses=ts.Learner.losses)
    check_plugin(ts.checked(epochs=3, hidden=4))


def test_the_example_of_the_one_call_form_runs():
    test = doctest.DocTestParser().get_doctest(network.__doc__, {"ts": ts, "np": np}, "", "", 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_fits_in_two_threads_equal_fits_in_turn():
    meeting = threading.Barrier(2)

    @attrs.frozen
    class InStep(ts.Head):
        """Makes two fits take their steps alternately."""

        name = "in_step"
        kind = "binary"
        loss = "cross_entropy"
        activation = "sigmoid"
        default_metric = "roc_auc"
        waits: bool = False

        def valid(self, y):
            return np.isin(y, (0, 1))

        def cost(self, y, p):
            if self.waits:
                meeting.wait(30)
            return ts.Head.cost(self, y, p)

    def predictions(seed, waits):
        noisy = network("noisy", lambda s: nn.Sequential(nn.Dropout(0.5), line(s)), seed=seed)
        return ts.fit_learner(noisy(epochs=20), X, Y, InStep(waits), n_jobs=1).predict(X)

    state = torch.get_rng_state()
    in_turn = [predictions(seed, False) for seed in (1, 2)]
    with ThreadPoolExecutor(2) as pool:
        at_once = list(pool.map(predictions, (1, 2), (True, True)))
    assert_array_equal(at_once, in_turn)
    assert not np.allclose(*in_turn)
    assert torch.equal(state, torch.get_rng_state())


def test_static_predictors_reach_a_module_of_one_argument():
    static = RNG.normal(size=(60, 1))
    x = attrs.evolve(X, static=static, static_names=("slope",))
    learner = network("line", line, epochs=300, learning_rate=0.05)
    fit = ts.fit_learner(learner, x, 3 * static[:, 0], "continuous")
    assert_allclose(fit.predict(x), 3 * static, atol=0.02)


def test_layers_made_outside_build_carry_nothing_between_fits():
    shared = nn.Sequential(nn.Flatten(), nn.Linear(4, 1))
    before = shared[1].weight.clone()
    ts.fit_learner(network("shared", lambda shape: shared, epochs=3), X, Y)
    assert torch.equal(shared[1].weight, before)


def test_a_saved_module_keeps_what_it_drew_outside_its_state_dict(tmp_path):
    class Projected(nn.Module):
        def __init__(self, shape):
            super().__init__()
            self.projection = torch.randn(shape.bins, 8)
            self.unused = nn.Linear(1, 1)
            self.out = nn.LazyLinear(shape.outputs)

        def forward(self, record, static):
            return self.out(record[..., 0] @ self.projection)

    ts.register(network("projected", Projected, epochs=60, learning_rate=0.05))
    fit = ts.fit_learner("projected", X, Y)
    ts.save(fit, tmp_path / "fit")
    assert_array_equal(ts.load(tmp_path / "fit").predict(X), fit.predict(X))
    assert ts.roc_auc(Y, fit.predict(X)) > 0.95


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (nn.Linear(1, 1), "builds a module for each fit"),
        (lambda shape: None, "must return an nn.Module"),
        (lambda shape: nn.Linear(1, 1), r"here \(2, 1\), not \(2, 4, 1\)"),
        (lambda shape: nn.GRU(1, 1), "not tuple"),
        (lambda shape: line(shape).requires_grad_(False), "no parameters"),
    ],
)
def test_a_wrong_module_is_explained(build, message):
    with pytest.raises(ts.TimesiftError, match=message):
        ts.fit_learner(network("wrong", build), X, Y)
