"""Find the temporal grain at which a sensor record predicts best.

`import timesift_core as ts`. The public names are listed in `__init__.pyi`. Every registered
plugin resolves on the package too: `ts.elasticnet()`, `ts.roc_auc`, `ts.cv()`. Typed code imports
those from their pack.
"""

from typing import Any

import lazy_loader

# Importing the subpackage now, and forgetting it, leaves its name to the function `report`.
import timesift_core.report  # noqa: F401

del globals()["report"], globals()["timesift_core"]

_public, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        globals()[name] = _public(name)
        return globals()[name]
    if name == "__version__":
        from importlib.metadata import version

        return version("timesift-core")
    if name.startswith("_"):
        raise AttributeError(name)
    import timesift_core.registry.lookup as lookup

    if all(entry.name != name for entry in lookup.entries()):
        raise lookup.UnknownName(f"timesift_core has no {name!r}. {lookup.advice(name, __dir__())}")
    return lookup.find(None, name).plugin


def __dir__() -> list[str]:
    import timesift_core.registry.lookup as lookup

    return sorted({*__all__, *lookup.names(None)})
