"""What is installed, in enough detail to tell that any of it has changed."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from timesift_core.contracts.hooks import GROUP
from timesift_core.registry.discovery import STARTED, packs

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Untrusted(Exception):
    """A fit could change without its digest changing."""


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _our_packages() -> set[str]:
    return {GROUP, *(_package_of(pack.module) for pack in packs() if pack.hook)}


def _is_library(file: str) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(Path(file).parts)


def is_installed(module: ModuleType) -> bool:
    """Whether it belongs to Python, a library, the core or a pack, and not to the user's script."""
    package = _package_of(module.__name__)
    if package == "__main__":
        return False
    ours = package in sys.stdlib_module_names or package in _our_packages()
    return ours or _is_library(getattr(module, "__file__", None) or "")


def installation(modules_used: Iterable[str]) -> list[object]:
    """Python's and each library's version, and the size and date of every file of the packs."""
    used = set(map(_package_of, modules_used))
    files = {file for package in _our_packages() for file in _files_of(package, package in used)}
    return [sys.version, _libraries(), [_stamp(file) for file in sorted(files)]]


def _libraries() -> list[str]:
    folders = (each for each in sys.path if _is_library(each) and os.path.isdir(each))
    names = {name for folder in folders for name in os.listdir(folder)}
    return sorted(name for name in names if name.endswith((".dist-info", ".egg-info")))


def _files_of(package: str, with_neighbours: bool) -> Iterator[str]:
    """A pack that is being written may also import the modules that lie beside it."""
    module = sys.modules[package]
    for home in map(Path, getattr(module, "__path__", None) or [str(module.__file__)]):
        places = [home]
        if with_neighbours and not _is_library(str(home)):
            places += home.parent.glob("*.py")
            places += (file.parent for file in home.parent.glob("*/__init__.py"))
        for place in set(places):
            yield from _files_at(place)


def _files_at(place: Path) -> Iterator[str]:
    if place.is_file():
        yield str(place)
    for folder, below, names in os.walk(place):
        below[:] = [name for name in below if not name.startswith((".", "__pycache__"))]
        yield from (os.path.join(folder, name) for name in names if not name.startswith("."))


def _stamp(file: str) -> tuple[str, int, int]:
    status = os.stat(file)
    if file.endswith(".py") and STARTED < status.st_mtime_ns <= time.time_ns():
        raise Untrusted(
            f"{file} was edited while this program ran, which may still use the old code. Start "
            "the program again"
        )
    return file, status.st_size, status.st_mtime_ns
