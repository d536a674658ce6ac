"""`timesift plugins list` and `timesift plugins check`: what is installed, and whether it works."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Argument, Option

import timesift_core as ts
from timesift_core.data import printable
lazy from timesift_core import testing


def list_plugins(as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Show every plugin, and whether it is ready, lacks a package or is broken."""
    table = ts.plugins()
    if as_json:
        print(json.dumps(table.to_dict("records"), indent=2))
        return
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths))
        print(printable(line.rstrip()))


def check_pack(pack: Annotated[str, Argument(help="An installed pack's name.")]) -> None:
    """Run the conformance kit on every plugin of a pack."""
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for case in testing.cases_for(pack):
        outcome, why = ("skipped", case.skip) if case.skip else _outcome(case.check, case.plugin)
        counts[outcome] += 1
        name = case.label if case.plugin is None else case.plugin.name
        print(printable(f"{outcome:8} {name} {case.check.__name__}  {why}".rstrip()))
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    if not any(counts.values()):
        raise ts.TimesiftError(f"The pack {pack!r} offers no plugin that has checks.")
    if counts["failed"]:
        raise typer.Exit(1)


def _outcome(check: Callable[[Any], object], plugin: object) -> tuple[str, str]:
    """Whether the plugin passed, and if not, why."""
    try:
        check(plugin)
    except AssertionError as error:
        return "failed", str(error)
    except (Exception, SystemExit) as error:
        return "failed", repr(error)
    return "passed", ""
