"""Fits a run's candidates, and scores the choosing and the combining of them."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import Metric
from timesift_core.data import Array, warn
from timesift_core.engine import Design, Engine, level, on_all_units
from timesift_core.procedures import (
    BASELINE,
    SELECTED,
    FoldChoices,
    Ladder,
    Stack,
    baseline_ladder,
    chance_scores,
    choose_from,
    climb,
    ensemble,
    estimate_table,
    fit_stack,
    outer_requests,
    outer_searches,
    select_in_folds,
)
from timesift_core.registry import as_chooser
from timesift_study.run.baseline import without_record
from timesift_study.run.candidates import Candidates
from timesift_study.run.findings import ENSEMBLE
from timesift_study.run.result import Run
from timesift_study.run.settings import Settings


def fit_run(
    engine: Engine,
    design: Design,
    candidates: Candidates,
    metric: Metric,
    settings: Settings,
    keep_fits: bool,
) -> Run:
    """The run that these candidates give on this design."""
    arms = candidates.arms
    chooser = as_chooser(settings.choose)
    finals = {arm.name: on_all_units(arm, design.maps[0]) for arm in arms}
    outer = [request for arm in arms for request in outer_requests(design, arm, keep_fits)]
    # One batch for all the fits keeps every core busy. The later steps find theirs done.
    batch = [*finals.values(), *outer]
    if settings.n_inner is None:
        engine.run(batch)
        searches = chosen = None
    else:
        searches = outer_searches(design, metric, settings.n_inner, settings.seed)
        chosen = select_in_folds(engine, design, searches, arms, metric, chooser, batch)

    ladder = climb(engine, design, arms, metric, keep_fits)
    spec = settings.ensemble
    run = Run(
        ladder=ladder,
        recipe=candidates.recipe,
        settings=settings,
        choice=choose_from(ladder, chooser).arm.title,
        stack=fit_stack(ladder, spec) if spec else None,
        models={name: engine.fit(request) for name, request in finals.items()},
        skipped=candidates.skipped,
        flat=tuple(name for name in ladder.arms if _is_flat(ladder, name)),
        indicators=candidates.indicators,
        n_targets=candidates.n_targets,
    )
    predictions = chosen.predictions if chosen else ladder.held_out[run.choice]
    chance = chance_scores(design, predictions, metric, settings.seed)
    if candidates.recipe.representations:
        blind = without_record(engine, design, arms, metric, searches)
        baseline = baseline_ladder(design, metric, chance, blind)
    else:
        baseline = Ladder.of(design, metric, {BASELINE: predictions})
    run = attrs.evolve(run, without_record=baseline, chance=level(chance) if chosen else None)
    fold_stacks = []
    if chosen and spec:
        fold_stacks = [fit_stack(choice.ladder, spec) for choice in chosen.choices]
    if run.stack and spec:
        _warn_of_lone_members(spec, run.stack, fold_stacks)
    return _with_procedures(run, chosen, fold_stacks) if chosen else run


def _is_flat(ladder: Ladder, arm: str) -> bool:
    """Whether most of an arm's fits predict just what they would without any predictor."""
    design = ladder.design
    blind = np.isclose(ladder.held_out[arm], design.null.predictions, rtol=1e-6, atol=0)
    return bool(np.mean([blind[split.repeat, split.test].all() for split in design.splits]) > 0.5)


def _with_procedures(run: Run, chosen: FoldChoices, fold_stacks: Sequence[Stack]) -> Run:
    """The run with the held-out scores of choosing, and of combining, inside each fold."""
    design = run.ladder.design
    metric = run.ladder.scorer
    held_out = {SELECTED: chosen.predictions}
    estimates = [chosen.estimate().assign(arm="selected")]
    if fold_stacks:
        held_out[ENSEMBLE] = _combined(run.ladder, fold_stacks)
        estimate = estimate_table(design, held_out[ENSEMBLE], metric, probabilities=True)
        estimates.append(estimate.assign(arm="ensemble"))
    selected = chosen.selected()
    selected.insert(1, "candidate", [choice.arm.title for choice in chosen.choices])
    return attrs.evolve(
        run,
        procedure=Ladder.of(design, metric, held_out),
        estimate=pd.concat(estimates, ignore_index=True),
        selected=selected,
        inner=chosen.inner(),
        fold_weights=_weights_table(design, fold_stacks) if fold_stacks else None,
    )


def _combined(ladder: Ladder, fold_stacks: Sequence[Stack]) -> Array:
    """Held-out predictions, each fold's from the ensemble that was weighted without it."""
    return ladder.design.held_out(
        stack.combine({name: ladder.held_out[name][split.repeat] for name in stack.members})
        for stack, split in zip(fold_stacks, ladder.design.splits)
    )


def _weights_table(design: Design, fold_stacks: Sequence[Stack]) -> pd.DataFrame:
    rows = [
        {str(name.titled): weight for name, weight in stack.weights.items()}
        for stack in fold_stacks
    ]
    folds = pd.Index([split.label for split in design.splits], name="fold")
    return pd.DataFrame(rows, folds).fillna(0)


def _warn_of_lone_members(spec: ensemble, final: Stack, fold_stacks: Sequence[Stack]) -> None:
    """Say where only one candidate was admitted. Winning all the weight is another matter."""
    places = []
    if len(final.weights) == 1:
        places.append(f"in the final ensemble ({final.members[0].titled})")
    if lone := sum(len(stack.weights) == 1 for stack in fold_stacks):
        places.append(f"in {lone} of {len(fold_stacks)} folds")
    if not places:
        return
    limits = []
    if spec.min_score is not None:
        limits.append(f"min_score={spec.min_score:g}")
    if spec.scope != "all":
        limits.append(f"scope={spec.scope!r}")
    warn(
        f"With {' and '.join(limits)} the ensemble has fewer than two members, so the best "
        f"candidate stands alone {' and '.join(places)}. Loosen that, or add candidates."
    )
