"""The scikit-learn pack: `forest`, `tree`, scikit-learn's objects as plugins, and the reverse."""

import sys

import timesift_core as ts
from timesift_sklearn.adapter import estimator
from timesift_sklearn.exporting import as_estimator
from timesift_sklearn.splitters import forward_splitter, splitter
from timesift_sklearn.transformers import transformer
from timesift_sklearn.trees import forest, tree

__all__ = [
    "as_estimator",
    "estimator",
    "forest",
    "forward_splitter",
    "splitter",
    "transformer",
    "tree",
]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [estimator, forest, tree]


@ts.hookimpl
def timesift_transforms() -> list[type[ts.Transform]]:
    return [transformer]


@ts.hookimpl
def timesift_fold_schemes() -> list[type[ts.FoldScheme]]:
    return [splitter, forward_splitter]


@ts.hookimpl
def timesift_adapt(
    candidate: object, kind: str
) -> ts.Learner | ts.Transform | ts.FoldScheme | None:
    # Whoever holds one of scikit-learn's objects has imported it already.
    if "sklearn" not in sys.modules:
        return None
    splits = hasattr(candidate, "split") and hasattr(candidate, "get_n_splits")
    if not splits and not (hasattr(candidate, "get_params") and hasattr(candidate, "fit")):
        return None
    given = candidate() if isinstance(candidate, type) else candidate
    if splits:
        from sklearn.model_selection import TimeSeriesSplit

        return forward_splitter(given) if isinstance(given, TimeSeriesSplit) else splitter(given)
    if kind == "transform":
        return transformer(given) if hasattr(given, "transform") else None
    if hasattr(given, "transform") and not hasattr(type(given), "predict"):
        raise ts.TimesiftError(
            f"{type(given).__name__} transforms and does not predict. Put it before a learner in "
            "ts.pipeline."
        )
    return estimator(given)
