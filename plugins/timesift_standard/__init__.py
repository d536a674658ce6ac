"""The standard pack: response heads, metrics, grain statistics and fold schemes."""

import timesift_core as ts
from timesift_standard import binary_metrics, heads, numeric_metrics, statistics
from timesift_standard.fold_schemes import cv, grouped_cv

__all__ = ["cv", "grouped_cv"]

TIMESIFT_CONTRACT = 1


@ts.hookimpl
def timesift_responses() -> list[ts.Head]:
    return heads.ALL


@ts.hookimpl
def timesift_metrics() -> list[ts.Metric]:
    return [*binary_metrics.ALL, *numeric_metrics.ALL]


@ts.hookimpl
def timesift_statistics() -> list[ts.Statistic | type[ts.Statistic]]:
    return statistics.ALL


@ts.hookimpl
def timesift_fold_schemes() -> list[type[ts.FoldScheme]]:
    return [cv, grouped_cv]


@ts.hookimpl
def timesift_defaults() -> dict[str, str]:
    return {"response": "presence_absence", "fold scheme": "cv"}
