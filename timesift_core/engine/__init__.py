"""The one fold loop: plan and run fits, then check, cut and score predictions."""

from timesift_core.engine.arms import Arm, build_arms, check_learners, named_learners, pinned_grains
from timesift_core.engine.cell_view import CellView
from timesift_core.engine.cuts import learn_cuts
from timesift_core.engine.design import Design, level
from timesift_core.engine.fitting import Fit
from timesift_core.engine.groupings import dates_of, find_groupings
from timesift_core.engine.pipelines import pipeline, stages_of
from timesift_core.engine.progress import Progress
from timesift_core.engine.resampling import fold_maps, is_fold_map
from timesift_core.engine.responses import checked_response
from timesift_core.engine.roles import (
    check_roles,
    refuse_unread_roles,
    role_objection,
    wanted_roles,
    with_roles,
)
from timesift_core.engine.runner import Engine, Request, on_all_units
from timesift_core.engine.scoring import design_for

__all__ = [
    "Arm",
    "CellView",
    "Design",
    "Engine",
    "Fit",
    "Progress",
    "Request",
    "build_arms",
    "check_learners",
    "check_roles",
    "checked_response",
    "dates_of",
    "design_for",
    "find_groupings",
    "fold_maps",
    "is_fold_map",
    "learn_cuts",
    "level",
    "named_learners",
    "on_all_units",
    "pinned_grains",
    "pipeline",
    "refuse_unread_roles",
    "role_objection",
    "stages_of",
    "wanted_roles",
    "with_roles",
]
