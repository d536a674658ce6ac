"""The shapes pack: learners that read the level and the shape of a whole record."""

import timesift_core as ts
from timesift_shapes.features import shape_features
from timesift_shapes.process import kernel
from timesift_shapes.trees import extra_trees

__all__ = ["extra_trees", "kernel", "shape_features"]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [extra_trees, kernel]


@ts.hookimpl
def timesift_transforms() -> list[type[ts.Transform]]:
    return [shape_features]
