"""What is installed, and in which versions."""

import platform
from collections.abc import Iterable
from importlib import metadata

import pandas as pd

from timesift_core.registry.discovery import DISTRIBUTION, Entry, distribution_of, lacking, packs
from timesift_core.registry.kinds import FOLD_SCHEME, HEAD, LEARNER, METRIC, STATISTIC
from timesift_core.registry.lookup import entries, name_taken, names

_COLUMNS = ["kind", "name", "pack", "version", "status", "reason"]
_ALWAYS_USED = (DISTRIBUTION, "numpy", "pandas", "numba", "scipy")


def plugins() -> pd.DataFrame:
    """Every plugin, and every pack that cannot be used.

    Returns:
        A row each of `kind`, `name`, `pack`, `version`, `status` and `reason`. The status is
        "ready", "missing" (a package), "broken" or "disabled".

    Examples:
        >>> ts.plugins().query("name == 'roc_auc'")[["kind", "status"]].to_numpy().tolist()
        [['metric', 'ready']]
    """
    found = entries()
    rows = sorted(
        (entry.kind, entry.name, entry.pack, entry.version, *_standing(entry, found))
        for entry in found
    )
    for pack in packs():
        if pack.fault:
            status = "disabled" if pack.disabled else "broken"
            rows.append(("pack", pack.name, pack.name, pack.version, status, pack.fault))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _standing(entry: Entry, everything: list[Entry]) -> tuple[str, str]:
    if entry.fault:
        return "broken", entry.fault
    if advice := lacking(entry.plugin):
        return "missing", advice
    rivals = [
        each.pack for each in everything if (each.kind, each.name) == (entry.kind, entry.name)
    ]
    if len(rivals) > 1:
        return "ready", f"also in {', '.join(rivals)}; use {entry.pack}:{entry.name}"
    if owner := name_taken(entry.kind, entry.name, everything):
        return "ready", f"ts.{entry.name} is {owner}; give this one's name in quotes"
    return "ready", ""


def versions(used: Iterable[object]) -> dict[str, str]:
    """The versions behind a result: the core's, its libraries', and each used plugin's pack's."""
    packages = list(_ALWAYS_USED)
    of_packs = {}
    for plugin in used:
        packages += map(distribution_of, getattr(plugin, "needs", ()))
        for entry in entries():
            if entry.name == getattr(plugin, "name", None) and entry.version:
                of_packs[f"{entry.pack} pack"] = entry.version
    found = {"Python": platform.python_version()}
    for package in dict.fromkeys(packages):
        for distribution in metadata.distributions(name=package):
            found.setdefault(package, distribution.version)
    return {**found, **of_packs}


def learners() -> list[str]:
    """The registered learners.

    Returns:
        Their names, sorted.

    Examples:
        >>> "elasticnet" in ts.learners()
        True
    """
    return names(LEARNER.name)


def responses() -> list[str]:
    """The registered response heads.

    Returns:
        Their names, sorted.

    Examples:
        >>> "count" in ts.responses()
        True
    """
    return names(HEAD.name)


def metrics() -> list[str]:
    """The registered metrics.

    Returns:
        Their names, sorted.

    Examples:
        >>> "roc_auc" in ts.metrics()
        True
    """
    return names(METRIC.name)


def statistics() -> list[str]:
    """The registered grain statistics.

    Returns:
        Their names, sorted.

    Examples:
        >>> "mean" in ts.statistics()
        True
    """
    return names(STATISTIC.name)


def fold_schemes() -> list[str]:
    """The registered fold schemes.

    Returns:
        Their names, sorted.

    Examples:
        >>> "grouped_cv" in ts.fold_schemes()
        True
    """
    return names(FOLD_SCHEME.name)
