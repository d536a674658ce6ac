"""Find the temporal grain at which a sensor record predicts best.

`import timesift_core as ts`. The public names are listed in `__init__.pyi`, and each is imported
on first use. Every registered plugin resolves on the package too: `ts.elasticnet()`, `ts.roc_auc`,
`ts.cv()`. Typed code imports those from their pack.
"""

import ast as _ast
from importlib import import_module as _import
from pathlib import Path as _Path

_HOMES = {
    alias.name: f"{__name__}.{statement.module}"
    for statement in _ast.parse(_Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, _ast.ImportFrom)
    for alias in statement.names
}
__all__ = list(_HOMES)

# Importing the subpackage now, and forgetting it, leaves its name to the function `report`.
_import(f"{__name__}.report")
globals().pop("report", None)


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return globals().setdefault(name, getattr(_import(_HOMES[name]), name))
    if name == "__version__":
        return _import("importlib.metadata").version("timesift-core")
    if name.startswith("_") or (_Path(__file__).parent / name).is_dir():
        raise AttributeError(name)
    return _import(f"{__name__}.registry.lookup").attribute(name, __all__)


def __dir__() -> list[str]:
    return sorted({*__all__, *_import(f"{__name__}.registry.lookup").names(None)})
