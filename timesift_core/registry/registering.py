"""Plugins defined in a script or a notebook, from a plain function or a class.

Registering a name again replaces the earlier one, so a cell can be run twice. Hiding a pack's
plugin takes `overwrite=True`.
"""

import enum
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import CANONICAL, Head
from timesift_core.contracts.learner import Foreign
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.plugin import Plugin
from timesift_core.contracts.settings import signature_of, with_traits
from timesift_core.contracts.statistic import Statistic
from timesift_core.data.errors import PluginError, check_choice, listed, suggest, warn
from timesift_core.data.matrix import TimesiftMatrix
from timesift_core.registry.discovery import Entry
from timesift_core.registry.function_learner import FitFunction, PredictFunction, learner
from timesift_core.registry.function_plugins import (
    FunctionHead,
    FunctionMetric,
    FunctionScheme,
    FunctionStatistic,
    ReduceFunction,
    ScoreFunction,
    SplitFunction,
    ValidFunction,
)
from timesift_core.registry.kinds import (
    FOLD_SCHEME,
    HEAD,
    KINDS,
    LEARNER,
    METRIC,
    STATISTIC,
    Kind,
    declared_kind,
)
from timesift_core.registry.lookup import LOCAL, entries, local_entries, name_taken
from timesift_core.registry.resolving import adapted
from timesift_core.registry.validation import validated

_Direction = enum.Enum("_Direction", "UNSTATED")
_BOUNDS = {"cross_entropy": (0, 1), "poisson": (0, np.inf), "squared_error": Head.bounds}


def _register(
    kind: Kind, name: str, plugin: Any, overwrite: bool, traits: Mapping[str, object]
) -> None:
    for entry in entries(kind.name):
        if entry.name == name and entry.pack != LOCAL and not (overwrite or entry.gives_way):
            raise PluginError(
                f"Pack {entry.pack!r} already offers the {kind.name} {name!r}. Choose another "
                "name, or pass overwrite=True."
            )
    for trait in traits.keys() - kind.traits.keys():
        raise PluginError(f"A {kind.name} has no trait {trait!r}. {suggest(trait, kind.traits)}")
    named = _declaring(kind, plugin, {**traits, "name": name})
    validated(kind, named)
    local_entries[kind.name, name] = Entry(kind.name, name, LOCAL, "", named)
    if owner := name_taken(kind.name, name, entries()):
        warn(f"ts.{name} stays {owner}. Reach this {kind.name} by its name in quotes, {name!r}.")


def _declaring(kind: Kind, plugin: Any, traits: dict[str, object]) -> Any:
    """A class, a factory or an instance like the given one, that declares these traits."""
    if isinstance(plugin, type):
        # A plain class gains the protocol's defaults.
        bases = (plugin,) if kind.protocol in plugin.__mro__ else (plugin, kind.protocol)
        return type(plugin.__name__, bases, {"__module__": plugin.__module__, **traits})
    if inspect.isfunction(plugin):
        return lambda *args, **settings: with_traits(adapted(plugin(*args, **settings)), traits)
    return with_traits(plugin, traits)


def _is_function(kind: Kind, plugin: object) -> bool:
    return callable(plugin) and not isinstance(plugin, type) and not hasattr(plugin, kind.method)


def _needs_arguments(function: Callable[..., Any]) -> bool:
    parameters = signature_of(function).parameters.values()
    return any(
        each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters
    )


def _predict_by_model(model: Any, x: TimesiftMatrix) -> Any:
    return getattr(model, "predict", model)(x)


def register(plugin: Plugin | type[Plugin], overwrite: bool = False) -> None:
    """Register a plugin of any kind, or its class, under its own name.

    Examples:
        >>> class First(ts.Chooser):
        ...     name = "first"
        ...     def choose(self, candidates):
        ...         return 0
        >>> ts.register(First)
        >>> ts.plugins().query("name == 'first'")["kind"].item()
        'chooser'
    """
    if (kind := declared_kind(plugin)) is None:
        bases = listed((f"ts.{each.protocol.__name__}" for each in KINDS.values()), len(KINDS))
        raise PluginError(f"{plugin!r} is of no plugin kind. Subclass one of {bases}.")
    _register(kind, validated(kind, plugin).name, plugin, overwrite, {})


def register_learner(
    name: str,
    plugin: Foreign | FitFunction,
    predict: PredictFunction | None = None,
    overwrite: bool = False,
    **traits: object,
) -> None:
    """Register a learner, an estimator, a class, a function that returns a learner, or a `fit`.

    Args:
        plugin: A `fit(x, y, ...)` is as in `ts.learner`. Without `predict`, it returns an object
            with a `predict(x)` method, or that function itself.
        traits: As on `Learner`, and for a `fit` also `params`.

    Examples:
        >>> ts.register_learner("level", lambda x, y: lambda new: np.full(new.shape[0], y.mean()))
        >>> "level" in ts.learners()
        True
    """
    given: Any = plugin
    if not _is_function(LEARNER, given):
        _register(LEARNER, name, adapted(given), overwrite, traits)
    elif predict or _needs_arguments(given):
        options: dict[str, Any] = traits
        made = learner(name, given, predict or _predict_by_model, **options)
        _register(LEARNER, name, made, overwrite, {})
    else:
        _register(LEARNER, name, lambda *args, **more: given(*args, **more), overwrite, traits)


def register_metric(
    name: str,
    fn: ScoreFunction | Metric | type,
    higher_is_better: bool | _Direction | None = _Direction.UNSTATED,
    overwrite: bool = False,
    **traits: object,
) -> None:
    """Register `fn(y, p)`, which scores one cell, or a metric class.

    Args:
        higher_is_better: Required. None marks a metric that is reported but never optimised.
        traits: `bounds`, `heads`, `scope`, `roles` and the others of `Metric`.

    Examples:
        >>> ts.register_metric("worst", lambda y, p: abs(y - p).max(), higher_is_better=False)
        >>> ts.worst([0, 1], [0.25, 0.5])
        0.5
    """
    if higher_is_better is not _Direction.UNSTATED:
        traits["higher_is_better"] = higher_is_better
    elif not hasattr(fn, "higher_is_better"):
        raise PluginError(
            f"State the direction of metric {name!r}: higher_is_better=True or False."
        )
    plugin = FunctionMetric(fn) if _is_function(METRIC, fn) else fn
    _register(METRIC, name, plugin, overwrite, traits)


def register_response(
    name: str, plugin: ValidFunction | Head | type, overwrite: bool = False, **traits: object
) -> None:
    """Register a head class, or `valid(y)`, which says which values are acceptable.

    Args:
        traits: For a function, `loss` and `default_metric`, and any other trait of `Head`.

    Examples:
        >>> traits = {"loss": "squared_error", "default_metric": "mae"}
        >>> ts.register_response("mass", lambda y: y > 0, **traits)
        >>> ts.mass.valid(np.array([2.5, 0])).tolist()
        [True, False]
    """
    given: Any = plugin
    if _is_function(HEAD, given):
        check_choice("loss", traits.get("loss"), CANONICAL)
        if "default_metric" not in traits:
            raise PluginError(f"Name the default_metric of response {name!r}.")
        loss = str(traits["loss"])
        traits = {"activation": CANONICAL[loss], "bounds": _BOUNDS[loss], **traits}
        given = FunctionHead(given)
    _register(HEAD, name, given, overwrite, traits)


def register_statistic(
    name: str, plugin: ReduceFunction | Statistic | type, overwrite: bool = False, **traits: object
) -> None:
    """Register a statistic class, or `fn(values)`, which reduces one bin's readings.

    Args:
        traits: With `finest="day"`, the function gets the bin's daily means.

    Examples:
        >>> ts.register_statistic("median", np.median)
        >>> "median" in ts.statistics()
        True
    """
    given: Any = plugin
    if _is_function(STATISTIC, given):
        given = FunctionStatistic(given)
    _register(STATISTIC, name, given, overwrite, traits)


def register_fold_scheme(
    name: str,
    plugin: SplitFunction | FoldScheme | type,
    columns: Sequence[str] = (),
    overwrite: bool = False,
) -> None:
    """Register a scheme class, or `fn(targets)`, which gives splits or a label per target.

    Args:
        columns: The columns that the function reads from `targets.table`.

    Examples:
        >>> ts.register_fold_scheme("by_year", lambda targets: targets.table["year"], ["year"])
        >>> ts.by_year.columns()
        ('year',)
    """
    given: Any = plugin
    if _is_function(FOLD_SCHEME, given):
        given = FunctionScheme(given, (columns,) if isinstance(columns, str) else tuple(columns))
    _register(FOLD_SCHEME, name, given, overwrite, {})
