"""Finds registered plugins by name."""

import sys
from typing import Any

from timesift_core.contracts.hooks import GROUP
from timesift_core.data.errors import PluginError, listed, suggest
from timesift_core.registry.discovery import DISABLE, Entry, installed, packs, unusable_packs
from timesift_core.registry.kinds import Kind

LOCAL = "local"
"""The pack name of plugins registered in the running program."""

local_entries: dict[tuple[str, str], Entry] = {}


class UnknownName(PluginError, AttributeError):
    """A name that neither the package nor any usable pack offers."""


def entries(kind: str | None = None) -> list[Entry]:
    """All plugins of a kind: the shipped ones, other packs', and those registered locally.

    A local one hides the packs' plugins of its kind and name.
    """
    ordered = sorted(packs(), key=lambda pack: not pack.shipped)
    offered = [entry for pack in ordered for entry in pack.entries]
    claimed = {(entry.kind, entry.name) for entry in offered if not entry.gives_way}
    shown = [
        entry
        for entry in offered
        if (entry.kind, entry.name) not in local_entries
        if not (entry.gives_way and (entry.kind, entry.name) in claimed)
    ]
    return [entry for entry in (*shown, *local_entries.values()) if kind in (None, entry.kind)]


def names(kind: str | None) -> list[str]:
    return sorted({entry.name for entry in entries(kind) if not entry.fault})


def find(kind: str | None, name: str) -> Entry:
    """The one sound plugin called `name` or `pack:name`.

    Kinds may share a name. If none is asked for, the kind that had the name first keeps it.
    """
    pack, _, bare = name.rpartition(":")
    if pack == LOCAL:
        pool = list(local_entries.values())
    elif pack:
        pool = [entry for each in packs() if each.name == pack for entry in each.entries]
    else:
        pool = entries(kind)
    matches = [entry for entry in pool if entry.name == bare and kind in (None, entry.kind)]
    if not matches:
        advice = suggest(bare, names(kind)) + unusable_packs()
        raise PluginError(f"Unknown {kind or 'name'} {name!r}. {advice}")
    sound = sorted((each for each in matches if not each.fault), key=lambda each: each.gives_way)
    if not sound:
        raise PluginError(f"In pack {matches[0].pack!r}, {bare!r} is broken. {matches[0].fault}")
    rivals = [f"{entry.pack}:{entry.name}" for entry in sound if entry.kind == sound[0].kind]
    if len(rivals) > 1:
        raise PluginError(f"More than one pack offers {bare!r}. Pick one of {listed(rivals)}.")
    return sound[0]


def default_name(kind: Kind) -> str:
    """The plugin that a pack offers for when the user names none."""
    for pack in sorted(packs(), key=lambda each: not each.shipped):
        if kind.name in pack.defaults:
            return pack.defaults[kind.name]
    raise PluginError(f"No pack offers a default {kind.name}. Name one.{unusable_packs()}")


def _public_names() -> list[str]:
    return list(sys.modules[GROUP].__all__)


def name_taken(kind: str, name: str, among: list[Entry]) -> str:
    """What `ts.<name>` is, in words, if it is not the plugin of this kind; else ''."""
    if name in _public_names():
        return "the package's own"
    first = min((entry for entry in among if entry.name == name), key=lambda each: each.gives_way)
    return "" if first.kind == kind else f"the {first.kind}"


def attribute(name: str) -> Any:
    """What `ts.<name>` is, where that is no public name."""
    if all(entry.name != name for entry in entries()):
        advice = suggest(name, [*_public_names(), *names(None)]) + unusable_packs()
        raise UnknownName(f"timesift_core has no {name!r}. {advice}")
    return find(None, name).plugin


def require_enabled(package: str, name: str) -> None:
    """Refuse a public name whose pack is turned off."""
    for pack in installed().values():
        if pack.module == package and pack.disabled:
            raise UnknownName(
                f"ts.{name} belongs to the pack {pack.name!r}, which {DISABLE} turns off."
            )
