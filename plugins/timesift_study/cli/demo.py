"""`timesift demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import timesift_core as ts
from timesift_study.cli.results import deliver, result_files


def demo(out: Annotated[Path | None, Option(help="A folder for the results.")] = None) -> None:
    """Plant a weekly signal in a simulated record, and find it."""
    outputs = result_files(out) if out else None
    if outputs:
        outputs.check()
        outputs.check_written_by_us()
    sim = ts.simulate_records(200, "lag", 8, prevalence=0.3, auc=0.9, step_hours=6, seed=2)
    print(sim, end="\n\n")
    run = ts.timesift(
        sim.y.reset_index(),
        sim.readings,
        y="v*",
        id="unit",
        time="time",
        learners="elasticnet:n_inner=5,n_lambda=50,tol=1e-6",
        sift=ts.grains("day", "week", "month", "season", year_start="09-01"),
        resampling="cv:v=5",
        n_inner=3,
        keep_fits=True,
    )
    deliver(run, outputs)
