"""Turns a name, a class or a foreign object into a plugin that is ready to use."""

import ast
import re
from collections.abc import Mapping
from typing import Any, cast

from timesift_core.contracts.chooser import Chooser, ChooserLike
from timesift_core.contracts.combiner import Combiner, CombinerLike
from timesift_core.contracts.conversion import Conversion, ConversionLike
from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import Head, HeadLike
from timesift_core.contracts.learner import BaseLearner, Learner, LearnerLike
from timesift_core.contracts.metric import Metric, MetricLike, suits
from timesift_core.contracts.reader import Reader
from timesift_core.contracts.settings import copy_with, default_of
from timesift_core.contracts.statistic import Statistic, StatisticLike
from timesift_core.contracts.transform import Transform
from timesift_core.data.errors import PluginError, TimesiftError, listed
from timesift_core.registry.discovery import lacking, packs
from timesift_core.registry.kinds import (
    CHOOSER,
    COMBINER,
    CONVERSION,
    FOLD_SCHEME,
    HEAD,
    LEARNER,
    METRIC,
    READER,
    STATISTIC,
    TRANSFORM,
    Kind,
    declared_kind,
    kind_of,
)
from timesift_core.registry.lookup import default_name, entries, find
from timesift_core.registry.validation import is_factory, validated

_CONSTANTS = {"true": True, "false": False, "none": None}


def with_settings(plugin: Any, settings: Mapping[str, object]) -> Any:
    """An instance under these settings, of a plugin given as a class, a factory or an instance."""
    if is_factory(plugin) or isinstance(plugin, BaseLearner):
        return plugin(**settings)
    return copy_with(plugin, **settings) if settings else plugin


def parse_plugin(text: str) -> tuple[str, dict[str, object]]:
    """The name and the settings in `[pack:]name[:key=value,...]`."""
    name, *tail = re.split(r":(?=\s*\w+\s*=)", text.strip(), maxsplit=1)
    pairs = re.split(r",(?=\s*\w+\s*=)", tail[0]) if tail else []
    written = (pair.split("=", 1) for pair in pairs)
    return name, {key.strip(): _literal(value.strip()) for key, value in written}


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return _CONSTANTS.get(text.lower(), text)


def _namesake(kind: Kind, given: Any) -> Any:
    """The plugin that `ts.<name>` stood for, where a function or another kind has that name."""
    if kind_of(given) is kind:
        return given
    name = getattr(given, "name", None) or getattr(given, "__name__", None)
    own = getattr(given, "__module__", "").startswith("timesift_") or kind_of(given) is not None
    if own and any(entry.name == name for entry in entries(kind.name)):
        return find(kind.name, str(name)).plugin
    return given


def resolve(kind: Kind, given: object) -> Any:
    """A validated instance whose packages are installed."""
    if isinstance(given, str):
        name, settings = parse_plugin(given)
        plugin = validated(kind, with_settings(find(kind.name, name).plugin, settings))
    else:
        plugin = validated(kind, _namesake(kind, given))
    if advice := lacking(plugin):
        raise PluginError(f"The {kind.name} {plugin.name!r} {advice}")
    return plugin


def adapted(given: object, kind: Kind = LEARNER) -> Any:
    """The plugin that some pack makes of a foreign object, or else the object itself."""
    if isinstance(given, str) or declared_kind(given):
        return given
    hooks = (pack.hook for pack in packs() if pack.hook)
    offers = (hook.timesift_adapt(candidate=given, kind=kind.name) for hook in hooks)
    return next((offer[0] for offer in offers if offer), given)


def as_learner(given: LearnerLike) -> Learner:
    return cast(Learner, resolve(LEARNER, adapted(given)))


def as_head(given: HeadLike | None) -> Head:
    """The named head, or the default one."""
    return cast(Head, resolve(HEAD, default_name(HEAD) if given is None else given))


def as_metric(given: MetricLike | None, head: Head | None = None) -> Metric:
    """The named metric, or the head's default. It must suit the head."""
    if given is None and head:
        given = head.default_metric
    metric: Metric = resolve(METRIC, given)
    if head and not suits(metric, head):
        raise TimesiftError(
            f"Metric {metric.name!r} does not suit the response {head.name!r}. Set `response`, "
            f"or choose from {listed((each.name for each in metrics_for(head)), 30)}."
        )
    return metric


def in_each_fold(metric: Metric) -> Metric:
    """For methods that need a score in each fold: a metric that is only pooled by default."""
    if metric.scope == default_of(metric, "scope") == "pooled":
        return copy_with(metric, scope="cell")
    return metric


def as_statistic(given: StatisticLike) -> Statistic:
    return cast(Statistic, resolve(STATISTIC, given))


def as_fold_scheme(given: object) -> FoldScheme:
    """The named scheme, or the default one."""
    given = default_name(FOLD_SCHEME) if given is None else given
    return cast(FoldScheme, resolve(FOLD_SCHEME, adapted(given, FOLD_SCHEME)))


def as_transform(given: object) -> Transform:
    return cast(Transform, resolve(TRANSFORM, adapted(given, TRANSFORM)))


def as_chooser(given: ChooserLike | None) -> Chooser:
    """The named chooser, or the default one."""
    return cast(Chooser, resolve(CHOOSER, default_name(CHOOSER) if given is None else given))


def as_combiner(given: CombinerLike | None) -> Combiner:
    """The named combiner, or the default one."""
    return cast(Combiner, resolve(COMBINER, default_name(COMBINER) if given is None else given))


def as_conversion(given: ConversionLike) -> Conversion:
    return cast(Conversion, resolve(CONVERSION, given))


def _usable(kind: Kind) -> list[Any]:
    sound = (entry.plugin for entry in entries(kind.name) if not entry.fault)
    return [with_settings(plugin, {}) for plugin in sound if not lacking(plugin)]


def all_heads() -> list[Head]:
    """The usable heads in the order that their packs give, which puts the plainest first."""
    return _usable(HEAD)


def all_readers() -> list[Reader]:
    return _usable(READER)


def metrics_for(head: Head) -> list[Metric]:
    """The usable metrics that suit a head, in name order."""
    suited = (metric for metric in _usable(METRIC) if suits(metric, head))
    return sorted(suited, key=lambda metric: metric.name)
