"""The `timesift` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import timesift_core as ts
from timesift_core.data.printing import printable
from timesift_core.tables.columns import as_ids, column, select_columns

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _finish(ladder: ts.Ladder, out: Path | None) -> None:
    print(ladder)
    if out:
        ts.write_table(ladder.summary(), out / "summary.csv")
        ts.write_table(ladder.table, out / "scores.csv")


@app.command()
def demo(out: Path | None = None) -> None:
    """Plant a weekly signal in a simulated record, and find it."""
    sim = ts.simulate_records(200, "lag", 8, prevalence=0.3, auc=0.9, step_hours=6, seed=2)
    grains = ["day", "week", "month", "season"]
    x = ts.grain_matrix(sim.readings, "unit", "time", "reading", grains, year_start="09-01")
    _finish(ts.grain_ladder(x, sim.y, "elasticnet", ts.fold_map(sim.y, 5)), out)


@app.command()
def run(
    targets: Path,
    series: Path,
    id: Annotated[str, typer.Option()],
    time: Annotated[str, typer.Option()],
    y: Annotated[str, typer.Option()],
    out: Annotated[Path, typer.Option()],
    value: str = "*",
    grains: str = "day,week,month,season",
    learner: list[str] | None = None,
    response: str = "presence_absence",
    folds: int = 5,
) -> None:
    """Compare grains on a table of targets and a table of readings."""
    table = ts.read_table(targets)
    responses = table[select_columns(table, y, [id])].set_axis(list(as_ids(column(table, id))))
    x = ts.grain_matrix(series, id, time, value, grains.split(","))
    _finish(ts.grain_ladder(x, responses, learner or "elasticnet", f"cv:v={folds}", response), out)


def main() -> None:
    try:
        app()
    except ts.TimesiftError as error:
        sys.exit(f"Error: {printable(str(error))}")
