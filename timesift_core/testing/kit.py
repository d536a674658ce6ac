"""Finds the checks that apply to a plugin or a pack, and runs them."""

from collections.abc import Callable, Iterable
from typing import Any

from timesift_core.contracts.settings import label_of
from timesift_core.data.errors import PluginError, check_choice
from timesift_core.registry.discovery import lacking, packs
from timesift_core.registry.kinds import FOLD_SCHEME, HEAD, KINDS, LEARNER, METRIC, kind_of
from timesift_core.registry.lookup import find
from timesift_core.registry.resolving import adapted
from timesift_core.registry.validation import validated
from timesift_core.testing import head_checks, learner_checks, metric_checks, scheme_checks
from timesift_core.testing.failures import Check

_OWN_CHECKS: dict[str, Callable[[Any], Iterable[Check]]] = {
    LEARNER.name: learner_checks.checks,
    METRIC.name: metric_checks.checks,
    HEAD.name: head_checks.checks,
    FOLD_SCHEME.name: scheme_checks.checks,
}


def checks_for(plugin: object) -> list[tuple[Any, Check]]:
    """The checks that apply to a plugin, its class or its name.

    Returns:
        The plugin's instance with each check, which is called with it.

    Examples:
        >>> from timesift_core.testing import checks_for
        >>> [check.__name__ for _, check in checks_for("brier")][:2]
        ['check_direction', 'check_bounds']
    """
    plugin = find(None, plugin).plugin if isinstance(plugin, str) else adapted(plugin)
    if (kind := kind_of(plugin)) is None:
        methods = ", ".join(each.method for each in KINDS.values())
        raise PluginError(f"{plugin!r} is no plugin: it has none of the methods {methods}.")
    instance = validated(kind, plugin)
    checks = list(_OWN_CHECKS[kind.name](instance)) if kind.name in _OWN_CHECKS else []
    for pack in packs():
        for offered in (
            pack.hook.timesift_checks(kind=kind.name, plugin=instance) if pack.hook else ()
        ):
            checks += offered
    return [(instance, check) for check in checks]


def check_plugin(plugin: object) -> None:
    """Run every check on a plugin, its class or its name. The first to fail raises.

    Examples:
        >>> from timesift_core.testing import ConformanceError, check_plugin
        >>> ts.register_metric("error", lambda y, p: abs(y - p).mean(), higher_is_better=True)
        >>> try:
        ...     check_plugin("error")
        ... except ConformanceError as failure:
        ...     print(str(failure).split(". ")[-1])
        Turn that round, or declare None.
    """
    for instance, check in checks_for(plugin):
        check(instance)


def pack_plugins(name: str) -> list[Any]:
    """The plugins of an installed pack, named by its entry point, module or distribution.

    Returns:
        Each as its pack offers it: a class or an instance.

    Examples:
        >>> from timesift_core.testing import pack_plugins
        >>> ts.roc_auc in pack_plugins("standard")
        True
    """
    named = [pack for pack in packs() if name in pack.aliases]
    if not named:
        check_choice("pack", name, [pack.name for pack in packs()])
    entries = [entry for pack in named for entry in pack.entries if entry.kind in KINDS]
    faults = [*(pack.fault for pack in named), *(entry.fault for entry in entries)]
    if any(faults):
        raise PluginError(f"Pack {name!r} is unusable: {' '.join(filter(None, faults))}")
    return [entry.plugin for entry in entries]


def parametrize_with_checks(plugins: str | Iterable[object]) -> Any:
    """Make a test of each check, for a list of plugins or a pack's name.

    Returns:
        A pytest decorator that supplies `plugin` and `check`.

    Examples:
        >>> from timesift_core.testing import parametrize_with_checks
        >>> parametrize_with_checks([ts.brier]).args[1][0].id.endswith("check_direction")
        True
    """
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
