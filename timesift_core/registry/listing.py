"""What is installed, and in which versions."""

import platform
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from timesift_core.registry.lookup import entries

_DISTRIBUTIONS = {"sklearn": "scikit-learn"}


def versions(plugins: Iterable[Any]) -> dict[str, str]:
    """The versions behind a result: the core's, its libraries', and each used plugin's pack's."""
    found = {"Python": platform.python_version()}
    packages, packs = ["timesift-core", "numpy", "pandas", "numba", "scipy"], {}
    for plugin in plugins:
        packages += [_DISTRIBUTIONS.get(name, name) for name in getattr(plugin, "needs", ())]
        for entry in entries():
            if entry.name == getattr(plugin, "name", None) and entry.version:
                packs[f"{entry.pack} pack"] = entry.version
    for package in dict.fromkeys(packages):
        for distribution in metadata.distributions(name=package):
            found.setdefault(package, distribution.version)
    return {**found, **packs}
