"""Fits and ladders on matrices that the user has built."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldsLike
from timesift_core.contracts.head import HeadLike
from timesift_core.contracts.learner import LearnerLike, LearnersLike, TrainControl
from timesift_core.contracts.metric import Metric, MetricLike
from timesift_core.data.alignment import PerUnit, as_pandas, is_positional, positions_in_doubt
from timesift_core.data.arm_key import by_arm
from timesift_core.data.arrays import side_by_side
from timesift_core.data.errors import TimesiftError
from timesift_core.data.folds import Folds
from timesift_core.data.groupings import Grouping, GroupsLike, declared_groupings, group_columns
from timesift_core.data.ids import id_text
from timesift_core.data.matrix import MatrixLike, TimesiftMatrix
from timesift_core.data.response import Response, ResponseLike, is_labelled
from timesift_core.data.roles import COORDS, GROUP, OFFSET, WEIGHTS, RolesLike, as_roles
from timesift_core.engine.arms import (
    Arm,
    build_arms,
    check_learners,
    named_learners,
    named_matrices,
)
from timesift_core.engine.design import Design
from timesift_core.engine.fitting import Fit
from timesift_core.engine.groupings import find_groupings, to_hold_out
from timesift_core.engine.resampling import fold_maps, is_fold_map
from timesift_core.engine.responses import checked_response
from timesift_core.engine.roles import check_roles, refuse_unread_roles, with_roles
from timesift_core.engine.runner import Engine, Request, on_all_units
from timesift_core.procedures.ladder import Ladder, climb, outer_requests
from timesift_core.procedures.nested import Nesting, check_interval
from timesift_core.registry.resolving import (
    as_fold_scheme,
    as_head,
    as_learner,
    as_metric,
    in_each_fold,
    with_settings,
)
from timesift_core.storage.atomic import PathLike


class Prepared(NamedTuple):
    design: Design
    arms: list[Arm]
    metric: Metric


def gathered(
    offset: PerUnit | None, weights: PerUnit | None, roles: RolesLike | None
) -> dict[str, Any]:
    """All roles in one mapping."""
    named = {OFFSET: offset, WEIGHTS: weights}
    others = {} if roles is None else dict(as_pandas(roles).items())
    return {**others, **{name: values for name, values in named.items() if values is not None}}


def prepare(
    x: MatrixLike,
    y: ResponseLike,
    learners: LearnersLike,
    folds: FoldsLike | None = None,
    response: HeadLike | None = None,
    metric: MetricLike | None = None,
    seed: int = 1,
    roles: RolesLike | None = None,
    group: GroupsLike | None = None,
    by_fold: bool = False,
) -> Prepared:
    """Check and align everything that a procedure on matrices is given, before any fit.

    Args:
        by_fold: Whether a metric that is pooled by default should score each fold.
    """
    head = as_head(response)
    scorer = as_metric(metric, head)
    if by_fold:
        scorer = in_each_fold(scorer)
    matrices = named_matrices(x)
    named = named_learners(learners)
    check_learners(named, head, scorer)
    arms, _ = build_arms(matrices, named)
    first = arms[0].x
    checked = checked_response(y, head, first.units)
    one_order = _in_one_order(y, first, roles, group)
    given = as_roles(roles, first.units)
    scheme = None if is_fold_map(folds) else as_fold_scheme(folds)
    refuse_unread_roles(given, head, scorer, named.values(), scheme)
    checked = attrs.evolve(checked, roles={**checked.roles, **given})
    checked = _with_group_role(checked, group)
    places = _places(roles, checked)
    groupings = _groupings(checked, arms, group)
    maps = fold_maps(scheme or folds, checked, first, None, places, seed, one_order, groupings)
    if maps[0].group is not None:
        checked = attrs.evolve(checked, roles={GROUP: maps[0].group, **checked.roles})
    check_roles(checked.roles, head, scorer, named)
    design = Design(checked, maps, head).require_scorable(scorer)
    design.warn_of_unseen_classes()
    return Prepared(design, with_roles(arms, checked), scorer)


def _with_group_role(y: Response, group: GroupsLike | None) -> Response:
    """The first grouping is the role "group", unless that is given."""
    first = declared_groupings(group, y.units)[:1]
    return attrs.evolve(y, roles={GROUP: first[0].labels, **y.roles}) if first else y


def _groupings(y: Response, arms: Sequence[Arm], group: GroupsLike | None) -> list[Grouping]:
    return find_groupings(y, [arm.x for arm in arms], declared_groupings(group, y.units))


def _in_one_order(
    y: ResponseLike, x: TimesiftMatrix, roles: RolesLike | None, group: GroupsLike | None = None
) -> bool:
    """Whether `y` lists the units as `x` does. If not, a role that goes by position is refused."""
    if not is_labelled(y):
        return True
    table = as_pandas(y)
    if (
        table.units if isinstance(table, Response) else tuple(map(id_text, table.index))
    ) == x.units:
        return True
    columns = {**group_columns(group), **({} if roles is None else as_pandas(roles))}
    for name, values in columns.items():
        if values is not None and is_positional(values, x.units, str(name)):
            raise positions_in_doubt(str(name))
    return False


def _places(roles: RolesLike | None, y: Response) -> pd.DataFrame | None:
    """The coordinates under their own names, which tell a scheme whether they are degrees."""
    if roles is None or COORDS not in roles:
        return None
    given = as_pandas(roles[COORDS])
    names = given.columns if isinstance(given, pd.DataFrame) else None
    return pd.DataFrame(y.roles[COORDS], list(y.units), names)


def fit_learner(
    learner: LearnerLike,
    x: TimesiftMatrix,
    y: ResponseLike,
    response: HeadLike | None = None,
    control: TrainControl | None = None,
    group: GroupsLike | None = None,
    *,
    offset: PerUnit | None = None,
    weights: PerUnit | None = None,
    roles: RolesLike | None = None,
    n_jobs: int | None = None,
    cache: PathLike | None = None,
    verbose: bool = False,
    **settings: object,
) -> Fit:
    """Fit one learner to one matrix.

    Args:
        response: The head; presence and absence by default.
        group: A label per unit, by name or in the matrix's order, or a table of several. The
            learner's own splits keep each group whole.
        offset: With `weights` and `roles`, as in `grain_ladder`.
        settings: Replace the learner's own, or go to the `fit` of a function learner.

    Returns:
        The fit, which predicts other matrices of the same bins.

    Examples:
        >>> x = ts.TimesiftMatrix.from_array(np.arange(40.0)[:, None])
        >>> ts.fit_learner("tree", x, np.arange(40) >= 20, min_leaf=5)
        <timesift fit> tree for 1 presence_absence responses on 1 bins x 1 channels
    """
    head = as_head(response)
    chosen = with_settings(as_learner(learner), settings)
    named = {chosen.name: chosen}
    check_learners(named, head, metric=None)
    (arm, *others), _ = build_arms(named_matrices(x), named)
    if others:
        raise TimesiftError("fit_learner takes one matrix. Pick a grain, as in x['week'].")
    checked = checked_response(y, head, arm.x.units)
    roles = gathered(offset, weights, roles)
    _in_one_order(y, arm.x, roles)
    given = as_roles(roles, checked.units)
    refuse_unread_roles(given, head, None, [chosen])
    checked = attrs.evolve(checked, roles={**checked.roles, **given})
    groupings = _groupings(checked, [arm], group)
    ways = [way.labels for way in to_hold_out(groupings)]
    checked = _with_group_role(checked, ways[0] if group is None and ways else group)
    check_roles(checked.roles, head, None, named)
    fold = np.ones(len(checked.units), int)
    undealt = Folds(
        fold,
        checked.units,
        next(iter(ways), None),
        crossed=side_by_side(ways[1:]),
        groupings=tuple(groupings),
    )
    engine = Engine(checked, head, control, n_jobs=n_jobs, cache=cache, verbose=verbose)
    return engine.fit(on_all_units(arm, undealt))


def grain_ladder(
    x: MatrixLike,
    y: ResponseLike,
    learners: LearnersLike,
    folds: FoldsLike | None = None,
    response: HeadLike | None = None,
    metric: MetricLike | None = None,
    control: TrainControl | None = None,
    keep_fits: bool = False,
    interval: str = "shared_units",
    repeats: int = 1,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: PathLike | None = None,
    *,
    group: GroupsLike | None = None,
    offset: PerUnit | None = None,
    weights: PerUnit | None = None,
    roles: RolesLike | None = None,
) -> Ladder:
    """Cross-validate every learner at every grain, or at those that its `data` names.

    Args:
        x: A matrix, or a mapping from grain to matrix.
        y: The responses, indexed by unit; NaN leaves a unit out for that variable.
        learners: A learner or its name, a list of them, or a mapping from label to learner.
        folds: A fold map, a scheme, a scikit-learn splitter or pairs of training and test
            positions; ten balanced folds by default.
        response: The head; presence and absence by default.
        metric: The head's default unless named.
        keep_fits: Keep each fold's models, as `occlusion` needs.
        interval: "nested_cv" also runs the refits that a nested contrast reads, on `repeats` maps.
        seed: For the learners, and for a fold scheme that has none of its own.
        n_jobs: How many cores to use; all by default. No result depends on it.
        cache: A folder that keeps finished fits, so that they never run again.
        group: What makes units alike: a label per unit, or a table of several, nested or crossed.
            The default folds hold them out, with shared loggers, records and years.
        offset: A value per unit that is added on the scale of the link, such as log effort.
        weights: A positive weight per unit, for fitting and for the metrics that take weights.
        roles: Other columns that a plugin or a scheme asks for, by name: `coords`, an event flag.

    Returns:
        A score for each grain, learner, response and fold, with the held-out predictions.

    Examples:
        >>> days = np.random.default_rng(0).normal(size=(100, 7))
        >>> x = {"day": days, "week": days.mean(axis=1, keepdims=True)}
        >>> x = {grain: ts.TimesiftMatrix.from_array(values) for grain, values in x.items()}
        >>> ladder = ts.grain_ladder(x, days[:, 2] > 0, "tree", ts.cv(v=3))
        >>> ladder.summary().query("best")["grain"].item()
        'day'
    """
    columns = gathered(offset, weights, roles)
    design, arms, scorer = prepare(
        x, y, learners, folds, response, metric, seed, columns, group, interval == "nested_cv"
    )
    check_interval(interval, repeats)
    engine = Engine(
        design.y, design.head, control, seed, n_jobs=n_jobs, cache=cache, verbose=verbose
    )
    if interval != "nested_cv":
        return climb(engine, design, arms, scorer, keep_fits)
    nesting = Nesting.of(design, scorer, repeats, seed)
    refits = {
        arm.name: [
            Request(arm, each.train, each.place, design.maps[0]) for each in nesting.omissions
        ]
        for arm in arms
    }
    outer = (request for arm in arms for request in outer_requests(design, arm, keep_fits))
    engine.run([*outer, *(request for own in refits.values() for request in own)])
    ncv = {
        name: nesting.terms(np.array([engine.predicted(request) for request in own]), scorer)
        for name, own in refits.items()
    }
    return attrs.evolve(climb(engine, design, arms, scorer, keep_fits), ncv=by_arm(ncv))
