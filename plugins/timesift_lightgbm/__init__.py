"""The LightGBM pack: `boosting`. LightGBM is loaded only inside a fit or a prediction."""

import timesift_core as ts
from timesift_lightgbm.boosted_trees import boosting

__all__ = ["boosting"]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [boosting]
