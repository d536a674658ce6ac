import matplotlib
import pytest
from hypothesis import settings

import timesift_core as ts
from support import GRAINS
from timesift_core.registry.lookup import local_entries

matplotlib.use("Agg")
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def sim():
    """A small record planted at the weekly grain."""
    return ts.simulate_records(120, "lag", 3, 0.35, 0.95, days=120, step_hours=12, seed=3)


@pytest.fixture(scope="session")
def x(sim):
    return ts.grain_matrix(sim.readings, "unit", "time", "reading", GRAINS, year_start="09-01")


@pytest.fixture(scope="session")
def folds(sim):
    return ts.fold_map(sim.y, 5)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := getattr(matplotlib, "pyplot", None):
        pyplot.close("all")


@pytest.fixture(autouse=True)
def forget_local_plugins():
    yield
    local_entries.clear()
