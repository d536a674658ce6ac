"""What is installed, in enough detail to tell that any of it has changed."""

import os
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from timesift_core.contracts.hooks import GROUP
from timesift_core.registry.discovery import STARTED, packs

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class Untrusted(Exception):
    """A fit could change without its digest changing."""


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _our_packages() -> set[str]:
    return {GROUP, *(_package_of(pack.module) for pack in packs() if pack.hook)}


def _others_packs() -> set[str]:
    """The packs that did not come with the core, whose imports we do not know."""
    foreign = (pack for pack in packs() if pack.hook and not pack.shipped)
    return {_package_of(pack.module) for pack in foreign}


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
    places = {home for package in _our_packages() for home in _homes_of(package)}
    for package in _others_packs() & set(map(_package_of, modules_used)):
        places.update(_importable_by(package))
    files = {file for place in places for file in _files_at(place)}
    loaded = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    script = os.path.abspath(getattr(sys.modules["__main__"], "__file__", ""))
    stamps = [_stamp(file, file in loaded) for file in sorted(files - {script})]
    return [sys.version, _libraries(), stamps]


def _libraries() -> list[str]:
    folders = (each for each in sys.path if _is_library(each) and os.path.isdir(each))
    names = {name for folder in folders for name in os.listdir(folder)}
    return sorted(name for name in names if name.endswith((".dist-info", ".egg-info")))


def _homes_of(package: str) -> list[Path]:
    module = sys.modules[package]
    return list(map(Path, getattr(module, "__path__", None) or [str(module.__file__)]))


def _importable_by(package: str) -> Iterator[Path]:
    """The modules that no installer keeps track of: beside the pack, or on Python's path."""
    beside = (home.parent for home in _homes_of(package))
    for folder in {*beside, *(Path(each).absolute() for each in sys.path)}:
        if not (_is_library(str(folder)) or folder.is_relative_to(_STANDARD_LIBRARY)):
            yield from folder.glob("*.py")
            yield from (file.parent for file in folder.glob("*/__init__.py"))


def _files_at(place: Path) -> Iterator[str]:
    if place.is_file():
        yield str(place)
    for folder, below, names in os.walk(place):
        below[:] = [name for name in below if not name.startswith((".", "__pycache__"))]
        yield from (os.path.join(folder, name) for name in names if not name.startswith("."))


def _stamp(file: str, loaded: bool) -> tuple[str, int, int]:
    status = os.stat(file)
    if loaded and STARTED < status.st_mtime_ns <= time.time_ns():
        raise Untrusted(
            f"{file} was edited while this program ran, which may still use the old code. Start "
            "the program again"
        )
    return file, status.st_size, status.st_mtime_ns
