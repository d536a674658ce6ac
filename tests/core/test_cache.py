"""The cache serves a fit again only if nothing behind it can have changed."""

import collections
import signal
import subprocess
import sys
import time
from pathlib import Path

import attrs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import timesift_core as ts
from support import (
    installed,
    python,
    ridge,
    run_on,
)
from timesift_core.engine import workers
from timesift_core.engine.fingerprint import code_digest
from timesift_core.registry.resolving import as_head, as_learner, as_metric

Level = collections.namedtuple("Level", "value")


def constant(level, x):
    return np.full(len(x.units), level)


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
slow = ts.learner("slow", fit, predict, "separate", releases_gil={threads}, cache_version=1)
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
    month = x["month"]
    vouched = attrs.evolve(ridge, cache_version=1)
    base = {"x": month, "y": sim.y, "learners": "tree", "folds": folds, "cache": tmp_path}
    changes = [
        {},
        {"x": attrs.evolve(month, values=month.values + 1e-9)},
        {"y": 1 - sim.y},
        {"folds": ts.fold_map(sim.y, 5, seed=2)},
        {"seed": 2},
        {"control": ts.train_control(epochs=2)},
        {"response": attrs.evolve(ts.presence_absence, max_weight=2)},
        {"learners": "tree:cp=0.1"},
        {"learners": LogisticRegression(alpha=1)},
        {"learners": LogisticRegression(alpha=2)},
        {"learners": vouched},
        {"learners": vouched(penalty=1)},
        {"learners": attrs.evolve(vouched, cache_version=2)},
    ]
    for change in changes:
        fits.clear()
        ts.grain_ladder(**{**base, **change}, n_jobs=1)
        first = len(fits)
        ts.grain_ladder(**{**base, **change}, n_jobs=1)
        assert 5 <= first == len(fits), change


def test_every_shipped_learner_and_head_has_a_key():
    tuned = ts.tune("tree", {"cp": [0.1, 0.2]})
    heads = [as_head(name) for name in ts.responses()]
    keys = [code_digest(as_learner(learner)) for learner in (*ts.learners(), tuned)]
    keys += [code_digest(head, as_metric(None, head)) for head in heads]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    "learner",
    [
        ridge,
        ts.tune(ridge, {"penalty": [1, 2]}, n_inner=2),
        make_pipeline(FunctionTransformer(lambda table: table), LogisticRegression()),
    ],
)
def test_a_scripts_own_code_is_not_cached(sim, x, tmp_path, learner):
    with pytest.warns(ts.TimesiftWarning, match="not cached.*cache_version"):
        ts.fit_learner(learner, x["month"], sim.y, cache=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_a_setting_names_is_part_of_the_key(sim, x, tmp_path):
    def fit(x, y, file=None):
        return float(Path(file).read_text())

    file = tmp_path / "level.txt"
    learner = ts.learner("read", fit, constant, "separate", cache_version=1)
    for level in (0.25, 0.75):
        file.write_text(str(level))
        for named in (file, str(file)):
            fitted = ts.fit_learner(learner, x["month"], sim.y, cache=tmp_path / "c", file=named)
            assert fitted.model["v01"] == level


@pytest.mark.parametrize("model", [Level(0.5), np.float32(0.5), np.ma.array([0.5])], ids=type)
def test_a_cached_model_keeps_its_type(sim, x, tmp_path, model):
    learner = ts.learner(
        "kept", lambda x, y: model, lambda _, x: constant(0.5, x), "separate", cache_version=1
    )
    for _ in range(2):
        fitted = ts.fit_learner(learner, x["month"], sim.y, cache=tmp_path)
        assert type(fitted.model["v01"]) is type(model)


PACK = """
import attrs, numpy as np, timesift_core as ts

@attrs.frozen
class Level:
    value: float
    def predict(self, x): return np.full(len(x.units), self.value)

@attrs.frozen
class Borrower(ts.BaseLearner):
    name, model = "borrower", Level
    inner: str = ""
    def fit(self, task):
        import neighbour
        print("fitted")
        if self.inner:
            return Level(float(ts.fit_learner(self.inner, task.x, task.y).model))
        return Level(neighbour.LEVEL)

@ts.hookimpl
def timesift_learners(): return [Borrower]
"""
USE_PACK = """
import numpy as np, timesift_core as ts
ts.register_learner("mine", lambda x, y: {level}, lambda level, x: np.full(len(x.units), level))
x = ts.TimesiftMatrix.from_array(np.eye(4))
print(ts.fit_learner("borrower{settings}", x, [0, 1, 0, 1], cache="fits").predict(x)[0, 0])
"""


def test_a_pack_is_cached_until_what_it_imports_or_names_is_edited(tmp_path):
    environment = installed(tmp_path / "site", {"borrowing": PACK})

    def printed(level=0, settings=""):
        return python(USE_PACK.format(level=level, settings=settings), environment, tmp_path).stdout

    for level in (0.25, 0.875):
        (tmp_path / "site/neighbour.py").write_text(f"LEVEL = {level}")
        assert (printed(), printed()) == (f"fitted\n{level}\n", f"{level}\n")
    for level in (0.25, 0.875):
        assert printed(level, ":inner=mine") == f"fitted\n{level}\n"
    (tmp_path / "site/neighbour.py").unlink()
    for level in (0.125, 0.75):  # the working folder is on the path too
        (tmp_path / "neighbour.py").write_text(f"LEVEL = {level}")
        assert (printed(), printed()) == (f"fitted\n{level}\n", f"{level}\n")


def test_a_version_vouches_for_one_function_and_not_for_its_namesakes(sim, x, tmp_path):
    def enclosing(level):
        return lambda x, y: level

    fits = [enclosing(0.25), enclosing(0.5), lambda x, y: 0.75, lambda x, y: 0.875]
    for fit, level in zip(fits, [0.25, 0.5, 0.75, 0.875]):
        learner = ts.learner("level", fit, constant, "separate", cache_version=1)
        assert ts.fit_learner(learner, x["month"], sim.y, cache=tmp_path).model["v01"] == level


@attrs.frozen
class Prior:
    path: str


def test_a_file_named_inside_a_setting_is_part_of_the_key(sim, x, tmp_path):
    def fit(x, y, prior=None):
        return float(Path(prior.path).read_text())

    learner = ts.learner("prior", fit, constant, "separate", cache_version=1)
    file = tmp_path / "prior.txt"
    for level in (0.25, 0.875):
        file.write_text(str(level))
        fitted = ts.fit_learner(
            learner, x["month"], sim.y, cache=tmp_path / "c", prior=Prior(str(file))
        )
        assert fitted.model["v01"] == level


@attrs.define
class Line:
    level: float = attrs.field(converter=float)
    bonus: float = attrs.field(init=False, default=0.0)

    def predict(self, x):
        return constant(self.level + self.bonus, x)


def test_a_model_that_its_arguments_do_not_make_again_is_not_stored(sim, x, tmp_path):
    @attrs.frozen
    class Topped(ts.BaseLearner):
        name = "topped"
        model = Line
        cache_version = 1

        def fit(self, task):
            line = Line(0.25)
            line.bonus = 0.5
            return line

    ts.register_learner("topped", Topped)
    for _ in range(2):
        fitted = ts.fit_learner("topped", x["month"], sim.y, cache=tmp_path / "c")
        assert (fitted.predict(x["month"]) == 0.75).all()
    with pytest.raises(ts.TimesiftError, match="differs in 'bonus'"):
        ts.save(fitted, tmp_path / "fit")


def test_torn_and_swapped_entries_are_never_used(sim, x, folds, tmp_path, fits):
    vouched = attrs.evolve(ridge, cache_version=1)
    expected = ts.grain_ladder(x["week"], sim.y, vouched, folds, cache=tmp_path).score
    cut, flipped, swapped, sound, _ = sorted(tmp_path.glob("*/*"))
    cut.write_bytes(cut.read_bytes()[:300])
    flipped.write_bytes(flipped.read_bytes()[:500] + b"1234" + flipped.read_bytes()[504:])
    swapped.write_bytes(sound.read_bytes())
    assert_array_equal(
        ts.grain_ladder(x["week"], sim.y, vouched, folds, cache=tmp_path).score, expected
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
