"""The `timesift` command."""

import functools
import gc
import sys
import warnings
from collections.abc import Callable

import typer

from timesift_core.data import TimesiftError, printable
from timesift_core.registry import packs
from timesift_study.cli.check import check
from timesift_study.cli.demo import demo
from timesift_study.cli.new_pack import new_pack
from timesift_study.cli.plugins import check_pack, list_plugins
from timesift_study.cli.predict import predict
from timesift_study.cli.rules import as_options
from timesift_study.cli.run import run


def _needing_packs(command: Callable[..., None]) -> Callable[..., None]:
    """The command, which first makes sure that the packs behind it are turned on."""

    @functools.wraps(command)
    def guarded(**given: object) -> None:
        for pack in packs():
            if pack.name in ("records", "study") and pack.disabled:
                raise TimesiftError(
                    f"timesift {command.__name__} needs the pack {pack.name!r}, which is "
                    f"{pack.fault}."
                )
        command(**given)

    return guarded


plugins = typer.Typer(
    help="List, start and check plugin packs.", no_args_is_help=True, rich_markup_mode=None
)
plugins.command("list")(list_plugins)
plugins.command("new")(new_pack)
plugins.command("check")(check_pack)

app = typer.Typer(
    help="Find the temporal grain at which a sensor record predicts best.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(_needing_packs(demo))
app.command()(_needing_packs(run))
app.command()(_needing_packs(check))
app.command()(_needing_packs(predict))
app.add_typer(plugins, name="plugins")


def _note(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Note: {printable(str(message))}", file=sys.stderr)


def main() -> None:
    # Importing numba and matplotlib makes a great many lasting objects, which the collector would
    # walk again and again, and once more on the way out.
    gc.set_threshold(200_000)
    warnings.showwarning = _note
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # On Windows, click would match a pattern of columns, such as "sp_*", against files.
        app(windows_expand_args=False)
    except TimesiftError as error:
        sys.exit(f"Error: {printable(as_options(str(error)))}")
    finally:
        gc.freeze()
