"""`timesift plugins`: list, start and check packs."""

import json
import keyword
import re
import shlex
from importlib import resources
from pathlib import Path
from string import Template
from typing import Annotated

import typer
from typer import Argument, Option

import timesift_core as ts
from timesift_core.data import printable
from timesift_core.registry import lacking, packs
from timesift_core.storage import write_text

app = typer.Typer(
    help="List, start and check plugin packs.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_plugins(as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Show every plugin, and whether it is ready, lacks a package or is broken."""
    rows = ts.plugins().to_dict("records")
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    lines = [list(ts.plugins().columns), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print(printable("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip()))


@app.command()
def new(
    name: Annotated[str, Argument(help="The pack's name, such as my_pack.")],
    folder: Annotated[
        Path | None, Option("--dir", help="Where to write it. [default: NAME]")
    ] = None,
) -> None:
    """Write a small installable pack with a learner, a metric, tests and a README."""
    module, folder = name.replace("-", "_").lower(), folder or Path(name)
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", module) or keyword.iskeyword(module):
        raise ts.TimesiftError(f"{name!r} cannot name a package. Use letters, digits and '_'.")
    if module in (
        "timesift",
        "timesift_core",
        *(pack.name for pack in packs() if "timesift-core" in pack.aliases),
    ):
        raise ts.TimesiftError(f"{name!r} is taken by timesift itself. Choose another name.")
    places = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        "pack.py": f"{module}/__init__.py",
        "test_pack.py": f"tests/test_{module}.py",
    }
    for place in places.values():
        if (folder / place).exists():
            raise ts.TimesiftError(f"{folder / place} exists already. Name an empty folder.")
    for template, place in places.items():
        text = (resources.files(__package__) / "scaffold" / f"{template}.in").read_text("utf-8")
        write_text(folder / place, Template(text).substitute(name=name, module=module))
    install = f"pip install -e {shlex.quote(str(folder.resolve()))}"
    print(f"Wrote {folder}. Next:\n  {install}\n  timesift plugins check {module}")


@app.command()
def check(pack: Annotated[str, Argument(help="An installed pack's name.")]) -> None:
    """Run the conformance kit on every plugin of a pack."""
    from timesift_core import testing

    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for plugin in testing.pack_plugins(pack):
        for instance, run_check in testing.checks_for(plugin):
            outcome, why = "skipped" if lacking(instance) else "passed", lacking(instance)
            try:
                if not why:
                    run_check(instance)
            except Exception as error:
                outcome, why = (
                    "failed",
                    str(error) if isinstance(error, AssertionError) else repr(error),
                )
            counts[outcome] += 1
            print(printable(f"{outcome:8} {instance.name} {run_check.__name__}  {why}".rstrip()))
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    if counts["failed"]:
        raise typer.Exit(1)
