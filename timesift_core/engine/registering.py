"""Plugins defined in a script or a notebook, from a plain function or a class.

Registering a name again replaces the earlier one, so a cell can be run twice. Hiding a pack's
plugin takes `overwrite=True`.
"""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.contracts.fold_scheme import FoldScheme, Targets
from timesift_core.contracts.head import CANONICAL, Head
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.statistic import Bins, Statistic
from timesift_core.data.arrays import Array
from timesift_core.data.errors import PluginError, check_choice
from timesift_core.data.folds import Folds
from timesift_core.engine.dealing import per_unit
from timesift_core.engine.functions import learner
from timesift_core.registry.discovery import Entry
from timesift_core.registry.lookup import LOCAL, adapted, entries, local_entries
from timesift_core.registry.validation import (
    FOLD_SCHEME,
    HEAD,
    LEARNER,
    METRIC,
    STATISTIC,
    Kind,
    validated,
)
from timesift_core.tables.columns import as_ids

_UNSTATED: Any = object()


def _register(kind: Kind, name: str, plugin: Any, overwrite: bool, **traits: Any) -> None:
    for entry in entries(kind.name):
        if entry.name == name and entry.pack != LOCAL and not overwrite:
            raise PluginError(
                f"Pack {entry.pack!r} already offers the {kind.name} {name!r}. Choose another "
                "name, or pass overwrite=True."
            )
    traits["name"] = name
    if isinstance(plugin, type):
        # A plain class gains the protocol's defaults.
        bases = (plugin,) if kind.protocol in plugin.__mro__ else (plugin, kind.protocol)
        plugin = type(plugin.__name__, bases, traits)
    elif not inspect.isfunction(plugin):
        plugin = _with_traits(plugin, traits)
    validated(kind, plugin)
    local_entries[kind.name, name] = Entry(kind.name, name, LOCAL, "", plugin)


def _with_traits(plugin: Any, traits: dict[str, Any]) -> Any:
    changed = copy.copy(plugin)
    for trait, value in traits.items():
        try:
            object.__setattr__(changed, trait, value)
        except AttributeError:
            raise PluginError(
                f"Register the class {type(plugin).__name__}, not an instance."
            ) from None
    return changed


def _is_function(plugin: Any, method: str) -> bool:
    return callable(plugin) and not isinstance(plugin, type) and not hasattr(plugin, method)


def register_learner(
    name: str,
    plugin: Any,
    predict: Callable[..., Any] | None = None,
    overwrite: bool = False,
    **traits: Any,
) -> None:
    """Register a learner, an estimator, a class, a function that returns a learner, or a `fit`.

    A `fit(x, y, ...)` is as in `ts.learner`. Without `predict`, it returns an object with a
    `predict(x)` method, or that function itself.
    """
    if not _is_function(plugin, "fit"):
        _register(LEARNER, name, adapted(plugin), overwrite, **traits)
        return
    parameters = inspect.signature(plugin).parameters.values()
    if predict or any(
        each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters
    ):
        made = learner(name, plugin, predict or _predict_by_model, **traits)
        _register(LEARNER, name, made, overwrite)
    else:
        _register(
            LEARNER,
            name,
            lambda *args, **settings: _with_traits(
                adapted(plugin(*args, **settings)), {"name": name, **traits}
            ),
            overwrite,
        )


def _predict_by_model(model: Any, x: Any) -> Any:
    return getattr(model, "predict", model)(x)


@attrs.frozen(slots=False)
class _FunctionMetric(Metric):
    name, higher_is_better = "", None

    function: Callable[[Array, Array], float] = attrs.field(repr=False)

    def score(self, y: Array, p: Array) -> float:
        return float(self.function(y, p))


def register_metric(
    name: str,
    fn: Any,
    higher_is_better: bool | None = _UNSTATED,
    overwrite: bool = False,
    **traits: Any,
) -> None:
    """Register `fn(y, p)`, which scores one cell, or a metric class.

    Args:
        higher_is_better: Required. None marks a metric that is reported but never optimised.
        traits: `bounds`, `heads` and `needs_probability`, as on `Metric`.
    """
    if higher_is_better is not _UNSTATED:
        traits["higher_is_better"] = higher_is_better
    elif not hasattr(fn, "higher_is_better"):
        raise PluginError(
            f"State the direction of metric {name!r}: higher_is_better=True or False."
        )
    _register(
        METRIC, name, _FunctionMetric(fn) if _is_function(fn, "score") else fn, overwrite, **traits
    )


@attrs.frozen(slots=False)
class _FunctionHead(Head):
    name, default_metric = "", ""
    loss = "squared_error"
    activation = "identity"

    function: Callable[[Array], Any] = attrs.field(repr=False)

    def valid(self, y: Array) -> Array:
        return np.broadcast_to(np.asarray(self.function(y), bool), y.shape)


def register_response(name: str, plugin: Any, overwrite: bool = False, **traits: Any) -> None:
    """Register a head class, or `valid(y)`, which says which values are acceptable.

    Args:
        traits: For a function, `loss` and `default_metric`, and any other trait of `Head`.
    """
    if _is_function(plugin, "valid"):
        plugin, loss = _FunctionHead(plugin), traits.get("loss")
        check_choice("loss", loss, CANONICAL)
        if "default_metric" not in traits:
            raise PluginError(f"Name the default_metric of response {name!r}.")
        bounds = {"cross_entropy": (0, 1), "poisson": (0, np.inf)}.get(str(loss), Head.bounds)
        traits = {"activation": CANONICAL[str(loss)], "bounds": bounds, **traits}
    _register(HEAD, name, plugin, overwrite, **traits)


@attrs.frozen(slots=False)
class _FunctionStatistic(Statistic):
    name = ""

    function: Callable[[Array], float] = attrs.field(repr=False)

    def reduce(self, bins: Bins) -> Array:
        if self.finest == "day":
            return bins.days.each(self.function, bins.daily.mean)
        return bins.readings.each(self.function, bins.value)


def register_statistic(name: str, plugin: Any, overwrite: bool = False, **traits: Any) -> None:
    """Register a statistic class, or `fn(values)`, which reduces one bin's readings.

    With `finest="day"`, the function gets the bin's daily means.
    """
    plugin = _FunctionStatistic(plugin) if _is_function(plugin, "reduce") else plugin
    _register(STATISTIC, name, plugin, overwrite, **traits)


@attrs.frozen(slots=False)
class _FunctionScheme(FoldScheme):
    name = ""

    function: Callable[[Targets], Any] = attrs.field(repr=False)
    reads: tuple[str, ...]

    def columns(self) -> tuple[str, ...]:
        return self.reads

    def split(self, targets: Targets) -> Folds:
        folds = self.function(targets)
        if isinstance(folds, Folds):
            return folds
        labels = per_unit(folds, targets.y.units, f"the folds of {self.name}")
        # Units that the function put together stay together in the inner splits too.
        return Folds(pd.factorize(labels, sort=True)[0] + 1, targets.y.units, as_ids(labels))


def register_fold_scheme(
    name: str, plugin: Any, columns: Sequence[str] = (), overwrite: bool = False
) -> None:
    """Register a scheme class, or `fn(targets)`, which gives a `Folds` or a label per target.

    Args:
        columns: The columns that the function reads from `targets.table`.
    """
    plugin = _FunctionScheme(plugin, tuple(columns)) if _is_function(plugin, "split") else plugin
    _register(FOLD_SCHEME, name, plugin, overwrite)
