"""The standard pack: heads, metrics, statistics, fold schemes, transforms, choosers, combiners."""

import timesift_core as ts
from timesift_standard import (
    binary_metrics,
    choosers,
    combiners,
    heads,
    joint_metrics,
    numeric_metrics,
    statistics,
)
from timesift_standard.cover import Cover
from timesift_standard.fold_schemes import cv, grouped_cv
from timesift_standard.forward_folds import forward_cv
from timesift_standard.multiclass import Multiclass
from timesift_standard.negative_binomial import NegativeBinomial
from timesift_standard.transforms import pca

__all__ = ["cv", "forward_cv", "grouped_cv", "pca"]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_responses() -> list[ts.Head]:
    return [*heads.ALL, Cover(), Multiclass(), NegativeBinomial()]


@ts.hookimpl
def timesift_metrics() -> list[ts.Metric]:
    return [*binary_metrics.ALL, *numeric_metrics.ALL, *joint_metrics.ALL]


@ts.hookimpl
def timesift_statistics() -> list[ts.Statistic | type[ts.Statistic]]:
    return statistics.ALL


@ts.hookimpl
def timesift_fold_schemes() -> list[type[ts.FoldScheme]]:
    return [cv, grouped_cv, forward_cv]


@ts.hookimpl
def timesift_transforms() -> list[type[ts.Transform]]:
    return [pca]


@ts.hookimpl
def timesift_choosers() -> list[type[ts.Chooser]]:
    return choosers.ALL


@ts.hookimpl
def timesift_combiners() -> list[type[ts.Combiner]]:
    return combiners.ALL


@ts.hookimpl
def timesift_defaults() -> dict[str, str]:
    return {
        "response": "presence_absence",
        "fold scheme": "cv",
        "chooser": "argmax",
        "combiner": "stack",
    }


@ts.hookimpl
def timesift_samples() -> dict[str, ts.Sample]:
    return {"forward_cv": ts.Sample(settings={"period": "year"})}
