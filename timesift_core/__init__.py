"""Find the temporal grain at which a sensor record predicts best.

`import timesift_core as ts`. The public names are listed in `__init__.pyi`, and each is imported
on first use. Every registered plugin is a name of the package too; typed code imports those from
their pack.
"""

import ast as _ast
from importlib import import_module as _import
from pathlib import Path as _Path

_HOMES = {
    alias.name: f"{__name__}.{statement.module}" if statement.level else str(statement.module)
    for statement in _ast.parse(_Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, _ast.ImportFrom)
    for alias in statement.names
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return _import("importlib.metadata").version("timesift-core")
    if name.startswith("_") or (name not in _HOMES and (_Path(__file__).parent / name).is_dir()):
        raise AttributeError(name)
    package = _HOMES.get(name, "").partition(".")[0]
    if package == __name__:
        return globals().setdefault(name, getattr(_import(_HOMES[name]), name))
    lookup = _import(f"{__name__}.registry.lookup")
    if not package:
        return lookup.attribute(name)
    lookup.require_enabled(package, name)
    return getattr(_import(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_import(f"{__name__}.registry.lookup").names(None)})
