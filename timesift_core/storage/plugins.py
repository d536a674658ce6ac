"""Plugins in a file: by pack, name and settings, never by code."""

from typing import Any

from timesift_core.contracts.settings import same_state, same_value, settings_of
from timesift_core.data.errors import PluginError
from timesift_core.registry.discovery import Entry, packs
from timesift_core.registry.kinds import Kind
from timesift_core.registry.lookup import LOCAL, entries, find
from timesift_core.registry.resolving import resolve, with_settings
from timesift_core.registry.validation import validated
from timesift_core.storage.archive import Unstorable

_NOT_PLAIN = ("needs", "model", "data", "gives_way")


class StandIn:
    """Declares what a plugin that is not stored did, so that results print, but cannot run."""


def traits_of(plugin: object, kind: Kind) -> dict[str, Any]:
    return {name: getattr(plugin, name) for name in kind.traits if name not in _NOT_PLAIN}


def origin_of(plugin: Any, kind: Kind) -> tuple[Entry, dict[str, Any]]:
    """The registered plugin, and the settings under which it is this one again."""
    reason = "it is in no pack and is not registered"
    offered = (entry for pack in packs() for entry in pack.entries if entry.kind == kind.name)
    for entry in sorted([*entries(kind.name), *offered], key=lambda each: each.name != plugin.name):
        if (settings := _settings_from(entry, plugin)) is None:
            continue
        rebuilt = with_settings(entry.plugin, settings)
        if same_state(plugin, rebuilt) and traits_of(plugin, kind) == traits_of(rebuilt, kind):
            return entry, settings
        reason = "its settings do not make it again; keep each in the attribute of its name"
    raise Unstorable(reason)


def _settings_from(entry: Entry, plugin: Any) -> dict[str, Any] | None:
    """What to change of a registered class or instance; None if it is of another class."""
    registered = entry.plugin
    if isinstance(registered, type):
        # Registering a class makes a subclass of it.
        own_class = type(plugin) in (registered, entry.pack == LOCAL and registered.__bases__[0])
        return dict(plugin.stored_settings()) if own_class else None
    if type(registered) is not type(plugin) or entry.name != plugin.name:
        return None
    base = settings_of(registered)
    own = plugin.stored_settings()
    changed = {key: value for key, value in own.items() if not same_value(value, base.get(key))}
    if isinstance(changed.get("params"), dict) and callable(registered):
        changed.update(changed.pop("params"))
    return changed


def restore(
    kind: Kind, pack: str, name: str, settings: dict[str, Any], defaults: dict[str, Any]
) -> Any:
    """`defaults` are those of the file's time, for any settings of these names that it has."""
    try:
        entry = find(kind.name, name if pack == LOCAL else f"{pack}:{name}")
    except PluginError:
        local = "registered in the program that saved it"
        source = local if pack == LOCAL else f"of the pack {pack!r}"
        raise PluginError(
            f"It needs the {kind.name} {name!r} {source}, which is not here."
        ) from None
    plugin = with_settings(entry.plugin, settings)
    own = settings_of(plugin) if defaults else {}
    former = {key: value for key, value in defaults.items() if own.get(key, value) != value}
    return resolve(kind, with_settings(plugin, former) if former else plugin)


def stand_in(kind: Kind, traits: dict[str, Any]) -> Any:
    def refuse(*_: object, **__: object) -> None:
        raise PluginError(f"The {kind.name} {traits['name']!r} is not stored with this result.")

    declared = {name: traits[name] for name in kind.traits if name in traits}
    return validated(
        kind, type("StandIn", (StandIn, kind.protocol), {**declared, kind.method: refuse})
    )
