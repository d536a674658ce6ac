import attrs
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import timesift_core as ts
from support import matrix_of

pytestmark = pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(600, 6))
MEAN = ts.expit(0.7 * VALUES[:, 0] - 0.5 * VALUES[:, 1] - 3)
COVER = RNG.beta(30 * MEAN, 30 * (1 - MEAN))
TRAIN = matrix_of(VALUES[:200])
TEST = matrix_of(VALUES[200:])

PLOTS = pd.DataFrame(RNG.random((120, 4)), columns=["east", "north", "warmth", "effort"])
PLOTS["year"] = np.arange(120) % 6
PLOTS["moths"] = RNG.poisson(np.exp(2 * PLOTS["warmth"] + PLOTS["effort"]))
PLOTS["fern"] = PLOTS["warmth"] + RNG.normal(0, 0.2, 120) > 0.5
PLOTS["type"] = pd.cut(PLOTS["warmth"] + RNG.normal(0, 0.1, 120), 3, labels=list("abc"))
GRID = xr.Dataset(
    {"warmth": (("north", "east"), RNG.random((3, 4)))},
    {"north": [0.1, 0.5, 0.9], "east": [0.2, 0.4, 0.6, 0.8]},
)
CELLS = GRID.to_dataframe(["north", "east"]).reset_index()


def run_of(y, learners="elasticnet", **options):
    return ts.timesift(PLOTS, y=y, static="warmth", learners=learners, n_inner=2, **options)


@pytest.mark.parametrize("name", ["linear", "additive", "mars"])
def test_the_regressions_find_a_low_cover(name):
    p = ts.fit_learner(name, TRAIN, COVER[:200], "cover").predict(TEST)[:, 0]
    assert np.mean((p - MEAN[200:]) ** 2) < 0.25 * MEAN.var()


@pytest.mark.parametrize("name", ["maxent", "envelope", "discriminant"])
def test_learners_of_presence_refuse_cover(name):
    with pytest.raises(ts.TimesiftError, match="cover"):
        ts.fit_learner(name, TRAIN, COVER[:200], "cover")


@pytest.mark.parametrize("name", ["linear", "additive", "mars"])
def test_weights_and_exposures_are_refused_and_never_ignored(name):
    counts = np.arange(200) % 7
    with pytest.raises(ts.TimesiftError, match="weights"):
        ts.fit_learner(name, TRAIN, counts, "count", weights=counts + 1)
    with pytest.raises(ts.TimesiftError, match="offset"):
        ts.fit_learner(name, TRAIN, counts, "count", offset=VALUES[:200, 0])


def test_a_map_takes_its_offset_from_a_layer_or_a_number():
    run = run_of("moths", response="count", offset="effort", resampling="cv:v=3")
    with pytest.raises(ts.TimesiftError, match="'effort' as its `offset`"):
        ts.project(run, GRID)
    base = ts.project(run, GRID, {"effort": 0})["prediction"]
    effort = GRID["warmth"].where(GRID["east"] > 0.3)
    layered = ts.project(run, GRID.assign(effort=effort), chunk=5)["prediction"]
    assert_allclose(layered, base * np.exp(effort))


@attrs.frozen
class Eastwards:
    def predict(self, x):
        return x.roles["coords"] @ [0.9, 0.1]


@attrs.frozen(kw_only=True)
class by_place(ts.BaseLearner):
    name = "by_place"
    roles = ("coords",)
    model = Eastwards

    def fit(self, task):
        return Eastwards()


def test_a_learner_gets_the_coordinates_of_the_cells():
    run = run_of("fern", by_place(), coords=("east", "north"))
    found = ts.project(run, GRID, chunk=5)["probability"].sel(response="fern")
    assert_allclose(found, 0.1 * GRID["north"] + 0.9 * GRID["east"])


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ("fern", {"resampling": ts.forward_cv("year"), "learners": ["elasticnet", "maxent"]}),
        ("fern", {"resampling": "cv:v=3", "metric": "roc_auc:scope=pooled"}),
        (
            "type",
            {
                "resampling": "cv:v=3",
                "response": "multiclass",
                "learners": ["elasticnet", "elasticnet:s=0.01"],
            },
        ),
    ],
    ids=["untested units", "pooled", "classes"],
)
def test_a_map_equals_predict(y, options):
    run = run_of(y, **options)
    maps = ts.project(run, GRID)
    assert_allclose(maps["probability"].to_numpy().reshape(-1, 12).T, run.predict(CELLS))
    assert y == "type" or set(np.unique(maps["presence"])) == {0, 1}
    assert ts.plot(maps).has_data()


@pytest.mark.parametrize("scheme", ["spatial_cv", "block_cv", "env_cv"])
def test_the_buffer_holds_at_every_depth_of_a_run(scheme):
    gaps = []

    @attrs.frozen
    class Near:
        places: np.ndarray

        def predict(self, x):
            return cdist(self.places, x.roles["coords"]).min(axis=0)

    @attrs.frozen
    class Gap(ts.Metric):
        name = "gap"
        higher_is_better = True

        def score(self, y, p):
            gaps.append(p.min())
            return p.min()

    @attrs.frozen(kw_only=True)
    class spy(by_place):
        step: int = 0

        def fit(self, task):
            places = task.x.roles["coords"]
            gaps.extend(cdist(places[train], places[test]).min() for train, test in task.splits(3))
            return Near(places)

    learners = {"tuned": ts.tune(spy(), {"step": [0, 1]}, metric=Gap(), n_inner=2), "plain": spy()}
    resampling = getattr(ts, scheme)(v=3, buffer=0.05)
    options = {"response": "continuous", "metric": Gap(), "ensemble": None, "n_jobs": 1}
    run_of("effort", learners, coords=("east", "north"), resampling=resampling, **options)
    assert len(gaps) > 50
    assert min(gaps) > 0.05
