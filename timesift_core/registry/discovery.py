"""Finds the installed packs, and loads each apart so that its faults stay its own."""

import importlib.util
import os
import sys
import threading
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import attrs
import pluggy

from timesift_core.contracts import hooks
from timesift_core.contracts.plugin import CONTRACT
from timesift_core.data.errors import PluginError, suggest
from timesift_core.registry.validation import KINDS, Kind, validated

DISABLE = "TIMESIFT_DISABLE"
DISTRIBUTIONS = {"sklearn": "scikit-learn"}
"""What to install, where that differs from what is imported."""


@attrs.frozen
class Entry:
    """One plugin as its pack offered it. `fault` says why it is broken, if it is."""

    kind: str
    name: str
    pack: str
    version: str
    plugin: Any
    fault: str = ""


@attrs.frozen
class Pack:
    name: str
    version: str
    entries: tuple[Entry, ...] = ()
    hook: Any = None
    fault: str = ""
    disabled: bool = False
    aliases: tuple[str, ...] = ()


_loaded: dict[EntryPoint, Pack | None] = {}
_lock = threading.RLock()


@cache
def _entry_points() -> list[EntryPoint]:
    return sorted(set(entry_points(group=hooks.GROUP)), key=lambda point: (point.name, point.value))


def packs() -> list[Pack]:
    """Every installed pack in name order, broken and disabled ones included."""
    disabled = set(os.environ.get(DISABLE, "").replace(",", " ").split())
    found = []
    with _lock:
        for point in _entry_points():
            if disabled and disabled & {point.name, *_aliases(point)}:
                found.append(Pack(point.name, "", fault=f"turned off by {DISABLE}", disabled=True))
                continue
            # A pack may look up another's plugin while it is itself being imported.
            if point not in _loaded and not _importing(point.module):
                _loaded[point] = None
                try:
                    _loaded[point] = attrs.evolve(_load(point), aliases=_aliases(point))
                except KeyboardInterrupt:
                    del _loaded[point]
                    raise
            if pack := _loaded.get(point):
                found.append(pack)
    return found


def _importing(module: str) -> bool:
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False)


@cache
def _name_and_version(distribution: Any) -> tuple[str, str]:
    return (distribution.name, distribution.version) if distribution else ("", "")


def _aliases(point: EntryPoint) -> tuple[str, ...]:
    return point.module, _name_and_version(point.dist)[0]


def _load(point: EntryPoint) -> Pack:
    version = _name_and_version(point.dist)[1]
    try:
        module = point.load()
        if (wanted := getattr(module, "TIMESIFT_CONTRACT", CONTRACT)) > CONTRACT:
            raise PluginError(
                f"it was written for contract {wanted}, and this release has contract {CONTRACT}; "
                "upgrade timesift-core"
            )
        manager = pluggy.PluginManager(hooks.GROUP)
        manager.add_hookspecs(hooks)
        manager.register(module, point.name)
        known = [name for name in vars(hooks) if name.startswith("timesift_")]
        for name in vars(manager.hook).keys() - set(known):
            raise PluginError(f"there is no hook {name!r}. {suggest(name, known)}")
        entries = [
            _entry(kind, plugin, point.name, version)
            for kind in KINDS.values()
            for offered in getattr(manager.hook, kind.hook)()
            for plugin in offered
        ]
        for exports in manager.hook.timesift_exports():
            entries += [
                Entry("function", name, point.name, version, exports[name]) for name in exports
            ]
    except (Exception, SystemExit) as error:
        return Pack(point.name, version, fault=_describe(error))
    return Pack(point.name, version, tuple(entries), manager.hook)


def _entry(kind: Kind, plugin: Any, pack: str, version: str) -> Entry:
    try:
        return Entry(kind.name, validated(kind, plugin).name, pack, version, plugin)
    except Exception as error:
        name = getattr(plugin, "name", None) or getattr(plugin, "__name__", repr(plugin))
        return Entry(kind.name, str(name), pack, version, plugin, _describe(error))


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"


def lacking(plugin: Any) -> str:
    """How to install the packages that a plugin needs and this environment lacks, or ''."""
    needs = getattr(plugin, "needs", ())
    absent = [
        name for name in needs if isinstance(needs, tuple) and not _installed(name.split(".")[0])
    ]
    names = " ".join(DISTRIBUTIONS.get(name, name) for name in absent)
    return f"needs {names}; install it with: pip install {names}" if absent else ""


def _installed(module: str) -> bool:
    return sys.modules.get(module) is not None or importlib.util.find_spec(module) is not None
