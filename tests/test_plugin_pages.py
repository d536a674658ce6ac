"""The plugin pages' own code goes through a whole run: stack, report, cache, workers and saving."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import timesift_core as ts
from support import ROOT
from timesift_core.testing import check_plugin

UNITS = 120
TRAIN = 100


class Example(NamedTuple):
    page: str
    options: dict
    floor: float


TREE = "tree:min_leaf=8"
EXAMPLES = {
    "Convolutions": Example("transform.md", {"y": "warm"}, 0.75),
    "Survival": Example(
        "response.md",
        {"y": "days", "response": "survival", "learners": "cox", "roles": {"event": "died"}},
        0.7,
    ),
    "Nearby": Example(
        "learner.md", {"y": "eastern", "learners": "nearby", "coords": ("east", "north")}, 0.85
    ),
    "Smallest": Example(
        "choosing.md", {"y": "warm", "learners": TREE, "choose": "smallest:margin=1"}, 0.75
    ),
}


def define(name):
    """Run the block that holds this class, and nothing else of its page."""
    text = (ROOT / "docs/plugins" / EXAMPLES[name].page).read_text("utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)
    (code,) = [block for block in blocks if f"class {name}(" in block]
    assert len(code.splitlines()) < 40
    exec(code, {"__name__": "__docs__"})


@pytest.fixture(scope="module")
def study():
    """`warm` and the hazard rise with a unit's mean reading. `eastern` goes by place alone."""
    rng = np.random.default_rng(0)
    level = rng.normal(size=UNITS)
    place = rng.uniform(0, 100, (UNITS, 2))
    days = np.ceil(rng.exponential(30 * np.exp(-1.5 * level)))
    seen_until = rng.integers(10, 90, UNITS)
    targets = pd.DataFrame(
        {
            "unit": [f"u{at:03}" for at in range(UNITS)],
            "warm": level + rng.normal(0, 0.3, UNITS) > 0,
            "eastern": place[:, 0] > 50,
            "east": place[:, 0],
            "north": place[:, 1],
            "days": np.minimum(days, seen_until),
            "died": 1.0 * (days <= seen_until),
        }
    )
    times = pd.date_range("2021-01-04", periods=14)
    index = pd.MultiIndex.from_product([targets["unit"], times], names=["unit", "time"])
    values = level[:, None] + rng.normal(0, 0.5, (UNITS, len(times)))
    return targets, index.to_frame(index=False).assign(reading=values.ravel()), level


def cached(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.timesift-fit")}


@pytest.mark.filterwarnings("ignore:.*outside the training range")
@pytest.mark.filterwarnings("error:.*not cached")
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_whole_run(name, study, tmp_path):
    define(name)
    targets, readings, level = study
    example = EXAMPLES[name]
    options = {"sift": ["day", "week"], "resampling": ts.cv(v=3), "n_inner": 2, **example.options}
    if name == "Convolutions":
        options["learners"] = ts.pipeline("convolutions:kernels=8", TREE)
    known = readings["unit"].isin(targets["unit"][:TRAIN])

    def run(**more):
        return ts.timesift(
            targets[:TRAIN], readings[known], id="unit", time="time", **options, **more
        )

    first = run(n_jobs=2, cache=tmp_path / "fits")
    entries = cached(tmp_path / "fits")
    again = run(n_jobs=1, cache=tmp_path / "fits")
    assert entries and cached(tmp_path / "fits") == entries  # every fit writes its entry
    for other in (again, run(n_jobs=1)):
        assert_frame_equal(other.estimate, first.estimate)

    own = first.estimate[first.estimate["metric"] == first.ladder.scorer.name]
    assert set(own["arm"]) == {"selected", "ensemble"}
    assert own["score"].min() > example.floor
    assert sum(first.stack.weights.values()) == pytest.approx(1)

    ts.report(first, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert name.lower() in report.lower()
    assert first.ladder.scorer.name in str(first)
    if name == "Smallest":
        assert set(first.selected["grain"]) == {"week"}

    ts.save(first, tmp_path / "run.timesift")
    new = targets[TRAIN:][["unit", *options.get("coords", ())]]
    predicted = ts.load(tmp_path / "run.timesift").predict(new, readings[~known])
    assert_frame_equal(predicted, first.predict(new, readings[~known]))
    truth = new["east"] if name == "Nearby" else level[TRAIN:]
    assert np.corrcoef(predicted.iloc[:, 0].rank(), truth)[0, 1] > 0.7


def test_the_learner_with_coordinates_conforms():
    define("Nearby")
    assert ts.nearby.roles == ("coords",)
    check_plugin("nearby")


def test_cox_agrees_with_statsmodels(study):
    regression = pytest.importorskip("statsmodels.duration.hazard_regression")
    define("Survival")
    targets, _, level = study
    table = np.column_stack([level + 280, targets["east"], targets["north"]])
    days = targets["days"].to_numpy()
    died = targets["died"].to_numpy()
    x = ts.TimesiftMatrix.from_array(table)
    fit = ts.fit_learner("cox:ridge=0", x, days, response="survival", roles={"event": died})
    theirs = regression.PHReg(days, table - table.mean(axis=0), died, ties="breslow").fit()
    assert_allclose(fit.model["v01"][1], theirs.params, rtol=1e-6)
    assert fit.predict(x)[:, 0] @ days == pytest.approx(died.sum())


def test_concordance_counts_only_the_pairs_whose_order_is_known():
    define("Survival")
    # The first unit beats two of three, the censored second starts no pair, and the third ties.
    score = ts.concordance([1, 2, 3, 4], [3, 5, 1, 1], event=[1, 0, 1, 1])
    assert score == pytest.approx(2.5 / 4)


def test_cox_reads_chance_on_noise_when_one_unit_is_left_out(study):
    define("Survival")
    targets = study[0][:60]
    x = ts.TimesiftMatrix.from_array(np.random.default_rng(0).normal(size=(60, 1)))
    ladder = ts.grain_ladder(
        x,
        targets["days"].to_numpy(),
        "cox:ridge=1e12",
        np.arange(60) + 1,
        response="survival",
        roles={"event": targets["died"].to_numpy()},
        n_jobs=1,
    )
    assert ladder.summary()["score"].item() == pytest.approx(0.5, abs=0.02)
