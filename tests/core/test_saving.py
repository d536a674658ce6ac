import collections
import dataclasses
import json
import re
import subprocess
import sys
import zipfile

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import stored_results
import timesift_core as ts
from support import ROOT, command, fit_ridge, predict_ridge, ridge, run_on
from timesift_core.registry.lookup import local_entries
from timesift_core.storage.archive import Unstorable, round_trip
from timesift_core.storage.migrations import FORMAT

STORED = ROOT / "tests/stored"
PREDICT = """
import numpy as np, timesift_core as ts
run = ts.load("run.timesift")
names = [None, *run.candidates["candidate"]]
np.save("again.npy", [run.predict("targets.csv", "series.parquet", name) for name in names])
"""


@pytest.fixture(scope="module")
def run(sim):
    return run_on(sim, learners="elasticnet:n_inner=3", keep_fits=True)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        manifest, arrays = archive.read("manifest.json").decode(), archive.read("arrays.bin")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", change(manifest))
        archive.writestr("arrays.bin", arrays)
    return path


@pytest.mark.filterwarnings("error::timesift_core.TimesiftWarning")
def test_every_shipped_learner_predicts_the_same_in_a_new_process(sim, tmp_path):
    wrapped = [
        make_pipeline(StandardScaler(), LogisticRegression()),
        HistGradientBoostingClassifier(max_iter=5),
    ]
    learners = [*ts.learners(), *wrapped, ts.tune("tree", {"cp": [0.01, 0.1]}, n_inner=2)]
    run = run_on(
        sim,
        learners=learners,
        sift="month",
        resampling=ts.cv(2),
        n_inner=None,
        control=ts.train_control(epochs=2),
        n_jobs=1,
    )
    ts.save(run, tmp_path / "run.timesift")
    sim.y.to_csv(tmp_path / "targets.csv")
    sim.readings.to_parquet(tmp_path / "series.parquet")
    subprocess.run([sys.executable, "-c", PREDICT], cwd=tmp_path, check=True)
    names = [None, *run.candidates["candidate"]]
    assert_array_equal(
        np.load(tmp_path / "again.npy"),
        [run.predict(sim.y.reset_index(), sim.readings, name) for name in names],
    )


def test_results_come_back_whole(run, sim, x, folds, tmp_path):
    ts.save(run, tmp_path / "run")
    loaded = ts.load(tmp_path / "run")
    assert (repr(loaded), loaded.verdict) == (repr(run), run.verdict)
    for read in (
        lambda r: r.estimate,
        lambda r: r.fold_weights,
        lambda r: ts.occlusion(r, permutations=1),
    ):
        pd.testing.assert_frame_equal(read(loaded), read(run))
    selection = ts.select_grain(x, sim.y, "tree", folds, n_inner=2, cut_rule="kappa")
    ts.save(selection, tmp_path / "selection")
    assert repr(ts.load(tmp_path / "selection")) == repr(selection)


@pytest.mark.parametrize("version", [1])
def test_every_stored_format_still_opens(version):
    run, folder = ts.load(STORED / f"format-{version}/run.timesift"), STORED / f"format-{version}"
    expected = json.loads((folder / "expected.json").read_text())
    assert run.headline()["score"] == pytest.approx(expected["score"])
    for candidate, values in expected["predictions"].items():
        assert_allclose(
            run.predict(folder / "targets.csv", folder / "series.csv", candidate)[:3],
            values,
            atol=1e-5,
        )


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
@pytest.mark.parametrize(
    ("version", "name"),
    [
        (version, name)
        for version in range(1, FORMAT + 1)
        for name in stored_results.MAKERS
        if version >= stored_results.FIRST_FORMAT.get(name, 1)
    ],
)
def test_every_kind_of_stored_result_gives_its_figures(version, name):
    path = STORED / f"format-{version}/{name}.timesift"
    expected = json.loads(path.with_suffix(".json").read_text())
    found = stored_results.figures(ts.load(path))
    assert found.keys() == expected.keys()
    for figure, values in expected.items():
        assert found[figure] == pytest.approx(values, abs=1e-9, nan_ok=True), figure


def test_results_are_kept_where_models_cannot_be(sim, tmp_path):
    ts.register_metric("mine", ts.roc_auc.score, higher_is_better=True)
    risky = make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression())
    run = run_on(
        sim,
        learners=[ridge, risky, "tree"],
        metric="mine",
        sift=["month", lambda t: t.astype("M8[W]")],
    )
    with pytest.warns(ts.TimesiftWarning, match="calendar 'custom'|'ridge'.*LogisticRegression"):
        ts.save(run, tmp_path / "run")
    local_entries.clear()
    with pytest.warns(ts.TimesiftWarning, match="metric 'mine'"):
        loaded = ts.load(tmp_path / "run")
    tables = sim.y.reset_index(), sim.readings
    assert (repr(loaded), loaded.verdict) == (repr(run), run.verdict)
    assert loaded.predict(*tables, "month|tree").equals(run.predict(*tables, "month|tree"))
    with pytest.raises(ts.TimesiftError, match="was not stored"):
        loaded.predict(*tables, "month|ridge")


def test_a_registered_function_learner_is_stored(sim, x, tmp_path):
    ts.register_learner("mine", fit_ridge, predict_ridge)
    fit = ts.fit_learner("mine:penalty=3", x["week"], sim.y)
    ts.save(fit, tmp_path / "fit")
    assert_array_equal(ts.load(tmp_path / "fit").predict(x["week"]), fit.predict(x["week"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: re.sub(r'"version": \d+', '"version": 99', text), "newer.*Upgrade"),
        (
            lambda text: text.replace('"pack": "linear"', '"pack": "gone"'),
            "pack 'gone'.*models=False",
        ),
        (lambda text: text.replace('"type": "stack"', '"type": "os.system"'), "damaged"),
        (lambda text: text.replace('"<f8"', '"|O"'), "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_files_that_cannot_be_opened_say_why(run, tmp_path, change, message):
    ts.save(run, tmp_path / "run")
    with pytest.raises(ts.TimesiftError, match=message):
        ts.load(rewritten(tmp_path / "run", change))


def test_results_open_without_their_packs(run, tmp_path, monkeypatch):
    ts.save(run, tmp_path / "run")
    monkeypatch.setenv("TIMESIFT_DISABLE", "linear,standard")
    assert ts.load(tmp_path / "run", models=False).verdict == run.verdict


def test_a_truncated_file_is_refused_and_a_failed_write_replaces_nothing(
    run, tmp_path, monkeypatch
):
    ts.save(run, tmp_path / "run")
    whole = (tmp_path / "run").read_bytes()

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ts.TimesiftError, match="No space"):
        ts.save(run.ladder, tmp_path / "run")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole]
    (tmp_path / "run").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ts.TimesiftError, match="truncated"):
        ts.load(tmp_path / "run")


def test_the_predict_command(run, sim, tmp_path):
    ts.save(run, tmp_path / "run.timesift")
    sim.y[::-1].to_csv(tmp_path / "targets.csv")
    sim.readings.to_csv(tmp_path / "series.csv")
    words = ("predict", "run.timesift", "targets.csv", "series.csv", "--out")
    assert "would replace the input" in command(*words, "targets.csv", cwd=tmp_path).stderr
    command(*words, "p.csv", cwd=tmp_path, check=True)
    written = pd.read_csv(tmp_path / "p.csv", index_col="unit")
    pd.testing.assert_frame_equal(written, run.predict(sim.y[::-1].reset_index(), sim.readings))


NUMBERS = arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes()
LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    st.binary(),
    NUMBERS.flatmap(arrays.from_dtype),
    arrays.arrays(NUMBERS, arrays.array_shapes(min_dims=0, min_side=0)),
)


def containers(inner):
    return st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner)


@given(st.recursive(LEAVES, containers, max_leaves=8))
def test_plain_values_come_back_with_their_types(value):
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        collections.namedtuple("Pair", "a b")(1, 2),
        collections.defaultdict(list),
        re.IGNORECASE,
        np.ma.array([1.0, 2.0], mask=[True, False]),
        pd.DataFrame({"a": pd.Categorical(["x", "y"])}),
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
    ],
    ids=type,
)
def test_what_would_come_back_changed_is_refused(value):
    with pytest.raises(Unstorable):
        round_trip([value])


@attrs.frozen
class Level:
    value: float

    def predict(self, x):
        return np.full(len(x.units), self.value)


@dataclasses.dataclass(frozen=True)
class AsDataclass(ts.Learner):
    name = "mine"
    model = Level
    level: float = 0.5
    learner: str = "a setting like any other"

    def fit(self, task):
        return Level(self.level)


class AsPlainClass(ts.Learner):
    name = "mine"
    model = Level

    def __init__(self, level=0.5):
        self.level = level

    def fit(self, task):
        return Level(self.level)


class Halving(AsPlainClass):
    def __init__(self, level=1.0):
        self.level = level / 2


class Hiding(AsPlainClass):
    def __init__(self, share=0.5):
        self.level = share


@pytest.mark.parametrize("kind", [AsDataclass, AsPlainClass])
def test_any_kind_of_class_keeps_its_settings(sim, x, tmp_path, kind):
    ts.register_learner("mine", kind)
    for learner in (ts.mine(level=0.125), kind(level=0.125), "mine:level=0.125"):
        ts.save(ts.fit_learner(learner, x["month"], sim.y), tmp_path / "fit")
        assert ts.load(tmp_path / "fit").learner.level == 0.125
    ladder = ts.grain_ladder(x["month"], sim.y, [kind(0.1), kind(0.2)])
    assert list(ladder.predictions) == ["month|mine(level=0.1)", "month|mine(level=0.2)"]


@pytest.mark.parametrize("kind", [Halving, Hiding])
def test_a_plugin_that_its_settings_do_not_make_again_is_refused(sim, x, tmp_path, kind):
    ts.register_learner("mine", kind)
    with pytest.raises(ts.TimesiftError, match="do not make it again"):
        ts.save(ts.fit_learner(ts.mine(0.2), x["month"], sim.y), tmp_path / "fit")


def test_a_run_says_which_pack_it_needs(run, tmp_path, monkeypatch):
    ts.save(run, tmp_path / "run")
    monkeypatch.setenv("TIMESIFT_DISABLE", "study")
    for path in (tmp_path / "run", STORED / "format-1/run.timesift"):
        with pytest.raises(ts.PluginError, match="'study' is unusable"):
            ts.load(path)
