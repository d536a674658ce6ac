"""`timesift check`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import timesift_core as ts
from timesift_core.cli import options
from timesift_core.cli.options import items, with_rules
from timesift_core.report.style import off_screen
from timesift_core.storage.atomic import check_folder, replacing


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
    if out:
        check_folder(out)
    found = ts.check_records(series, id, time, items(value) or None, targets, grain, **rules)
    print(options.as_options(repr(found)))
    if out:
        ts.write_table(found.problems, out / "problems.csv")
        with off_screen(), replacing(out / "coverage.png") as scratch:
            ts.plot(found).figure.savefig(scratch, dpi=130)  # type: ignore[union-attr]
    if not found.ok:
        raise typer.Exit(1)
