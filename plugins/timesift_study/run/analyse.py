"""`timesift`: tables in, a run out."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesift_core.contracts import FINEST, Learner, Metric, TrainControl
from timesift_core.data import (
    ArmKey,
    Folds,
    TimesiftError,
    TimesiftMatrix,
    as_list,
    as_numbers,
    column_name,
    listed,
    select_columns,
    warn,
)
from timesift_core.engine import (
    Arm,
    Design,
    Engine,
    build_arms,
    check_learners,
    checked_response,
    fold_maps,
    is_fold_map,
    named_learners,
    on_all_units,
    pinned_grains,
)
from timesift_core.procedures import (
    SELECTED,
    Ladder,
    as_ensemble,
    check_rule,
    check_scope,
    choose_from,
    climb,
    estimate_table,
    fit_stack,
    outer_requests,
    outer_searches,
    select_in_folds,
)
from timesift_core.registry import as_fold_scheme, as_head, as_metric, versions
from timesift_records.cleaning.record import Rules
from timesift_records.files.tables import read_table
from timesift_records.matrices.recipe import Recipe
from timesift_study.run.result import ENSEMBLE, Run, Settings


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
    response: Any = None,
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
    scorer, spec = as_metric(metric, head), as_ensemble(ensemble, head)
    check_rule(choose, scorer)
    check_learners(named, head, scorer)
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
        resampling = as_fold_scheme(resampling or ("spatial_cv" if coords else None))
        taken += resampling.columns()
    responses, static = _columns(table, y, static, taken)
    pinned = {label: each.data for label, each in named.items() if each.data not in (None, FINEST)}
    recipe = Recipe.of(table, id, time, target_time, static, reading)
    index = recipe.index(table)
    observed = checked_response(table[responses].set_axis(index), head)

    sifted = [] if len(pinned) == len(named) else sift or ["day", "week", "month", "season"]
    recipe, matrices, offered = recipe.build(table, series, x, sifted, pinned)
    arms, skipped = _arms(matrices, offered, named)
    spec = spec if len(arms) > 1 else None
    if spec:
        check_scope(spec, arms)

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
        seed,
    )
    design = Design(observed.take(rows), tuple(each.align(units) for each in maps), head)
    engine = Engine(design.y, head, control, seed, n_jobs=n_jobs, cache=cache, verbose=verbose)
    used = [head, scorer, resampling, *named.values(), *recipe.statistics]
    settings = Settings(
        _kind(resampling, maps[0]),
        n_inner,
        choose,
        spec,
        engine.control,
        seed,
        _fold_seed(resampling, seed),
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


def _fold_seed(resampling: Any, seed: int) -> int | None:
    own = getattr(resampling, "seed", None)
    return seed if own is None and hasattr(resampling, "seed") else own


def _kind(resampling: Any, folds: Folds) -> str:
    name = "given" if is_fold_map(resampling) else str(resampling.name).removesuffix("_cv")
    return ("random" if folds.group is None else "grouped") if name == "cv" else name


def _arms(
    matrices: Mapping[str, TimesiftMatrix],
    offered: Mapping[str | None, list[str]],
    learners: Mapping[str, Learner],
) -> tuple[list[Arm], dict[ArmKey, str]]:
    """The arms that can be fitted, and why the others cannot."""
    sifted = {name: matrices[name] for name in offered[None]}
    grains = {
        label: offered.get(label) or pinned_grains(label, learner, sifted)
        if learner.data is None or learner.data == FINEST or label in offered
        else offered[None]
        for label, learner in learners.items()
    }
    arms, skipped = build_arms(matrices, learners, grains, may_skip=True)
    for name, reason in skipped.items():
        warn(f"{name.titled} is not fitted, as {reason}.")
    return arms, skipped


def _run(
    engine: Engine,
    design: Design,
    arms: list[Arm],
    metric: Metric,
    settings: Settings,
    keep_fits: bool,
) -> dict[str, Any]:
    finals = {arm.name: on_all_units(arm, design.maps[0].group) for arm in arms}
    outer = [each for arm in arms for each in outer_requests(design, arm, keep_fits)]
    chosen = None
    if settings.n_inner is None:
        engine.run([*finals.values(), *outer])
    else:
        searches = outer_searches(design, settings.n_inner, settings.seed)
        chosen = select_in_folds(
            engine, design, searches, arms, metric, settings.choose, [*finals.values(), *outer]
        )
    ladder, spec = climb(engine, design, arms, metric, keep_fits), settings.ensemble
    results = {
        "ladder": ladder,
        "choice": choose_from(ladder, settings.choose).arm.title,
        "stack": spec and fit_stack(ladder, spec),
        "models": {name: engine.fit(request) for name, request in finals.items()},
    }
    if chosen is None:
        return results
    held_out = {SELECTED: chosen.predictions}
    estimates = [chosen.estimate().assign(arm="selected")]
    if spec:
        stacks = [fit_stack(choice.ladder, spec) for choice in chosen.choices]
        held_out[ENSEMBLE] = design.held_out(
            stack.combine({name: ladder.held_out[name][split.repeat] for name in stack.members})
            for stack, split in zip(stacks, design.splits)
        )
        weights = pd.DataFrame(
            [{str(name.titled): w for name, w in each.weights.items()} for each in stacks],
            [each.label for each in design.splits],
        )
        results["fold_weights"] = weights.fillna(0).rename_axis("fold")
        estimate = estimate_table(design, held_out[ENSEMBLE], metric, probabilities=True)
        estimates.append(estimate.assign(arm="ensemble"))
    selected = chosen.selected()
    selected.insert(1, "candidate", [choice.arm.title for choice in chosen.choices])
    return {
        **results,
        "selected": selected,
        "inner": chosen.inner(),
        "procedure": Ladder.of(design, metric, held_out),
        "estimate": pd.concat(estimates, ignore_index=True),
        "chance": chosen.chance(settings.seed),
    }
