"""`timesift check`."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import timesift_core as ts
from timesift_core.data import printable
from timesift_records.api import RecordCheck
from timesift_study.cli import options
from timesift_study.cli.options import items
from timesift_study.cli.outputs import Outputs
from timesift_study.cli.rules import as_options, files_among, with_rules
from timesift_study.cli.study_file import Study
from timesift_study.report.style import off_screen

_FILES = ("problems.csv", "coverage.png", "readings.png")


@with_rules
def check(
    series: options.Series,
    rules: dict[str, Any],
    id: options.Id = None,
    time: options.Time = None,
    value: options.Value = None,
    targets: Annotated[Path | None, Option(help="Also match the loggers to these plots.")] = None,
    grain: Annotated[str | None, Option(help="The bins to judge. [default: day]")] = None,
    out: Annotated[
        Path | None, Option(help="A folder for the problems, the exclusions and the pictures.")
    ] = None,
    study: Study = None,
) -> None:
    """List every problem of a record. Exits with 1 if any would stop a run."""
    if out:
        Outputs(out, _FILES).check(series, targets, study, *files_among(rules).values())
    id = None if id == "none" else id
    found = ts.check_records(
        series, id, options.time_columns(time), items(value) or None, targets, grain, **rules
    )
    print(as_options(repr(found)))
    exclusions = _write(found, out) if out else None
    if advice := _advice(found, rules, exclusions):
        print(printable(advice))
    if not found.ok:
        raise typer.Exit(1)


def _write(found: RecordCheck, folder: Path) -> Path:
    """Gives the file of exclusions. An earlier one that differs may be edited, and so stays."""
    names = (f"exclusions{f'-{at}' if at > 1 else ''}.csv" for at in count(1))
    name = next(each for each in names if _is_free(folder / each, found))
    with Outputs(folder, [*_FILES, name]).writing() as paths, off_screen():
        ts.write_table(found.problems, paths["problems.csv"])
        ts.write_table(found.exclusions, paths[name])
        for picture, result in (("coverage.png", found), ("readings.png", found.readings)):
            ts.plot(result).figure.savefig(paths[picture], dpi=130)  # type: ignore[union-attr]
    print(f"Wrote {', '.join(_FILES)} and {name} to {folder}")
    return folder / name


def _is_free(path: Path, found: RecordCheck) -> bool:
    if not path.exists():
        return True
    ours = found.exclusions.to_csv(index=False, lineterminator="\n").encode()
    return path.is_file() and path.read_bytes() == ours


def _advice(found: RecordCheck, rules: dict[str, Any], exclusions: Path | None) -> str:
    """The options that settle what was found, ready to paste."""
    proposes = any(each.reason for each in found.readings.flagged) and len(found.suggested) > 0
    words = ["--period", ",".join(found.period)] if found.period else []
    if proposes and exclusions:
        words += ["--exclude", str(exclusions)]
    if not words:
        return "With --out, the exclusions are written to a file." * proposes
    if "gaps" not in rules and (proposes or found.has_gaps):
        words += ["--gaps", "fill"]
    look = (
        f"Look at readings.png and edit {exclusions.name}, then run"
        if proposes and exclusions
        else "Run"
    )
    return f"{look} with:\n  {shlex.join(words)}"
