"""The protocols that answer questions, each a plan of fits for the engine."""

from timesift_core.procedures.chance import chance_scores, permuted_within
from timesift_core.procedures.contrasts import grain_contrasts
from timesift_core.procedures.ensembles import (
    EnsembleLike,
    as_ensemble,
    check_scope,
    ensemble,
    fit_stack,
)
from timesift_core.procedures.estimates import estimate_table, failure_lines
from timesift_core.procedures.fold_choices import (
    SELECTED,
    FoldChoices,
    InnerLike,
    outer_searches,
    select_in_folds,
    shares_fits,
)
from timesift_core.procedures.gains import BASELINE, Gain, baseline_ladder
from timesift_core.procedures.intervals import Interval, shared_units
from timesift_core.procedures.ladder import Ladder, LadderLike, climb, ladder_of, outer_requests
from timesift_core.procedures.on_matrices import prepare
from timesift_core.procedures.search import Search, choose_from
from timesift_core.procedures.selection import Selection
from timesift_core.procedures.stack import Stack

__all__ = [
    "BASELINE",
    "SELECTED",
    "EnsembleLike",
    "FoldChoices",
    "Gain",
    "InnerLike",
    "Interval",
    "Ladder",
    "LadderLike",
    "Search",
    "Selection",
    "Stack",
    "as_ensemble",
    "baseline_ladder",
    "chance_scores",
    "check_scope",
    "choose_from",
    "climb",
    "ensemble",
    "estimate_table",
    "failure_lines",
    "fit_stack",
    "grain_contrasts",
    "ladder_of",
    "outer_requests",
    "outer_searches",
    "permuted_within",
    "prepare",
    "select_in_folds",
    "shared_units",
    "shares_fits",
]
