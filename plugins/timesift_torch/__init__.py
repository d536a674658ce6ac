"""The torch pack: `mlp`, `cnn` and `rescnn`. torch is loaded only inside a fit or a prediction."""

import timesift_core as ts
from timesift_torch.learners import cnn, mlp, rescnn

__all__ = ["cnn", "mlp", "rescnn"]

TIMESIFT_CONTRACT = 1


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [cnn, mlp, rescnn]
