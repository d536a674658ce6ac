"""A digest of everything that a fit's result can depend on, code included.

Packs and libraries count by their version, and packs by their source files too, so that editing
one in place is noticed. Any other function or class counts by its bytecode and by the values that
it closes over or reads from its module.
"""

import hashlib
import inspect
import sys
import sysconfig
import types
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from timesift_core.registry.discovery import DISTRIBUTIONS, packs

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def fingerprint(*values: Any) -> bytes:
    digest = _Digest()
    digest.feed(values)
    return digest.hash.digest()


def environment(plugin: Any) -> list[str]:
    """What a fit depends on without holding it: the core, its shipped packs, and `needs`."""
    shipped = [pack.aliases[0] for pack in packs() if "timesift-core" in pack.aliases]
    needed = (DISTRIBUTIONS.get(name, name) for name in ("numpy", "numba", "scipy", *plugin.needs))
    return [*map(_sources, ("timesift_core", *shipped)), *map(_version, needed)]


@cache
def _version(distribution: str) -> str:
    return " ".join(each.version for each in metadata.distributions(name=distribution))


@cache
def _sources(module: str) -> str:
    """As they were when first asked for, which is as near as can be to what was imported."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    files = sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
    return hashlib.sha256(
        b"".join(each.read_bytes() for each in files if each.is_file())
    ).hexdigest()


def _release(module: str | None) -> str | None:
    """What stands for all the code of a pack or library; None for the user's own."""
    top = (module or "__main__").partition(".")[0]
    for pack in packs():
        if pack.aliases and pack.aliases[0].partition(".")[0] == top:
            return f"{pack.version} {_sources(top)}"
    loaded = sys.modules.get(top)
    file = getattr(loaded, "__file__", None) or ""
    if top == "timesift_core" or top in sys.stdlib_module_names:
        return top
    if top != "__main__" and (file.startswith(_LIBRARY_FOLDERS) or "site-packages" in file):
        return f"{getattr(loaded, '__version__', '')} {_version(top)}"
    return None


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self._seen: dict[int, Any] = {}

    def feed(self, value: Any) -> None:
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
            self.hash.update(f"{value!r};".encode())
        elif isinstance(value, np.ndarray):
            self.feed(
                (value.dtype.str, value.shape, value.tolist() if value.dtype.hasobject else None)
            )
            if not value.dtype.hasobject:
                self.hash.update(np.ascontiguousarray(value).ravel().view(np.uint8).data)
        elif id(value) in self._seen:  # a cycle
            self.feed("again")
        else:
            self._seen[id(value)] = value
            self.hash.update(b"(")
            for part in _parts(value):
                self.feed(part)
            self.hash.update(b")")
            del self._seen[id(value)]


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, types.ModuleType):
        return value.__name__, _release(value.__name__) or _sources(
            value.__name__.partition(".")[0]
        )
    if isinstance(value, staticmethod | classmethod | types.MethodType):
        return value.__func__, getattr(value, "__self__", None)
    if isinstance(value, property):
        return (value.fget,)
    if inspect.isfunction(value):
        return _function_parts(value)
    if isinstance(value, type):
        return _class_parts(value)
    if attrs.has(type(value)):
        return type(value), attrs.asdict(value, recurse=False), getattr(value, "__dict__", None)
    if hasattr(value, "py_func"):  # a numba kernel
        return (value.py_func,)
    if inspect.isroutine(value) or isinstance(value, np.ufunc):
        owner = getattr(value, "__self__", None)
        return value.__name__, getattr(value, "__module__", None), owner
    reduced = value.__reduce_ex__(4)
    return (
        (reduced,)
        if isinstance(reduced, str)
        else [
            list(each) if inspect.isgenerator(each) or hasattr(each, "__next__") else each
            for each in reduced
        ]
    )


def _function_parts(function: types.FunctionType) -> Any:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if release := _release(function.__module__):
        return function.__module__, function.__qualname__, function.__code__, release, closure

    def names(code: types.CodeType) -> list[str]:
        inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
        return [*code.co_names, *(name for each in inner for name in names(each))]

    used = {
        name: function.__globals__[name]
        for name in names(function.__code__)
        if name in function.__globals__
    }
    return function.__code__, function.__defaults__, function.__kwdefaults__, closure, used


def _class_parts(kind: type) -> Any:
    found = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
    if (release := _release(kind.__module__)) and (found or kind.__module__ == "builtins"):
        return kind.__module__, kind.__qualname__, release
    own = {
        name: member
        for name, member in vars(kind).items()
        if not name.startswith(("__", "_abc", "_is_"))
        or (
            name in ("__init__", "__call__", "__attrs_post_init__")
            and not (name == "__init__" and attrs.has(kind))
        )
        if not inspect.ismemberdescriptor(member) and not inspect.isgetsetdescriptor(member)
    }
    return kind.__qualname__, kind.__bases__, own
