"""The conformance kit: small named checks of a plugin, chosen from what it declares.

from timesift_core.testing import parametrize_with_checks

@parametrize_with_checks("my_pack")
def test_conformance(plugin, check):
    check(plugin)
"""

from collections.abc import Callable, Iterable
from typing import Any

from timesift_core.contracts.plugin import label_of
from timesift_core.data.errors import PluginError, check_choice
from timesift_core.registry.discovery import lacking, packs
from timesift_core.registry.lookup import adapted, find
from timesift_core.registry.validation import validated
from timesift_core.storage.plugins import kind_of
from timesift_core.testing import learner_checks, metric_checks, other_checks
from timesift_core.testing.samples import ConformanceError

__all__ = [
    "ConformanceError",
    "check_plugin",
    "checks_for",
    "pack_plugins",
    "parametrize_with_checks",
]

Check = Callable[[Any], None]

_BY_KIND: dict[str, Callable[[Any], Iterable[Check]]] = {
    "learner": learner_checks.checks,
    "metric": metric_checks.checks,
    "response": other_checks.head_checks,
    "statistic": other_checks.statistic_checks,
    "fold scheme": other_checks.scheme_checks,
}


def checks_for(plugin: Any) -> list[tuple[Any, Check]]:
    """(instance, check) for each check that applies to a plugin, its class or its name."""
    plugin = find(None, plugin).plugin if isinstance(plugin, str) else adapted(plugin)
    if (kind := kind_of(plugin)) is None:
        raise PluginError(f"{plugin!r} has none of fit, score, valid, reduce and split to check.")
    instance = validated(kind, plugin)
    return [(instance, check) for check in _BY_KIND[kind.name](instance)]


def check_plugin(plugin: Any) -> None:
    """Run every check; the first that fails raises `ConformanceError`."""
    for instance, check in checks_for(plugin):
        check(instance)


def pack_plugins(name: str) -> list[Any]:
    """The plugins of an installed pack, named by its entry point, module or distribution."""
    named = [pack for pack in packs() if name in (pack.name, *pack.aliases)]
    check_choice("pack", name, [name] if named else [pack.name for pack in packs()])
    entries = [entry for pack in named for entry in pack.entries if entry.kind in _BY_KIND]
    if faults := [each.fault for each in (*named, *entries) if each.fault]:  # type: ignore[attr-defined]
        raise PluginError(f"Pack {name!r} is broken: {' '.join(faults)}")
    return [entry.plugin for entry in entries]


def parametrize_with_checks(plugins: str | Iterable[Any]) -> Any:
    """A pytest decorator that supplies `plugin` and `check`, for a list or a pack's name."""
    import pytest

    cases = [
        pytest.param(
            instance,
            check,
            id=f"{label_of(instance)}-{check.__name__}",
            marks=pytest.mark.skipif(bool(lacking(instance)), reason=lacking(instance)),
        )
        for plugin in (pack_plugins(plugins) if isinstance(plugins, str) else plugins)
        for instance, check in checks_for(plugin)
    ]
    return pytest.mark.parametrize(("plugin", "check"), cases)
