"""The `timesift` command."""

import gc
import sys
import warnings
from typing import Any

import typer

import timesift_core as ts
from timesift_core.data import printable
from timesift_study.cli import analyse, check, plugins, predict
from timesift_study.cli.options import as_options

app = typer.Typer(
    help="Find the temporal grain at which a sensor record predicts best.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(analyse.demo)
app.command()(analyse.run)
app.command()(check.check)
app.command()(predict.predict)
app.add_typer(plugins.app, name="plugins")


def _note(message: Any, *_: Any, **__: Any) -> None:
    print(f"Note: {printable(str(message))}", file=sys.stderr)


def main() -> None:
    # Importing numba and matplotlib makes a great many lasting objects, which the collector would
    # walk again and again, and once more on the way out.
    gc.set_threshold(200_000)
    warnings.showwarning = _note
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except ts.TimesiftError as error:
        sys.exit(f"Error: {printable(as_options(str(error)))}")
    finally:
        gc.freeze()
