"""The best that can be done without the record: the same search, on all else that is known."""

import warnings
from collections.abc import Sequence

import numpy as np

from timesift_core.contracts import Learner, Metric, can_fit, label_of
from timesift_core.data import Array, FitError, PluginError, TimesiftMatrix
from timesift_core.engine import Arm, Design, Engine, Request, role_objection, stages_of
from timesift_core.procedures import Ladder, Search, climb, ensemble, outer_requests
from timesift_core.registry import as_chooser, as_learner
from timesift_study.run.procedure import run_procedure

_STANDBY = "elasticnet"
"""Always tried too: the record would be credited with whatever a baseline shrinks away."""


def without_record(
    engine: Engine,
    design: Design,
    arms: Sequence[Arm],
    metric: Metric,
    searches: Sequence[Search] | None,
    spec: ensemble | None,
) -> Array | None:
    """The baseline's [repeat, unit, variable] predictions; None if it has nothing to read."""
    blind = _blind_arms(design, arms)
    searches = searches if len(blind) > 1 else None
    usable = [arm for arm in blind if _fits(engine, _needed(design, arm, searches))]
    if not usable:
        return None
    if searches is None or len(usable) == 1:
        ladder = climb(engine, design, usable, metric)
        return ladder.held_out[ladder.best()]
    inside = run_procedure(engine, design, searches, usable, metric, as_chooser(None), spec)
    # The record must beat both the choice and the ensemble that do without it.
    both = Ladder.of(design, metric, inside.held_out)
    return both.held_out[both.best()]


def _blind_arms(design: Design, arms: Sequence[Arm]) -> list[Arm]:
    """Each learner, less its transforms, on the static predictors and the roles alone."""
    x = arms[0].x
    blank = TimesiftMatrix(
        np.empty((len(x.units), 0, 0)),
        x.units,
        (),
        (),
        "static",
        static=x.static,
        static_names=x.static_names,
        sequential=False,
        roles=x.roles,
    )
    learners = {arm.label: stages_of(arm.learner)[1] for arm in arms}
    if _STANDBY not in map(label_of, learners.values()):
        learners.update(_standby(design))
    if not x.static_names:  # a learner may still predict from where a target lies
        learners = {label: each for label, each in learners.items() if {*each.roles} - {"offset"}}
    blind = (Arm("static", label, learner, blank) for label, learner in learners.items())
    return [arm for arm in blind if arm.learner.reads == "tabular" and not _objects(arm)]


def _standby(design: Design) -> dict[str, Learner]:
    try:
        learner = as_learner(_STANDBY)
    except PluginError:  # its pack is turned off
        return {}
    suits = can_fit(learner, design.head)
    return (
        {f"default {_STANDBY}": learner}
        if suits and not role_objection(learner, design.head, design.y.roles)
        else {}
    )


def _objects(arm: Arm) -> bool:
    try:
        return arm.objection() is not None
    except Exception:  # it was written for matrices that have bins
        return True


def _needed(design: Design, arm: Arm, searches: Sequence[Search] | None) -> list[Request]:
    inner = (request for search in searches or () for request in search.requests(arm))
    return [*outer_requests(design, arm), *inner]


def _fits(engine: Engine, requests: Sequence[Request]) -> bool:
    """A learner may well be unable to do without a record, and then has no part in the baseline."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            engine.run(requests)
        except FitError:
            return False
    return True
