"""Plugins in a file: by pack, name and settings, never by code."""

import typing
from typing import Any

from timesift_core.contracts.plugin import settings_of
from timesift_core.data.errors import PluginError
from timesift_core.registry.discovery import Entry
from timesift_core.registry.lookup import LOCAL, entries, find, resolve, with_settings
from timesift_core.registry.validation import KINDS, Kind, validated

_METHODS = {
    "learner": "fit",
    "metric": "score",
    "response": "valid",
    "statistic": "reduce",
    "fold scheme": "split",
}
_NOT_TRAITS = ("needs", "model", "data")


def kind_of(plugin: Any) -> Kind | None:
    """The kind whose main method the object has."""
    return next((KINDS[name] for name, method in _METHODS.items() if hasattr(plugin, method)), None)


def traits_of(plugin: Any, kind: Kind) -> dict[str, Any]:
    declared = typing.get_type_hints(kind.protocol)
    return {name: getattr(plugin, name) for name in declared if name not in _NOT_TRAITS}


def origin_of(plugin: Any, kind: Kind) -> tuple[Entry, dict[str, Any]] | None:
    """The registered plugin that this one is a setting of, and the settings that differ."""
    own = getattr(plugin, "stored_settings", lambda: settings_of(plugin))()
    for entry in sorted(entries(kind.name), key=lambda each: each.name != plugin.name):
        if entry.plugin is type(plugin):
            return entry, own
        if type(entry.plugin) is type(plugin) and entry.name == plugin.name:
            base = settings_of(entry.plugin)
            changed = {
                key: value
                for key, value in own.items()
                if value is not base[key] and repr(value) != repr(base[key])
            }
            return entry, {**changed.pop("params", {}), **changed}
    return None


def restore(kind: Kind, pack: str, name: str, settings: dict[str, Any]) -> Any:
    try:
        entry = find(kind.name, f"{pack}:{name}")
    except PluginError:
        source = (
            "registered in the program that saved it" if pack == LOCAL else f"of the pack {pack!r}"
        )
        raise PluginError(
            f"It needs the {kind.name} {name!r} {source}, which is not here."
        ) from None
    return resolve(kind, with_settings(entry.plugin, settings))


def stand_in(kind: Kind, traits: dict[str, Any]) -> Any:
    """A plugin that declares what the saved one did, so results print, but that cannot run."""

    def refuse(*_: Any) -> Any:
        raise PluginError(f"The {kind.name} {traits['name']!r} is not stored with this result.")

    declared = {
        name: traits[name] for name in typing.get_type_hints(kind.protocol) if name in traits
    }
    members = {**declared, _METHODS[kind.name]: refuse, "absent": True}
    return validated(kind, type("StandIn", (kind.protocol,), members))
