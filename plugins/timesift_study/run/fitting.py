"""Fits a run's candidates, and scores the choosing and the combining of them."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts import Metric
from timesift_core.data import warn
from timesift_core.engine import Design, Engine, level, on_all_units
from timesift_core.procedures import (
    BASELINE,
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
)
from timesift_core.registry import as_chooser
from timesift_study.run.baseline import without_record
from timesift_study.run.candidates import Candidates
from timesift_study.run.procedure import Procedure, run_procedure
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
    spec = settings.ensemble
    finals = {arm.name: on_all_units(arm, design.maps[0]) for arm in arms}
    outer = [request for arm in arms for request in outer_requests(design, arm, keep_fits)]
    # One batch for all the fits keeps every core busy. The later steps find theirs done.
    batch = [*finals.values(), *outer]
    if settings.n_inner is None:
        engine.run(batch)
        searches = inside = None
    else:
        searches = outer_searches(design, metric, settings.n_inner, settings.seed)
        inside = run_procedure(engine, design, searches, arms, metric, chooser, spec, batch)

    ladder = climb(engine, design, arms, metric, keep_fits)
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
    predictions = inside.headline if inside else ladder.held_out[run.choice]
    chance = chance_scores(design, predictions, metric, settings.seed)
    if candidates.recipe.representations:
        blind = without_record(engine, design, arms, metric, searches, spec)
        baseline = baseline_ladder(design, metric, chance, blind)
    else:
        baseline = Ladder.of(design, metric, {BASELINE: predictions})
    run = attrs.evolve(run, without_record=baseline, chance=level(chance) if inside else None)
    if run.stack and spec:
        _warn_of_lone_members(spec, run.stack, inside.stacks if inside else [])
    return _with_procedure(run, inside) if inside else run


def _is_flat(ladder: Ladder, arm: str) -> bool:
    """Whether most of an arm's fits predict just what they would without any predictor."""
    design = ladder.design
    blind = np.isclose(ladder.held_out[arm], design.null.predictions, rtol=1e-6, atol=0)
    return bool(np.mean([blind[split.repeat, split.test].all() for split in design.splits]) > 0.5)


def _with_procedure(run: Run, inside: Procedure) -> Run:
    """The run with the held-out scores of choosing, and of combining, inside each fold."""
    design = run.ladder.design
    metric = run.ladder.scorer
    chosen = inside.chosen
    estimates = [chosen.estimate().assign(arm="selected")]
    if inside.stacks:
        estimate = estimate_table(design, inside.headline, metric, probabilities=True)
        estimates.append(estimate.assign(arm="ensemble"))
    selected = chosen.selected()
    selected.insert(1, "candidate", [choice.arm.title for choice in chosen.choices])
    return attrs.evolve(
        run,
        procedure=Ladder.of(design, metric, inside.held_out),
        headline_arm="ensemble" if inside.stacks else "selected",
        estimate=pd.concat(estimates, ignore_index=True),
        selected=selected,
        inner=chosen.inner(),
        fold_weights=_weights_table(design, inside.stacks) if inside.stacks else None,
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
