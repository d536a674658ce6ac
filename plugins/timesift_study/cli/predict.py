"""`timesift predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import timesift_core as ts
from timesift_core.data import as_ids, column
from timesift_core.registry import files_named_by
from timesift_study.cli import options
from timesift_study.cli.outputs import Outputs
from timesift_study.cli.rules import files_among, with_rules


@with_rules
def predict(
    run: Annotated[Path, Argument(help="A run.timesift file, or the folder that holds it.")],
    targets: options.Targets,
    series: options.Series,
    rules: dict[str, Any],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    candidate: Annotated[str | None, Option(help="[default: the ensemble]")] = None,
    type: Annotated[
        str, Option(help="response, presence, class, spread, cv, lower, upper or extrapolation.")
    ] = "response",
) -> None:
    """Predict new targets with a saved run."""
    if run.is_dir():
        run = run / "run.timesift"
    outputs = Outputs(out.parent, [out.name])
    outputs.check(series, run, targets, *files_among(rules).values())
    saved = ts.load(run)
    if not isinstance(saved, ts.Run):
        raise ts.TimesiftError(f"{str(run)!r} holds no run, and so no recipe for reading tables.")
    learners = [arm.learner for arm in saved.ladder.arms.values()]
    plugins = [*learners, *saved.recipe.statistics, saved.ladder.design.head, saved.ladder.scorer]
    outputs.check_spares(*files_named_by(*plugins))

    table = saved.target_table(targets, rules.get("encoding"))
    predicted = saved.predict(table, series, candidate, type, **rules)
    for key in (saved.recipe.target_time, saved.recipe.id):
        if key:
            predicted.insert(0, key, as_ids(column(table, key)))
    with outputs.writing() as paths:
        ts.write_table(predicted, paths[out.name])
    print(f"Wrote predictions for {len(predicted)} targets to {out}.")
