"""`timesift plugins new`."""

import keyword
import re
import shlex
from importlib import resources
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

from timesift_core.data import TimesiftError
from timesift_core.registry import packs
from timesift_core.storage import write_text


def new_pack(
    name: Annotated[str, Argument(help="The pack's name, such as my_pack.")],
    folder: Annotated[
        Path | None, Option("--dir", help="Where to write it. [default: NAME]")
    ] = None,
) -> None:
    """Write a small installable pack with a learner, a metric, tests and a README."""
    module = _module_name(name)
    folder = folder or Path(name)
    places = {
        "pyproject.toml.in": folder / "pyproject.toml",
        "README.md.in": folder / "README.md",
        "pack.py.in": folder / module / "__init__.py",
        "test_pack.py.in": folder / "tests" / f"test_{module}.py",
    }
    for place in places.values():
        if place.exists():
            raise TimesiftError(f"{place} exists already. Name an empty folder.")
    for template, place in places.items():
        text = (resources.files(__package__) / "scaffold" / template).read_text("utf-8")
        write_text(place, Template(text).substitute(name=name, module=module))
    install = f"pip install -e {shlex.quote(str(folder.resolve()))}"
    print(f"Wrote {folder}. Next:\n  {install}\n  timesift plugins check {module}")


def _module_name(name: str) -> str:
    module = name.replace("-", "_").lower()
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", module) or keyword.iskeyword(module):
        raise TimesiftError(f"{name!r} cannot name a package. Use letters, digits and '_'.")
    shipped = [pack.name for pack in packs() if pack.shipped]
    if module in ("timesift", "timesift_core", *shipped):
        raise TimesiftError(f"{name!r} is taken by timesift itself. Choose another name.")
    return module
