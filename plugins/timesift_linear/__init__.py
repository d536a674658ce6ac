"""The linear pack: the elastic net, the window search, and the penalised solver."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import timesift_core as ts
from timesift_linear.elastic_net import elasticnet
from timesift_linear.findings import CLAIM
from timesift_linear.path import PenalisedPath, penalised_path
from timesift_linear.profile import WindowProfile, window_arms, window_profile
from timesift_linear.window_learner import window
from timesift_linear.window_plots import plot_profile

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
_MOST_FIGURES = 6


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [elasticnet, window]


@ts.hookimpl
def timesift_exports() -> dict[str, Callable[..., Any]]:
    return {"window_profile": window_profile}


@ts.hookimpl
def timesift_plot(result: object, ax: Axes | None) -> Axes | None:
    return plot_profile(result, ax) if isinstance(result, WindowProfile) else None


@ts.hookimpl
def timesift_sections(run: ts.Run) -> list[ts.Section]:
    if not window_arms(run):
        return []
    profile = window_profile(run)
    text = (
        "Stretches of every position and length were weighed by their evidence, with random "
        f"effects for any groupings. A window is found from a probability of {CLAIM}. Its ranges "
        "are 90%, and the 95% interval of its slope allows for the search."
    )
    first = profile.windows.drop_duplicates("variable").dropna(subset="slope")
    several = len(profile.weights) > 1
    shown = first[first["found"]] if several else first
    sections = [
        ts.Section(
            "The window that each response reads",
            text,
            profile if several or shown.empty else None,
            profile.summary(),
            files={"windows": profile.windows},
        )
    ]
    for variable in shown.nlargest(_MOST_FIGURES, "probability")["variable"]:
        own = profile[variable]
        sections.append(
            ts.Section(f"The window of {variable}", " ".join(own.sentences), own, is_finding=True)
        )
    return sections
