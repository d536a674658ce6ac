"""`timesift`: tables in, a run out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.binning.recipe import Recipe
from timesift_core.binning.record import Rules
from timesift_core.binning.representations import as_list
from timesift_core.contracts.learner import Learner, TrainControl
from timesift_core.contracts.metric import Metric
from timesift_core.data.errors import TimesiftError, listed, warn
from timesift_core.data.folds import Folds
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.engine.arms import (
    FINEST,
    Arm,
    check_losses,
    finest,
    named_learners,
    objection,
    title_of,
)
from timesift_core.engine.dealing import fold_maps, is_fold_map
from timesift_core.engine.runner import Engine, Request, on_all_units
from timesift_core.engine.scoring import Design
from timesift_core.procedures.ensemble import Stack, as_ensemble, fit_stack
from timesift_core.procedures.estimates import estimate_table
from timesift_core.procedures.intervals import chance_level
from timesift_core.procedures.ladder import Ladder, check_metric, climb, outer_requests
from timesift_core.procedures.run import ENSEMBLE, Run, Settings
from timesift_core.procedures.search import (
    check_rule,
    choice_tables,
    choose_from,
    outer_searches,
    run_searches,
    selected_predictions,
)
from timesift_core.procedures.selection import SELECTED
from timesift_core.registry.listing import versions
from timesift_core.registry.lookup import as_fold_scheme, as_head, as_metric
from timesift_core.tables.columns import as_numbers, column_name, select_columns
from timesift_core.tables.files import read_table
from timesift_core.tables.responses import as_response


def timesift(
    targets: Any,
    series: Any = None,
    *,
    y: Any,
    id: str | None = None,
    time: str | None = None,
    x: Any = None,
    static: Any = None,
    target_time: str | None = None,
    coords: Sequence[str] | None = None,
    learners: Any = "elasticnet",
    sift: Any = None,
    resampling: Any = None,
    n_inner: int | None = 5,
    choose: str = "argmax",
    ensemble: Any = True,
    response: Any = "presence_absence",
    metric: Any = None,
    control: TrainControl | None = None,
    keep_fits: bool = False,
    seed: int = 1,
    verbose: bool = True,
    n_jobs: int | None = None,
    cache: Any = None,
    **rules: Any,
) -> Run:
    """Compare grains and learners, choose among them, combine them, and score all of that.

    Args:
        targets: A table, or its file, with a row per target.
        series: The readings: a table, its file, or a folder of logger exports. None fits the
            static predictors alone.
        y: The response columns: a name, a pattern such as "sp_*", or a list.
        id: The column that links a target to its readings.
        x: The sensor columns; every numeric one by default.
        static: Columns of `targets` to offer as predictors too, numeric or categorical.
        target_time: The column that dates each target, for lookbacks and recurring grains.
        coords: The two coordinate columns. With no `resampling`, the folds are then spatial.
        sift: The representations to compare; day, week, month and season by default.
        resampling: A fold scheme or a fold map; by default ten balanced folds, or five spatial
            ones with `coords`.
        n_inner: Folds for choosing and weighting inside each training set. None skips that, and
            with it the honest estimate.
        ensemble: True for a stack, a method's name, `ts.ensemble(...)`, or False.
        rules: How the record is read, as in `grain_matrix`: `tz`, `written_in`, `gaps` and more.
    """
    head, named, reading = as_head(response), named_learners(learners), Rules.of(rules)
    scorer, spec = as_metric(metric, head), as_ensemble(ensemble, head.loss)
    check_rule(choose, scorer)
    check_losses(named, head)
    table = read_table(targets, reading.encoding)
    static, sift, coords = (
        None if each is None else as_list(each) for each in (static, sift, coords)
    )
    if isinstance(resampling, int):
        raise TimesiftError(
            f"resampling takes a scheme, such as ts.cv(v={resampling}), or a fold map."
        )
    taken = [id, target_time, *(coords or ())]
    if not is_fold_map(resampling):
        resampling = as_fold_scheme(resampling or f"{'spatial_cv' if coords else 'cv'}:seed={seed}")
        taken += resampling.columns()
    responses, static = _columns(table, y, static, taken)
    pinned = {label: each.data for label, each in named.items() if each.data not in (None, FINEST)}
    recipe = Recipe.of(table, id, time, target_time, static, reading)
    index = recipe.index(table)
    observed = as_response(table[responses].set_axis(index), head=head)

    sifted = [] if len(pinned) == len(named) else sift or ["day", "week", "month", "season"]
    recipe, matrices, offered = recipe.build(table, series, x, sifted, pinned)
    arms, skipped = _arms(matrices, offered, named)
    check_metric(scorer, arms)

    # Folds are dealt in the targets' order; fits then run in the matrices', as a ladder's do.
    units = arms[0].x.units
    rows = pd.Index(observed.units).get_indexer(pd.Index(units))
    order = np.argsort(rows)
    table = table.iloc[rows[order]]
    if is_fold_map(resampling):
        resampling = fold_maps(resampling, observed)[0].take(rows[order])
    maps = fold_maps(
        resampling,
        observed.take(rows[order]),
        arms[0].x.take(order),
        table,
        _coordinates(table, coords),
    )
    design = Design(observed.take(rows), tuple(each.align(units) for each in maps), head)
    engine = Engine(design.y, head, control, seed, n_jobs, cache, verbose)
    used = [head, scorer, resampling, *named.values(), *recipe.statistics]
    settings = Settings(
        _kind(resampling, maps[0]),
        n_inner,
        choose,
        spec if len(arms) > 1 else None,
        engine.control,
        seed,
        getattr(resampling, "seed", None),
        versions(used),
    )
    results = _run(engine, design.require_scorable(), arms, scorer, settings, keep_fits)
    return Run(recipe=recipe, settings=settings, skipped=skipped, **results)


def _columns(
    table: pd.DataFrame, y: Any, static: Any, taken: list[Any]
) -> tuple[list[Any], list[Any]]:
    """The response and static columns. A pattern matches no column that has another job."""
    outright = [name for name in static or () if not set(str(name)) & set("*?[")]
    responses = select_columns(table, y, [*taken, *outright])
    static = select_columns(table, static or [], [*taken, *responses])
    if both := set(static) & set(responses):
        raise TimesiftError(f"{listed(both)} cannot be both a response and a static predictor.")
    return responses, static


def _coordinates(table: pd.DataFrame, coords: Sequence[str] | None) -> pd.DataFrame | None:
    if coords is None:
        return None
    if len(coords) != 2:
        raise TimesiftError("coords takes two columns, such as ('longitude', 'latitude').")
    return pd.DataFrame(
        {name: as_numbers(table[column_name(table, name)]) for name in coords}, table.index
    )


def _kind(resampling: Any, folds: Folds) -> str:
    name = "given" if is_fold_map(resampling) else str(resampling.name).removesuffix("_cv")
    return ("random" if folds.group is None else "grouped") if name == "cv" else name


def _arms(
    matrices: Mapping[str, TimesiftMatrix],
    offered: Mapping[str | None, list[str]],
    learners: Mapping[str, Learner],
) -> tuple[list[Arm], dict[str, str]]:
    """The arms that can be fitted, and why the others cannot."""
    arms, skipped = [], {}
    for label, learner in learners.items():
        grains = offered.get(label, offered[None])
        if learner.data == FINEST:
            grains = [finest({name: matrices[name] for name in grains})]
        own = [Arm(grain, label, learner, matrices[grain]) for grain in grains]
        reasons = {arm.name: reason for arm in own if (reason := objection(arm))}
        if len(reasons) == len(own):
            raise TimesiftError(f"{own[-1].title} cannot be fitted: {reasons[own[-1].name]}.")
        arms += [arm for arm in own if arm.name not in reasons]
        skipped.update(reasons)
    for name, reason in skipped.items():
        warn(f"{title_of(name)} is not fitted, as {reason}.")
    return arms, skipped


def _run(
    engine: Engine,
    design: Design,
    arms: list[Arm],
    metric: Metric,
    settings: Settings,
    keep_fits: bool,
) -> dict[str, Any]:
    searches = (
        [] if settings.n_inner is None else outer_searches(design, settings.n_inner, settings.seed)
    )
    finals = {arm.name: on_all_units(arm, design.maps[0].group) for arm in arms}
    outer: list[Request] = [each for arm in arms for each in outer_requests(design, arm, keep_fits)]
    choices = run_searches(
        engine, searches, arms, metric, settings.choose, [*finals.values(), *outer]
    )
    ladder, spec = climb(engine, design, arms, metric, keep_fits), settings.ensemble
    results = {
        "ladder": ladder,
        "choice": choose_from(ladder, settings.choose).arm.title,
        "stack": spec and fit_stack(ladder, spec),
        "models": {name: engine.fit(request) for name, request in finals.items()},
    }
    if not choices:
        return results
    held_out = {SELECTED: selected_predictions(engine, design, choices)}
    probabilities = {
        SELECTED: all(each.arm.learner.output == "mean" for each in choices),
        ENSEMBLE: True,
    }
    if spec:
        stacks: list[Stack] = [fit_stack(choice.ladder, spec) for choice in choices]
        held_out[ENSEMBLE] = design.held_out(
            stack.combine({name: ladder.held_out[name][split.repeat] for name in stack.members})
            for stack, split in zip(stacks, design.splits)
        )
        weights = pd.DataFrame(
            [each.weights for each in stacks], [each.label for each in design.splits]
        )
        results["fold_weights"] = weights.fillna(0).rename(columns=title_of).rename_axis("fold")
    estimates = [
        estimate_table(design, values, metric, probabilities[name]).assign(arm=title_of(name))
        for name, values in held_out.items()
    ]
    tables = choice_tables(design, choices)
    tables["selected"].insert(1, "candidate", [choice.arm.title for choice in choices])
    return {
        **results,
        **tables,
        "procedure": Ladder.of(design, metric, held_out),
        "estimate": pd.concat(estimates, ignore_index=True),
        "chance": chance_level(design, held_out[SELECTED], metric, settings.seed),
    }
