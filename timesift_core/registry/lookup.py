"""Turns a name, a class or a foreign object into a plugin that is ready to use."""

import ast
import contextlib
import re
from typing import Any

import attrs

from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import BaseLearner, Learner
from timesift_core.contracts.metric import Metric, suits
from timesift_core.contracts.reader import Reader
from timesift_core.contracts.statistic import Statistic
from timesift_core.data.errors import PluginError, TimesiftError, listed, suggest
from timesift_core.registry.discovery import Entry, lacking, packs
from timesift_core.registry.validation import (
    FOLD_SCHEME,
    HEAD,
    LEARNER,
    METRIC,
    READER,
    STATISTIC,
    Kind,
    is_factory,
    validated,
)

LOCAL = "local"
"""The pack name of plugins registered in the running program."""

local_entries: dict[tuple[str, str], Entry] = {}


class UnknownName(PluginError, AttributeError):
    """A name that neither the package nor any pack offers."""


def entries(kind: str | None = None) -> list[Entry]:
    """All plugins of a kind. One registered locally hides the packs' plugins of its name."""
    installed = [entry for pack in packs() for entry in pack.entries]
    shown = [entry for entry in installed if (entry.kind, entry.name) not in local_entries]
    return [entry for entry in (*shown, *local_entries.values()) if kind in (None, entry.kind)]


def names(kind: str | None) -> list[str]:
    return sorted({entry.name for entry in entries(kind) if not entry.fault})


def find(kind: str | None, name: str) -> Entry:
    """The one sound plugin called `name` or `pack:name`."""
    pack, _, bare = name.rpartition(":")
    pool = entries(kind)
    if pack and pack != LOCAL:
        pool = [entry for each in packs() if each.name == pack for entry in each.entries]
    matches = [entry for entry in pool if entry.name == bare and kind in (None, entry.kind)]
    sound = [entry for entry in matches if not entry.fault]
    if len(sound) > 1:
        choices = listed(f"{entry.pack}:{entry.name}" for entry in sound)
        raise PluginError(f"More than one pack offers {bare!r}. Pick one of {choices}.")
    if sound:
        return sound[0]
    if matches:
        raise PluginError(f"In pack {matches[0].pack!r}, {bare!r} is broken. {matches[0].fault}")
    raise PluginError(f"Unknown {kind or 'name'} {name!r}. {_advice(bare, names(kind))}")


def attribute(name: str, public: list[str]) -> Any:
    """What `ts.<name>` is, where the core has no such name."""
    if all(entry.name != name for entry in entries()):
        raise UnknownName(f"timesift_core has no {name!r}. {_advice(name, public + names(None))}")
    return find(None, name).plugin


def _advice(name: str, known: list[str]) -> str:
    """What to say of an unknown name: the nearest one, and the packs that might have held it."""
    faults = (f"\nPack {pack.name!r} is unusable: {pack.fault}" for pack in packs() if pack.fault)
    return suggest(name, known) + "".join(faults)


def with_settings(plugin: Any, settings: dict[str, Any]) -> Any:
    if is_factory(plugin) or isinstance(plugin, BaseLearner):
        return plugin(**settings)
    if settings and not attrs.has(type(plugin)):
        raise TimesiftError(f"{plugin.name} takes no settings, but got {listed(settings)}.")
    return attrs.evolve(plugin, **settings) if settings else plugin


def _from_text(kind: Kind, text: str) -> Any:
    """A plugin from `[pack:]name[:key=value,...]`."""
    name, *tail = re.split(r":(?=\s*\w+\s*=)", text.strip(), maxsplit=1)
    settings: dict[str, Any] = {}
    for pair in re.split(r",(?=\s*\w+\s*=)", tail[0]) if tail else ():
        key, value = (part.strip() for part in pair.split("=", 1))
        settings[key] = {"true": True, "false": False, "none": None}.get(value.lower(), value)
        with contextlib.suppress(ValueError, SyntaxError):
            settings[key] = ast.literal_eval(value)
    return with_settings(find(kind.name, name).plugin, settings)


def resolve(kind: Kind, given: Any) -> Any:
    """A validated instance whose packages are installed."""
    plugin = validated(kind, _from_text(kind, given) if isinstance(given, str) else given)
    if advice := lacking(plugin):
        raise PluginError(f"The {kind.name} {plugin.name!r} {advice}")
    return plugin


def adapted(given: Any) -> Any:
    """The learner that some pack makes of a foreign object, or else the object itself."""
    if isinstance(given, str) or hasattr(given, "multi"):
        return given
    offers = (pack.hook.timesift_adapt(candidate=given) for pack in packs() if pack.hook)
    return next((offer[0] for offer in offers if offer), given)


def as_learner(given: Any) -> Learner:
    learner: Learner = resolve(LEARNER, adapted(given))
    return learner


def as_head(given: Any) -> Head:
    head: Head = resolve(HEAD, given)
    return head


def as_metric(given: Any, head: Head | None = None) -> Metric:
    """The named metric, or the head's default. It must suit the head."""
    metric: Metric = resolve(METRIC, head.default_metric if given is None and head else given)
    if head and not suits(metric, head):
        raise TimesiftError(
            f"Metric {metric.name!r} does not suit the response {head.name!r}. Set `response`, "
            f"or choose from {listed((each.name for each in metrics_for(head)), 30)}."
        )
    return metric


def _usable(kind: Kind) -> list[Any]:
    sound = (entry.plugin for entry in entries(kind.name) if not entry.fault)
    return [with_settings(plugin, {}) for plugin in sound if not lacking(plugin)]


def metrics_for(head: Head) -> list[Metric]:
    """The usable metrics that suit a head, in name order."""
    return sorted(
        (each for each in _usable(METRIC) if suits(each, head)), key=lambda each: each.name
    )


def all_readers() -> list[Reader]:
    return _usable(READER)


def as_statistic(given: Any) -> Statistic:
    statistic: Statistic = resolve(STATISTIC, given)
    return statistic


def as_fold_scheme(given: Any) -> FoldScheme:
    scheme: FoldScheme = resolve(FOLD_SCHEME, given)
    return scheme


def learners() -> list[str]:
    """The names of the registered learners."""
    return names(LEARNER.name)


def responses() -> list[str]:
    """The names of the registered response heads."""
    return names(HEAD.name)


def metrics() -> list[str]:
    """The names of the registered metrics."""
    return names(METRIC.name)


def statistics() -> list[str]:
    """The names of the registered grain statistics."""
    return names(STATISTIC.name)


def fold_schemes() -> list[str]:
    """The names of the registered fold schemes."""
    return names(FOLD_SCHEME.name)
