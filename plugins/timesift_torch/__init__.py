"""The torch pack: `mlp`, `cnn`, `rescnn`, and the trainer for anyone's `nn.Module`.

torch is loaded only inside a fit or a prediction.
"""

import timesift_core as ts
from timesift_torch.blueprint import Shape
from timesift_torch.learners import cnn, mlp, rescnn
from timesift_torch.network_learner import Network, NetworkLearner, network

__all__ = ["Network", "NetworkLearner", "Shape", "cnn", "mlp", "network", "rescnn"]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [cnn, mlp, rescnn]
