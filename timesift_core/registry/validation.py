"""Checks a plugin against its kind's protocol: members, declared values and signatures."""

import inspect
import types
import typing
from functools import cache
from typing import Any

import attrs

from timesift_core.contracts.fold_scheme import FoldScheme
from timesift_core.contracts.head import Head
from timesift_core.contracts.learner import Learner
from timesift_core.contracts.metric import Metric
from timesift_core.contracts.reader import Reader
from timesift_core.contracts.statistic import Statistic
from timesift_core.data.errors import PluginError


@attrs.frozen
class Kind:
    name: str
    protocol: Any
    hook: str


LEARNER = Kind("learner", Learner, "timesift_learners")
HEAD = Kind("response", Head, "timesift_responses")
METRIC = Kind("metric", Metric, "timesift_metrics")
STATISTIC = Kind("statistic", Statistic, "timesift_statistics")
FOLD_SCHEME = Kind("fold scheme", FoldScheme, "timesift_fold_schemes")
READER = Kind("reader", Reader, "timesift_readers")
KINDS = {kind.name: kind for kind in (LEARNER, HEAD, METRIC, STATISTIC, FOLD_SCHEME, READER)}


def is_factory(plugin: Any) -> bool:
    """Whether this is a class or a function that makes the plugin from its settings."""
    return isinstance(plugin, type) or inspect.isfunction(plugin)


def validated(kind: Kind, plugin: Any) -> Any:
    """An instance of the plugin, which may be given as a class, once it meets its contract."""
    title = f"{kind.name} {getattr(plugin, 'name', None) or plugin!r}"
    if inspect.isfunction(plugin) and plugin.__code__.co_argcount > len(plugin.__defaults__ or ()):
        register = f"ts.register_{kind.name.replace(' ', '_')}"
        raise PluginError(f"A bare function is no {kind.name}. Name it with {register} first.")
    if is_factory(plugin):
        try:
            plugin = plugin()
        except TypeError as error:
            raise PluginError(
                f"The {title} must be callable with no arguments and define every method: {error}"
            ) from error
    declared, methods = _members(kind.protocol)
    base = f"Subclass ts.{kind.protocol.__name__} for the defaults."
    for member, expected in declared.items():
        shown = str(expected).replace("typing.", "").removeprefix("<class '").removesuffix("'>")
        if not hasattr(plugin, member):
            raise PluginError(f"The {title} must declare `{member}`, as {shown}. {base}")
        if not _conforms(value := getattr(plugin, member), expected):
            raise PluginError(f"The {title} declares {member}={value!r}; expected {shown}.")
    for member, parameters in methods.items():
        method = getattr(plugin, member, None)
        try:
            if getattr(method, "__func__", None) is not getattr(kind.protocol, member):
                inspect.signature(method).bind(*parameters)  # type: ignore[arg-type]
        except TypeError:
            wanted = ", ".join(["self", *parameters])
            raise PluginError(f"The {title} needs a method `{member}({wanted})`. {base}") from None
    if not plugin.name.strip() or set(plugin.name) & set("|:/"):
        raise PluginError(f"The {title} needs a name without '|', ':' or '/'.")
    return plugin


@cache
def _members(protocol: type[Any]) -> tuple[dict[str, Any], dict[str, list[str]]]:
    methods = {
        name: list(inspect.signature(method).parameters)[1:]
        for name, method in vars(protocol).items()
        if inspect.isfunction(method) and not name.startswith("_")
    }
    return typing.get_type_hints(protocol), methods


def _conforms(value: Any, expected: Any) -> bool:
    origin, parts = typing.get_origin(expected), typing.get_args(expected)
    if origin is typing.Literal:
        return value in parts
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, part) for part in parts)
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_conforms, value, parts))
    if expected in (float, int):
        return isinstance(value, expected) or hasattr(value, "__index__")
    return expected is Any or isinstance(value, origin or expected)
