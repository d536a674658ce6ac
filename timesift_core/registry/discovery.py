"""Finds the installed packs, and loads each apart so that its faults stay its own."""

import importlib.util
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

import attrs
import pluggy

from timesift_core.contracts import hooks
from timesift_core.contracts.plugin import CONTRACT
from timesift_core.data.errors import PluginError, suggest
from timesift_core.registry.kinds import KINDS, Kind
from timesift_core.registry.validation import validated

DISABLE = "TIMESIFT_DISABLE"
DISTRIBUTION = "timesift-core"
STARTED = time.time_ns()
"""No pack was imported before this instant."""
_INSTALLED_AS = {"sklearn": "scikit-learn"}


@attrs.frozen
class Entry:
    """One plugin as its pack offered it. `fault` says why it is broken, if it is."""

    kind: str
    name: str
    pack: str
    version: str
    plugin: Any
    fault: str = ""
    gives_way: bool = False


@attrs.frozen
class Pack:
    """One entry point. `hook` calls its hooks, and is None if it has a `fault`."""

    name: str
    module: str
    distribution: str
    version: str
    entries: tuple[Entry, ...] = ()
    defaults: Mapping[str, str] = attrs.Factory(dict)
    hook: Any = None
    fault: str = ""

    @property
    def aliases(self) -> set[str]:
        return {self.name, self.module, self.distribution}

    @property
    def disabled(self) -> bool:
        return not self.aliases.isdisjoint(os.environ.get(DISABLE, "").replace(",", " ").split())

    @property
    def shipped(self) -> bool:
        return self.distribution == DISTRIBUTION


_loaded: dict[EntryPoint, Pack | None] = {}
_lock = threading.RLock()


@cache
def _name_and_version(distribution: Distribution | None) -> tuple[str, str]:
    return (distribution.name, distribution.version) if distribution else ("", "")


@cache
def installed() -> dict[EntryPoint, Pack]:
    """Every pack in name order, none of them imported."""
    points = sorted(entry_points(group=hooks.GROUP), key=lambda point: (point.name, point.value))
    return {
        point: Pack(point.name, point.module, *_name_and_version(point.dist)) for point in points
    }


def packs() -> list[Pack]:
    """Every installed pack in name order, broken and disabled ones included."""
    found = []
    with _lock:
        for point, pack in installed().items():
            if pack.disabled:
                found.append(attrs.evolve(pack, fault=f"turned off by {DISABLE}"))
            elif loaded := _load_once(point, pack):
                found.append(loaded)
    return found


def _load_once(point: EntryPoint, pack: Pack) -> Pack | None:
    """None while the pack is being imported, as it may look up another's plugin meanwhile."""
    if point not in _loaded and not _importing(point.module):
        _loaded[point] = None
        try:
            _loaded[point] = _load(point, pack)
        except (Exception, SystemExit) as error:
            _loaded[point] = attrs.evolve(pack, fault=_describe(error))
        except KeyboardInterrupt:
            del _loaded[point]
            raise
    return _loaded.get(point)


def _importing(module: str) -> bool:
    spec = getattr(sys.modules.get(module), "__spec__", None)
    return getattr(spec, "_initializing", False)


def _load(point: EntryPoint, pack: Pack) -> Pack:
    module = point.load()
    if (wanted := getattr(module, "TIMESIFT_CONTRACT", CONTRACT)) > CONTRACT:
        raise PluginError(
            f"it was written for contract {wanted}, and this release has contract {CONTRACT}; "
            "upgrade timesift-core"
        )
    manager = pluggy.PluginManager(hooks.GROUP)
    manager.add_hookspecs(hooks)
    manager.register(module, pack.name)
    known = [name for name in vars(hooks) if name.startswith("timesift_")]
    for name in vars(manager.hook).keys() - set(known):
        raise PluginError(f"there is no hook {name!r}. {suggest(name, known)}")
    defaults = dict(*manager.hook.timesift_defaults())
    entries = tuple(_entries(manager.hook, pack))
    return attrs.evolve(pack, entries=entries, defaults=defaults, hook=manager.hook)


def _entries(hook: Any, pack: Pack) -> Iterator[Entry]:
    for kind in KINDS.values():
        for offered in getattr(hook, kind.hook)():
            yield from (_entry(kind, plugin, pack) for plugin in offered)
    for name, function in dict(*hook.timesift_exports()).items():
        yield Entry("function", name, pack.name, pack.version, function)


def _entry(kind: Kind, plugin: Any, pack: Pack) -> Entry:
    try:
        sound = validated(kind, plugin)
        return Entry(kind.name, sound.name, pack.name, pack.version, plugin, "", sound.gives_way)
    except Exception as error:
        name = getattr(plugin, "name", None) or getattr(plugin, "__name__", repr(plugin))
        return Entry(kind.name, str(name), pack.name, pack.version, plugin, _describe(error))


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"


def unusable_packs() -> str:
    """A line for each broken or disabled pack, to end the message about something not found."""
    return "".join(
        f"\nPack {each.name!r} is unusable: {each.fault}" for each in packs() if each.fault
    )


def distribution_of(package: str) -> str:
    """What to install for a package that is imported by this name."""
    return _INSTALLED_AS.get(package, package)


def lacking(plugin: object) -> str:
    """How to install the packages that a plugin needs and this environment lacks, or ''."""
    needs = getattr(plugin, "needs", ())
    if not isinstance(needs, tuple):  # a class that keeps it as a setting
        return ""
    names = " ".join(distribution_of(name) for name in needs if not _importable(name))
    return f"needs {names}; install it with: pip install {names}" if names else ""


def _importable(module: str) -> bool:
    package = module.partition(".")[0]
    return sys.modules.get(package) is not None or importlib.util.find_spec(package) is not None
