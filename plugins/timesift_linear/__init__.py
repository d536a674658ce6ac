"""The linear pack: the elastic net, and the penalised solver behind it."""

import timesift_core as ts
from timesift_linear.net import elasticnet
from timesift_linear.path import PenalisedPath, penalised_path

__all__ = ["PenalisedPath", "elasticnet", "penalised_path"]

TIMESIFT_CONTRACT = 1


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [elasticnet]
