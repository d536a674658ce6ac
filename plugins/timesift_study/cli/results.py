"""What `timesift run` and `timesift demo` print and write."""

from pathlib import Path

import timesift_core as ts
from timesift_core.data import printable
from timesift_study.cli.outputs import Outputs
from timesift_study.report.sections import findings

_FILES = ("summary.csv", "scores.csv", "repairs.csv", "run.timesift", "report.html")


def result_files(folder: Path) -> Outputs:
    return Outputs(folder, _FILES)


def deliver(
    run: "ts.Run", outputs: Outputs | None, test: "ts.PermutationTest | None" = None
) -> None:
    """Print the run, write its files, and end with the verdict."""
    print(run, end="\n\n", flush=True)
    for text in findings(run):
        print(printable(text), end="\n\n", flush=True)
    if test:
        print(test, end="\n\n", flush=True)
    if outputs:
        with outputs.writing() as paths:
            summary = run.summary()[["grain", "learner", "score", "n_variable", "best"]]
            ts.write_table(summary, paths["summary.csv"])
            ts.write_table(run.ladder.table.drop(columns="seconds"), paths["scores.csv"])
            ts.write_table(run.repairs, paths["repairs.csv"])
            ts.save(run, paths["run.timesift"])
            ts.report(run, paths["report.html"], test)
        print(f"Wrote {', '.join(outputs.names)} to {outputs.folder}\n")
    print(printable(run.verdict))
