"""What is installed, and in which versions."""

import platform
from collections.abc import Iterable
from importlib import metadata
from typing import Any

import pandas as pd

from timesift_core.registry.discovery import DISTRIBUTIONS, lacking, packs
from timesift_core.registry.lookup import entries


def plugins() -> pd.DataFrame:
    """Every plugin with its `status`: ready, missing a package, broken or disabled, and why."""
    rows, found = [], entries()
    for entry in found:
        rivals = [each.pack for each in found if (each.kind, each.name) == (entry.kind, entry.name)]
        clash = f"also in {', '.join(rivals)}; use {entry.pack}:{entry.name}" * (len(rivals) > 1)
        advice = "" if entry.fault else lacking(entry.plugin)
        status = "broken" if entry.fault else "missing" if advice else "ready"
        rows.append(
            (
                entry.kind,
                entry.name,
                entry.pack,
                entry.version,
                status,
                entry.fault or advice or clash,
            )
        )
    faulty = [
        (
            "pack",
            pack.name,
            pack.name,
            pack.version,
            "disabled" if pack.disabled else "broken",
            pack.fault,
        )
        for pack in packs()
        if pack.fault
    ]
    columns = ["kind", "name", "pack", "version", "status", "reason"]
    return pd.DataFrame([*sorted(rows), *faulty], columns=columns)


def versions(plugins: Iterable[Any]) -> dict[str, str]:
    """The versions behind a result: the core's, its libraries', and each used plugin's pack's."""
    found = {"Python": platform.python_version()}
    packages, used = ["timesift-core", "numpy", "pandas", "numba", "scipy"], {}
    for plugin in plugins:
        packages += [DISTRIBUTIONS.get(name, name) for name in getattr(plugin, "needs", ())]
        for entry in entries():
            if entry.name == getattr(plugin, "name", None) and entry.version:
                used[f"{entry.pack} pack"] = entry.version
    for package in dict.fromkeys(packages):
        for distribution in metadata.distributions(name=package):
            found.setdefault(package, distribution.version)
    return {**found, **used}
