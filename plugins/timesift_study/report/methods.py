"""A methods paragraph, written from a run's own settings."""

from timesift_core.contracts import label_of
from timesift_core.data import counted
from timesift_records.calendars.representations import Grain, parts_of
from timesift_study.run.result import Run

_GAPS = {
    "refuse": "Every bin had readings for at least {share} of its length.",
    "fill": "Missing stretches were estimated from the other loggers at that time plus the "
    "logger's own offset; targets and bins that still had under {share} coverage were left out.",
    "drop": "Targets or bins with under {share} coverage were left out, whichever cost least.",
}
_CHOICES = {
    "argmax": "the best-scoring candidate",
    "coarsest_adequate": "the coarsest candidate within one standard error of the best",
}


def methods(run: Run) -> str:
    return " ".join([*_record(run), *_fitting(run), *_inference(run)])


def _record(run: Run) -> list[str]:
    recipe, y = run.recipe, run.ladder.design.y
    sources = [*(f"records of {name}" for name in recipe.sensors), *recipe.static]
    sentences = [
        f"We predicted {counted(len(y.variables), run.response.replace('_', '-') + ' response')} "
        f"at {counted(len(y.units), 'target')} from {', '.join(sources)}."
    ]
    if recipe.representations:
        sizes = {arm.grain: len(arm.x.bins) for arm in run.ladder.arms.values()}
        grains = ", ".join(f"{name} ({counted(bins, 'bin')})" for name, bins in sizes.items())
        stats = ", ".join(dict.fromkeys(map(label_of, recipe.statistics)))
        parts = [
            part
            for each in recipe.representations.values()
            for part in parts_of(each)
            if isinstance(part, Grain)
        ]
        notes = set(map(_calendar, parts))
        if zone := recipe.rules.tz or recipe.rules.written_in:
            notes.add(f"days followed the clock of {zone}")
        sentences += [
            "; ".join(
                [
                    f"The records were summarised by {stats} at these grains: {grains}",
                    *sorted(notes),
                ]
            )
            + ".",
            _GAPS[recipe.rules.gaps].format(share=f"{recipe.rules.min_coverage:.0%}"),
        ]
    return sentences


def _calendar(grain: Grain) -> str:
    if isinstance(grain.recurring, tuple):
        return f"bins were matched across years, from {' to '.join(grain.recurring)}"
    matched = "bins were matched across years, and " if grain.recurring else ""
    return f"{matched}years began on {grain.year_start}"


def _fitting(run: Run) -> list[str]:
    design, settings, folds = run.ladder.design, run.settings, run.folds
    learners = {arm.label: arm.learner for arm in run.ladder.arms.values()}
    grouped = (
        "" if folds.group is None else f", keeping each of {len(set(folds.group))} groups whole"
    )
    buffer = "" if folds.near is None else ", without the training targets near held-out ones"
    repeats = f", repeated {len(design.maps)} times" * (len(design.maps) > 1)
    sentences = [
        f"We fitted {', '.join(map(label_of, learners.values()))}, with other settings at their "
        f"defaults, under {folds.v}-fold {settings.resampling} cross-validation"
        f"{grouped}{buffer}{repeats}.",
        f"Predictions were scored by {run.metric} in each of the {design.mask.sum()} scorable "
        f"response-by-fold cells (of {design.mask.size}), averaged within each response "
        "and then across them.",
    ]
    if design.head.loss == "cross_entropy" and any(each.weighted for each in learners.values()):
        sentences.insert(
            1, "Rare presences were weighted up in fitting, and that shift was then undone."
        )
    return sentences


def _inference(run: Run) -> list[str]:
    settings = run.settings
    if settings.n_inner is None:
        return ["There was no inner search, so the best candidate's score is optimistic."]
    ensemble = f" and fitted a {settings.ensemble.method} ensemble" if settings.ensemble else ""
    return [
        f"Within each training set, {settings.n_inner}-fold cross-validation chose "
        f"{_CHOICES[settings.choose]}{ensemble}, so the reported score includes that choice.",
        "Its 95% interval allows for the error that responses share by being scored on the same "
        "targets, and chance is the score against responses permuted within folds.",
    ]
