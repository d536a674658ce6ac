"""`timesift`: tables in, a run out."""

from collections.abc import Mapping, Sequence
from typing import Unpack

import attrs
import pandas as pd

from timesift_core.contracts import (
    ChooserLike,
    FoldsLike,
    HeadLike,
    LearnersLike,
    MetricLike,
    TrainControl,
    require_direction,
)
from timesift_core.data import (
    as_ids,
    as_list,
    check_number,
    column,
    select_columns,
)
from timesift_core.engine import (
    Engine,
    check_learners,
    check_roles,
    checked_response,
    named_learners,
    refuse_unread_roles,
    wanted_roles,
    with_roles,
)
from timesift_core.procedures import EnsembleLike, as_ensemble, check_scope
from timesift_core.registry import as_chooser, as_head, as_metric, versions
from timesift_core.storage import PathLike
from timesift_records.api import (
    Recipe,
    RecordLike,
    RuleOptions,
    Rules,
    SiftLike,
    TableLike,
    TimeLike,
    read_table,
)
from timesift_study.run.candidates import build_candidates
from timesift_study.run.columns import ColumnsLike, refuse_outcomes, targets_of
from timesift_study.run.defaults import (
    DefaultLearners,
    InnerChoice,
    hedged_unless_named,
    inner_search,
)
from timesift_study.run.fitting import fit_run
from timesift_study.run.resampling import Resampling, rows_of
from timesift_study.run.result import Run
from timesift_study.run.roles import read_roles, role_columns
from timesift_study.run.settings import Settings
from timesift_study.run.species import without_rare


def timesift(
    targets: TableLike,
    series: RecordLike | None = None,
    *,
    y: ColumnsLike | None = None,
    species: str | None = None,
    min_presences: int | None = None,
    id: str | None = None,
    time: TimeLike | None = None,
    x: ColumnsLike | None = None,
    static: ColumnsLike | None = None,
    categorical: ColumnsLike | None = None,
    target_time: str | None = None,
    coords: Sequence[str] | None = None,
    group: ColumnsLike | None = None,
    offset: str | None = None,
    weights: str | None = None,
    roles: Mapping[str, str | Sequence[str]] | None = None,
    learners: LearnersLike | DefaultLearners | None = None,
    sift: SiftLike | None = None,
    resampling: FoldsLike | None = None,
    n_inner: InnerChoice = "auto",
    choose: ChooserLike = "argmax",
    ensemble: EnsembleLike = True,
    response: HeadLike | None = None,
    metric: MetricLike | None = None,
    control: TrainControl | None = None,
    keep_fits: bool = False,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: PathLike | None = None,
    **rules: Unpack[RuleOptions],
) -> Run:
    """Compare grains and learners, choose among them, combine them, and score all of that.

    Args:
        targets: A table, or its file, with a row per target.
        series: The readings: a table, its file, or a folder of logger exports. None fits the
            static predictors alone.
        y: The response columns: a name, a pattern such as "sp_*", or a list.
        species: For a table with a row per target and species, the column of their names. `y` is
            then the column of values, or None for a list of presences. A species that is not
            listed is absent, and repeated values are averaged.
        min_presences: Leave out the responses that are above 0 in fewer targets.
        id: The column that links a target to its readings. Dated targets that all share one series
            need none.
        time: The readings' time column, or the columns of its parts.
        x: The sensor columns; every numeric one by default.
        static: Columns of `targets` to offer as predictors too, numeric or categorical.
        categorical: Static predictors whose numbers are codes for categories.
        target_time: The column that dates each target, for lookbacks and recurring grains.
        coords: The two coordinate columns. With no `resampling`, the folds are then spatial.
        group: Columns that make targets alike, such as site and nest; nested or crossed. The
            default folds hold them out, with shared loggers, identical records and years.
        offset: A column that is added on the scale of the link, such as log effort.
        weights: A column of positive case weights, for fitting and for the metrics that take them.
        roles: The column for each other role that a plugin reads, where it has another name.
        learners: One learner, a list of them, or a mapping from label to learner. By default
            `elasticnet`, `extra_trees` and `kernel` at every grain and `window` at the finest, as
            far as they suit the study.
        sift: The representations to compare; by default those of day, week, month and season that
            are no finer than the record.
        resampling: A fold scheme, a scikit-learn splitter, a fold map, or pairs of training and
            test rows; by default ten balanced folds, or five spatial ones with `coords`.
        n_inner: Folds for choosing and weighting inside each training set: a number, or "shared"
            to reuse the outer folds, which halves the fits. "auto" is that under the default
            learners, and else 5. None skips the search, and with it the honest estimate.
        choose: A chooser. "argmax" takes the best candidate, and "coarsest_adequate" the coarsest
            within a standard error of it.
        ensemble: A combiner, `ts.ensemble(...)`, or False. True is "hedged" under the default
            learners, and else "stack".
        response: The head; presence and absence by default.
        metric: What scores the predictions; the head's own by default.
        control: How neural learners train.
        keep_fits: Whether to keep each fold's models, which `occlusion` reads.
        seed: Seeds the folds and the learners, except those that have a seed of their own.
        verbose: Whether to show progress.
        n_jobs: How many cores to use; all by default.
        cache: A folder that keeps finished fits, so that a repeated run fits only what is new.
        rules: How the record is read, as in `grain_matrix`: `tz`, `written_in`, `gaps` and more.

    Returns:
        The run. Print it, read its `verdict`, or `predict` new targets with it.

    Examples:
        >>> sim = ts.simulate_records(80, "event", 2, 0.4, auc=0.99, days=21, step_hours=24)
        >>> run = ts.timesift(
        ...     sim.y.reset_index(), sim.readings, y="v*", id="unit", time="time",
        ...     learners="tree", sift=["day", "month"], resampling=ts.cv(v=3), n_inner=2,
        ... )
        >>> run.choice
        'tree / day'
    """
    # Refuse what can be refused before any file is read.
    head = as_head(response)
    learners = DefaultLearners() if learners is None else learners
    if isinstance(learners, DefaultLearners):
        in_use = {"offset": offset, "weights": weights, **(roles or {})}
        named = learners.suited(head, (role for role, own in in_use.items() if own))
        ensemble = hedged_unless_named(ensemble)
    else:
        named = named_learners(learners)
    is_default = isinstance(learners, DefaultLearners)
    reading = Rules.of(rules, id)
    scorer = as_metric(metric, head)
    combining = as_ensemble(ensemble, head)
    require_direction(scorer)
    chooser = as_chooser(choose)
    check_learners(named, head, scorer)
    check_number("seed", seed, 0, whole=True)
    if min_presences is not None:
        check_number("min_presences", min_presences, 0, whole=True)
    folds = Resampling.of(resampling, coords, group, seed)

    # Read the targets, and then the record.
    table = read_table(targets, reading.encoding)
    wanted = wanted_roles(head, scorer, named.values())
    given = {
        **folds.roles(wanted),
        "offset": offset,
        "weights": weights,
        **(roles or {}),
    }
    by_role = role_columns(table, given, wanted)
    refuse_unread_roles(by_role, head, scorer, named.values())
    check_roles(by_role, head, scorer, named)
    others = [name for names in by_role.values() for name in names]
    coded = select_columns(table, as_list(categorical or []))
    predictors = [*as_list([] if static is None else static), *coded]
    keys = [name for name in (id, target_time) if name]
    table, columns, long = targets_of(
        table, y, species, predictors, keys, as_list(group or []), [*folds.columns, *others], head
    )
    refuse_outcomes(columns, [name for role in head.roles for name in by_role[role]])
    recipe = Recipe.of(table, id, time, target_time, columns.static, reading, coded)
    observed = checked_response(table[columns.responses].set_axis(recipe.index(table)), head)
    observed, rare = without_rare(observed, min_presences)
    observed = attrs.evolve(observed, roles=read_roles(table, by_role, observed.units))
    declared = folds.declared(table, observed, by_role)
    candidates = build_candidates(
        recipe, table, series, x, sift, named, columns.responses, is_default
    )
    if len(candidates.arms) == 1:
        combining = None
    if combining:
        check_scope(combining, candidates.arms)

    # Deal the folds, and fit.
    first = candidates.arms[0].x
    groupings = folds.groupings(declared, observed, candidates)
    design = folds.design(table, observed, head, first, groupings).require_scorable(scorer)
    design.warn_of_unseen_classes()
    if read := [each for each in design.maps[0].groupings if each.is_predictor]:
        candidates = candidates.reading(read, recipe.ids(table)[rows_of(observed, first)])
    candidates = candidates._replace(arms=with_roles(candidates.arms, design.y))
    engine = Engine(design.y, head, control, seed, n_jobs=n_jobs, cache=cache, verbose=verbose)
    plugins = [
        head,
        scorer,
        chooser,
        folds.scheme,
        *named.values(),
        *candidates.recipe.statistics,
        *reading.derive,
    ]
    settings = Settings(
        resampling=folds.kind(design.maps[0]),
        n_inner=inner_search(n_inner, is_default),
        choose=chooser,
        ensemble=combining,
        control=engine.control,
        seed=seed,
        fold_seed=folds.seed,
        versions=versions(plugins),
        roles=by_role,
        long_table=long,
        min_presences=min_presences,
        rare=tuple(rare),
    )
    run = fit_run(engine, design, candidates, scorer, settings, keep_fits)
    if recipe.by_id:
        return run
    named_by = {name: as_ids(column(table, name)) for name in (long["keys"] if long else keys)}
    return attrs.evolve(
        run, keys=pd.DataFrame({"target": observed.units, **named_by}, observed.units)
    )
