"""Finds the checks that apply to a plugin or a pack, and runs them."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, NamedTuple

lazy import pytest

from timesift_core.contracts.sample import Sample
from timesift_core.contracts.settings import label_of
from timesift_core.data.errors import PluginError, check_choice
from timesift_core.registry import kinds
from timesift_core.registry.discovery import Pack, lacking, packs
from timesift_core.registry.kinds import KINDS, Kind, kind_of
from timesift_core.registry.lookup import find
from timesift_core.registry.resolving import adapted, parse_plugin, with_settings
from timesift_core.registry.validation import validated
from timesift_core.testing import (
    chooser_checks,
    combiner_checks,
    conversion_checks,
    head_checks,
    learner_checks,
    metric_checks,
    reader_checks,
    scheme_checks,
    transform_checks,
)
from timesift_core.testing.failures import Check, ConformanceError, SampleCheck, blamed

_OWN_CHECKS: dict[Kind, Callable[[Any, Sample], Iterable[SampleCheck]]] = {
    kinds.LEARNER: learner_checks.checks,
    kinds.METRIC: metric_checks.checks,
    kinds.HEAD: head_checks.checks,
    kinds.FOLD_SCHEME: scheme_checks.checks,
    kinds.TRANSFORM: transform_checks.checks,
    kinds.CHOOSER: chooser_checks.checks,
    kinds.COMBINER: combiner_checks.checks,
    kinds.CONVERSION: conversion_checks.checks,
    kinds.READER: reader_checks.checks,
}


class Case(NamedTuple):
    """One check of one plugin. `skip` says which packages it lacks, if it lacks any."""

    label: str
    plugin: Any
    check: Check
    skip: str = ""


def checks_for(plugin: object, sample: Sample | None = None) -> list[tuple[Any, Check]]:
    """The checks that apply to a plugin, its class or its name.

    Args:
        sample: The plugin's own data; by default what its pack gives, or else planted data.

    Returns:
        The plugin's instance with each check, which is called with it.

    Examples:
        >>> from timesift_core.testing import checks_for
        >>> [check.__name__ for _, check in checks_for("brier")][:2]
        ['check_direction', 'check_bounds']
    """
    kind, instance = _resolved(plugin)
    own = sample or _sample_of_pack(kind, instance)
    if own.settings:
        instance = validated(kind, with_settings(instance, own.settings))
    found = _OWN_CHECKS[kind](instance, own) if kind in _OWN_CHECKS else ()
    checks = [_with_sample(check, own) for check in found]
    for pack in packs():
        for offered in (
            pack.hook.timesift_checks(kind=kind.name, plugin=instance) if pack.hook else ()
        ):
            checks += offered
    return [(instance, check) for check in checks]


def _resolved(given: object) -> tuple[Kind, Any]:
    if isinstance(given, str):
        name, settings = parse_plugin(given)
        plugin = with_settings(find(None, name).plugin, settings)
    else:
        plugin = adapted(given)
    if (kind := kind_of(plugin)) is None:
        methods = ", ".join(dict.fromkeys(each.method for each in KINDS.values()))
        raise PluginError(f"{plugin!r} is no plugin: it has none of the methods {methods}.")
    return kind, validated(kind, plugin)


def _sample_of_pack(kind: Kind, plugin: Any) -> Sample:
    for pack in packs():
        if any((entry.kind, entry.name) == (kind.name, plugin.name) for entry in pack.entries):
            samples: dict[str, Sample] = dict(*pack.hook.timesift_samples())
            if plugin.name in samples:
                return samples[plugin.name]
    return Sample()


def _with_sample(check: SampleCheck, sample: Sample) -> Check:
    @wraps(check)
    def run(plugin: Any) -> None:
        with blamed(plugin, f"{check.__name__} stopped"):
            check(plugin, sample)

    return run


def check_plugin(plugin: object, sample: Sample | None = None) -> None:
    """Run every check on a plugin, its class or its name. The first to fail raises.

    Args:
        sample: The plugin's own data; by default what its pack gives, or else planted data.

    Examples:
        >>> from timesift_core.testing import ConformanceError, check_plugin
        >>> ts.register_metric("error", lambda y, p: abs(y - p).mean(), higher_is_better=True)
        >>> try:
        ...     check_plugin("error")
        ... except ConformanceError as failure:
        ...     print(str(failure).split(". ")[-1])
        Turn that round, or declare None.
    """
    for instance, check in checks_for(plugin, sample):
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
    named = _packs_named(name)
    entries = [entry for pack in named for entry in pack.entries if entry.kind in KINDS]
    faults = [*(pack.fault for pack in named), *(entry.fault for entry in entries)]
    if any(faults):
        raise PluginError(f"Pack {name!r} is unusable: {' '.join(filter(None, faults))}")
    return [entry.plugin for entry in entries]


def _packs_named(name: str) -> list[Pack]:
    named = [pack for pack in packs() if name in pack.aliases]
    if not named:
        check_choice("pack", name, [pack.name for pack in packs()])
    return named


def cases_for(
    plugins: str | Iterable[object], samples: Mapping[str, Sample] | None = None
) -> list[Case]:
    """Every check of a list of plugins or of a pack. A broken one gets a check that says why.

    Args:
        samples: The plugins' own data, by their names.

    Returns:
        A `label`, `plugin`, `check` and `skip` for each.

    Examples:
        >>> from timesift_core.testing import cases_for
        >>> [case.check.__name__ for case in cases_for([object(), "brier"])][:2]
        ['check_contract', 'check_direction']
    """
    samples = samples or {}
    if not isinstance(plugins, str):
        return [case for plugin in plugins for case in _cases(plugin, samples)]
    cases = []
    for pack in _packs_named(plugins):
        if pack.fault:
            cases.append(_broken(pack.name, pack.fault))
        for entry in pack.entries:
            if entry.fault:
                cases.append(_broken(entry.name, entry.fault))
            elif entry.kind in KINDS:
                cases += _cases(entry.plugin, samples)
    return cases


def _cases(plugin: Any, samples: Mapping[str, Sample]) -> list[Case]:
    try:
        instance = _resolved(plugin)[1]
        found = checks_for(instance, samples.get(instance.name))
    except (Exception, SystemExit) as error:
        return [_broken(plugin.__name__ if isinstance(plugin, type) else str(plugin), str(error))]
    return [Case(label_of(instance), each, check, lacking(each)) for each, check in found]


def _broken(label: str, fault: str) -> Case:
    def check_contract(_: object) -> None:
        raise ConformanceError(f"{label}: {fault}")

    return Case(label, None, check_contract)


def parametrize_with_checks[Test: Callable[..., object]](
    plugins: str | Iterable[object], samples: Mapping[str, Sample] | None = None
) -> Callable[[Test], Test]:
    """Make a test of each check, for a list of plugins or a pack's name.

    Args:
        samples: The plugins' own data, by their names.

    Returns:
        A pytest decorator that supplies `plugin` and `check`.

    Examples:
        >>> from timesift_core.testing import parametrize_with_checks
        >>> parametrize_with_checks([ts.brier]).args[1][0].id.endswith("check_direction")
        True
    """
    cases = [
        pytest.param(
            case.plugin,
            case.check,
            id=f"{case.label}-{case.check.__name__}",
            marks=pytest.mark.skipif(bool(case.skip), reason=case.skip),
        )
        for case in cases_for(plugins, samples)
    ]
    return pytest.mark.parametrize(("plugin", "check"), cases)
