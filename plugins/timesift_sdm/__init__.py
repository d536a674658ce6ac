"""The species distribution pack: spatial folds, the classic learners, and maps."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import timesift_core as ts
from timesift_sdm.absences import pseudo_absences
from timesift_sdm.envelopes import envelope
from timesift_sdm.folds import block_cv, env_cv, spatial_cv
from timesift_sdm.hinges import discriminant, mars
from timesift_sdm.maps import plot_map
from timesift_sdm.maxent_learner import maxent
from timesift_sdm.projection import project, range_change
from timesift_sdm.splines import additive
from timesift_sdm.stepwise import linear

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "additive",
    "block_cv",
    "discriminant",
    "env_cv",
    "envelope",
    "linear",
    "mars",
    "maxent",
    "project",
    "pseudo_absences",
    "range_change",
    "spatial_cv",
]

TIMESIFT_CONTRACT = 2


@ts.hookimpl
def timesift_learners() -> list[type[ts.Learner]]:
    return [additive, discriminant, envelope, linear, mars, maxent]


@ts.hookimpl
def timesift_fold_schemes() -> list[type[ts.FoldScheme]]:
    return [block_cv, env_cv, spatial_cv]


@ts.hookimpl
def timesift_exports() -> dict[str, Callable[..., Any]]:
    return {each.__name__: each for each in (project, pseudo_absences, range_change)}


@ts.hookimpl
def timesift_plot(result: object, ax: Axes | None) -> Axes | None:
    return plot_map(result, ax)
