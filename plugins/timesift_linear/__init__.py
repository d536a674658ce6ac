"""The linear pack: the elastic net, the window search, and the penalised solver."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import timesift_core as ts
from timesift_linear.elastic_net import elasticnet
from timesift_linear.path import PenalisedPath, penalised_path
from timesift_linear.profile import CLAIM, WindowProfile, plot_profile, window_arms, window_profile
from timesift_linear.window_learner import window

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "PenalisedPath",
    "WindowProfile",
    "elasticnet",
    "penalised_path",
    "window",
    "window_profile",
]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [elasticnet, window]


@ts.hookimpl
def timesift_exports() -> dict[str, Callable[..., Any]]:
    return {"window_profile": window_profile}


@ts.hookimpl
def timesift_plot(result: object, ax: "Axes | None") -> "Axes | None":
    return plot_profile(result, ax) if isinstance(result, WindowProfile) else None


@ts.hookimpl
def timesift_sections(run: "ts.Run") -> list["ts.Section"]:
    if not window_arms(run):
        return []
    profile = window_profile(run)
    text = (
        "Stretches of every position and length were weighed by their evidence, beyond what each "
        f"plot's overall level explains. A window is reported from a probability of {CLAIM}, with "
        "90% ranges."
    )
    return [ts.Section("The window that each response reads", text, profile, profile.summary())]
