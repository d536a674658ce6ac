"""The methods of a run, written from its own settings."""

from collections.abc import Iterator

import numpy as np

from timesift_core.contracts import label_of
from timesift_core.data import counted
from timesift_core.procedures import shares_fits
from timesift_core.registry import as_chooser
from timesift_study.report.record_methods import record_methods
from timesift_study.run.held_out import held_out, spoken
from timesift_study.run.result import Run

_UNITS_OF_SCORE = {
    "pooled": "on each response's held-out predictions from all folds together",
    "all": "on the held-out predictions of all responses and folds together",
}


def methods(run: Run) -> str:
    sentences = [*_data(run), *record_methods(run), *_fitting(run), _scoring(run), *_inference(run)]
    return " ".join([*sentences, *_baseline(run)])


def _data(run: Run) -> Iterator[str]:
    y = run.ladder.design.y
    settings = run.settings
    kind = run.response.replace("_", "-")
    responses = counted(len(y.variables), f"{kind} response")
    if y.classes:
        responses = f"one of {len(y.variables)} classes"
    sensors = [f"records of {spoken(run.recipe.sensors, 12)}"] * bool(run.recipe.sensors)
    sources = ", and from ".join([*sensors, *filter(None, [spoken(list(run.recipe.static), 12)])])
    yield f"We predicted {responses} at {counted(len(y.units), 'target')} from {sources}."
    if settings.long_table:
        is_presence = settings.long_table["value"] and run.ladder.design.head.kind == "binary"
        positive = ", and any positive value as a presence" if is_presence else ""
        if settings.long_table["value"] and not is_presence:
            positive = ", and any repeated values were averaged"
        yield f"A species that a target did not list counted as absent{positive}."
    if settings.rare:
        yield (
            f"We left out {counted(len(settings.rare), 'response')} with fewer than "
            f"{settings.min_presences} presences."
        )


def _fitting(run: Run) -> list[str]:
    learners = {arm.label: arm.learner for arm in run.ladder.arms.values()}.values()
    labels = spoken([label_of(each) for each in learners], most=99)
    sentences = [
        f"We fitted {labels}, with other settings at their defaults, "
        f"under {_cross_validation(run)}."
    ]
    balancing = [each.name for each in learners if each.weighted and each.balances]
    if run.ladder.design.head.kind == "binary" and balancing and _weighs_classes(run):
        sentences.append(
            f"For {spoken(balancing)}, rare presences were weighted up in fitting, and that shift "
            "was then undone."
        )
    for role, columns in run.settings.roles.items():
        sentences.append(f"The {role} came from {' and '.join(columns)}.")
    for each in run.indicators:
        sentences.append(
            f"With {len(each.shares)} groups, {each.name} had too few to hold out, and was a "
            "categorical predictor in every model."
        )
    return sentences


def _weighs_classes(run: Run) -> bool:
    design = run.ladder.design
    observed = (each[~np.isnan(each)] for each in design.y.values.T)
    return any(len(each) and np.ptp(design.head.weights(each)) > 0 for each in observed)


def _cross_validation(run: Run) -> str:
    folds = run.folds
    repeats = len(run.ladder.design.maps)
    clauses = [f"{folds.v}-fold {run.settings.resampling} cross-validation"]
    if folds.group is not None:
        counts = " by ".join(str(len(set(labels))) for labels in folds.held_out_labels)
        clauses.append(f"keeping each of {counts} groups whole so as to test on {held_out(run)}")
    if folds.near is not None:
        clauses.append("without the training targets near held-out ones")
    if folds.untested is not None:
        clauses.append(f"with {counted(folds.untested.sum(), 'target')} used for training only")
    if repeats > 1:
        clauses.append(f"repeated {repeats} times")
    return ", ".join(clauses)


def _scoring(run: Run) -> str:
    if run.ladder.scope != "cell":
        averaged = ", and averaged across responses" * (len(run.ladder.view.variables) > 1)
        where = _UNITS_OF_SCORE[run.ladder.scope]
        return f"Predictions were scored by {run.metric} {where}{averaged}."
    scorable = run.ladder.view.mask
    return (
        f"Predictions were scored by {run.metric} in each of the {scorable.sum()} scorable "
        f"response-by-fold cells (of {scorable.size}), averaged within each response"
        f"{' and then across them' * (len(scorable) > 1)}."
    )


def _inference(run: Run) -> list[str]:
    settings = run.settings
    if settings.n_inner is None:
        return ["There was no inner search, so the best candidate's score is optimistic."]
    chooser = as_chooser(settings.choose)
    choice = chooser.description or f"a candidate by the rule {label_of(chooser)}"
    if settings.ensemble:
        choice += f" and fitted a {settings.ensemble.combiner.name} ensemble"
    ways = [way.name for way in run.folds.ways]
    deleted = f", and for the grouping by {' and '.join(ways)}" if ways else ""
    inner = f"{5 if settings.n_inner == 'shared' else settings.n_inner}-fold cross-validation"
    if run.folds.crossed is not None:
        inner = "crossed cross-validation"
    elif settings.n_inner == "shared" and shares_fits(run.ladder.design):
        inner = "cross-validation on the other folds"
    shared = "the sampling of the targets"
    if len(run.ladder.view.variables) > 1:
        shared = "the error that responses share by being scored on the same targets"
    if len(run.ladder.arms) == 1:
        return [f"The score's 95% interval allows for {shared}{deleted}."]
    scored = "is that ensemble's" if run.headline_arm == "ensemble" else "includes that choice"
    return [
        f"Within each training set, {inner} chose {choice}. The reported score {scored}.",
        f"Its 95% interval allows for {shared}{deleted}.",
    ]


def _baseline(run: Run) -> list[str]:
    if run.without_record is None or not run.recipe.representations:
        return []
    known = run.known_without_record
    baseline = "each training set's prediction without predictors"
    if run.recipe.static or run.indicators:
        baseline = f"the same search, with an elastic net in it, on {spoken(known, 12)} alone"
    sentences = [
        f"The record's gain is the paired difference from {baseline}, or from chance where that "
        "did better."
    ]
    if len(run.ladder.view.variables) > 1:
        sentences.append(
            "Gains for single responses were adjusted by Benjamini and Hochberg's rule."
        )
    return sentences


def seeds(run: Run) -> list[tuple[str, int]]:
    """Every seed behind a run, with what it seeded. A learner's label may be any of those words."""
    settings = run.settings
    of_learners = {arm.label: arm.learner.seed for arm in run.ladder.arms.values()}
    named = [
        ("run", settings.seed),
        ("folds", settings.fold_seed),
        ("training", settings.control.seed),
        *of_learners.items(),
    ]
    return [(name, seed) for name, seed in named if seed is not None]
