"""The scikit-learn pack: `forest`, `tree`, and any estimator or pipeline as a learner."""

import sys

import timesift_core as ts
from timesift_sklearn.adapter import estimator
from timesift_sklearn.trees import forest, tree

__all__ = ["estimator", "forest", "tree"]

TIMESIFT_CONTRACT = 1


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [estimator, forest, tree]


@ts.hookimpl
def timesift_adapt(candidate: object) -> ts.Learner | None:
    # Whoever holds an estimator has imported scikit-learn already.
    if "sklearn" in sys.modules and hasattr(candidate, "get_params") and hasattr(candidate, "fit"):
        return estimator(candidate() if isinstance(candidate, type) else candidate)
    return None
