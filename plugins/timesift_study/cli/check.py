"""`timesift check`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import timesift_core as ts
from timesift_study.cli import options
from timesift_study.cli.options import items
from timesift_study.cli.outputs import Outputs
from timesift_study.cli.rules import as_options, with_rules
from timesift_study.report.style import off_screen


@with_rules
def check(
    series: options.Series,
    rules: dict[str, Any],
    id: options.Id = None,
    time: options.Time = None,
    value: options.Value = None,
    targets: Annotated[Path | None, Option(help="Also match the loggers to these plots.")] = None,
    grain: Annotated[str | None, Option(help="The bins to judge. [default: day]")] = None,
    out: Annotated[Path | None, Option(help="A folder for problems.csv and coverage.png.")] = None,
) -> None:
    """List every problem of a record. Exits with 1 if any would stop a run."""
    outputs = Outputs(out, ["problems.csv", "coverage.png"]) if out else None
    if outputs:
        outputs.check(series, targets, rules.get("plots"))
    found = ts.check_records(
        series, id, options.time_columns(time), items(value) or None, targets, grain, **rules
    )
    print(as_options(repr(found)))
    if outputs:
        with outputs.writing() as paths, off_screen():
            ts.write_table(found.problems, paths["problems.csv"])
            ts.plot(found).figure.savefig(paths["coverage.png"], dpi=130)  # type: ignore[union-attr]
    if not found.ok:
        raise typer.Exit(1)
