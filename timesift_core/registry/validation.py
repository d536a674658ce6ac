"""Checks a plugin against its kind's protocol: members, declared values and signatures."""

import difflib
import inspect
import types
import typing
from functools import cache, lru_cache
from typing import Any

from timesift_core.contracts.metric import BatchMetric
from timesift_core.contracts.settings import settings_of, signature_of
from timesift_core.data.errors import PluginError
from timesift_core.registry.kinds import HEAD, METRIC, Kind

_MISSPELT = 0.82
"""A name this like a trait's is a slip: `bound` for `bounds`, but not `weights` for `weighted`."""


def is_factory(plugin: object) -> bool:
    """Whether this is a class or a function that makes the plugin from its settings."""
    return isinstance(plugin, type) or inspect.isfunction(plugin)


def validated(kind: Kind, plugin: Any) -> Any:
    """An instance of the plugin, which may be given as a class, once it meets its contract."""
    title = f"{kind.name} {getattr(plugin, 'name', None) or plugin!r}"
    instance = _made_by(kind, plugin, title) if is_factory(plugin) else plugin
    _check_spelling(kind, instance, title)
    _check_traits(kind, instance, title)
    _check_methods(kind, instance, title)
    if not instance.name.strip() or set(instance.name) & set("|:/"):
        raise PluginError(f"The {title} needs a name without '|', ':' or '/'.")
    return instance


def _made_by(kind: Kind, factory: Any, title: str) -> Any:
    if inspect.isfunction(factory):
        required = factory.__code__.co_argcount - len(factory.__defaults__ or ())
        if required:
            register = f"ts.register_{kind.name.replace(' ', '_')}"
            raise PluginError(f"A bare function is no {kind.name}. Name it with {register} first.")
    try:
        return factory()
    except TypeError as error:
        raise PluginError(
            f"The {title} must be callable with no arguments and define every method: {error}"
        ) from error


def _check_spelling(kind: Kind, plugin: Any, title: str) -> None:
    plugin_class: type = type(plugin)
    for written, meant in _near_misses(kind, plugin_class).items():
        if written not in settings_of(plugin) and meant not in getattr(plugin, "__dict__", ()):
            raise PluginError(
                f"The {title} declares `{written}`, which nothing reads. Did you mean `{meant}`? "
                f"If it is the plugin's own, call it `_{written}`."
            )


@lru_cache(maxsize=1024)
def _near_misses(kind: Kind, plugin_class: type) -> dict[str, str]:
    """The class's values that are named almost like a trait that it leaves at its default."""
    own = {
        name: value
        for base in plugin_class.__mro__
        if base not in kind.protocol.__mro__
        for name, value in vars(base).items()
    }
    unset = kind.traits.keys() - own.keys()
    values = (
        name
        for name, value in own.items()
        if not (name.startswith("_") or name in kind.traits or inspect.isfunction(value))
    )
    nearest = {
        name: difflib.get_close_matches(name.lower(), unset, 1, _MISSPELT) for name in values
    }
    return {name: close[0] for name, close in nearest.items() if close}


def _check_traits(kind: Kind, plugin: Any, title: str) -> None:
    for trait, expected in kind.traits.items():
        if not hasattr(plugin, trait):
            raise PluginError(
                f"The {title} must declare `{trait}`, as {_in_words(expected)}. {_subclass(kind)}"
            )
        if not _conforms(value := getattr(plugin, trait), expected):
            raise PluginError(
                f"The {title} declares {trait}={value!r}; expected {_in_words(expected)}."
            )


def _check_methods(kind: Kind, plugin: Any, title: str) -> None:
    for name, parameters in _methods(kind.protocol).items():
        method: Any = getattr(plugin, name, None)
        if getattr(method, "__func__", None) is getattr(kind.protocol, name):
            continue
        try:
            signature_of(method).bind(*parameters, **_role_keywords(kind, name, plugin))
        except TypeError:
            taken = ["self", *parameters, *_role_keywords(kind, name, plugin)]
            wanted = f"{name}({', '.join(taken)})"
            raise PluginError(f"The {title} needs a method `{wanted}`. {_subclass(kind)}") from None


def _role_keywords(kind: Kind, method: str, plugin: Any) -> dict[str, None]:
    """A head's `cost` and `null` take its roles, as does the form that a metric is in."""
    takers = {
        HEAD: ["cost", "null"],
        METRIC: ["batch"] if BatchMetric in type(plugin).__mro__ else ["score", "batch"],
    }
    return dict.fromkeys(plugin.roles if method in takers.get(kind, ()) else ())


def _subclass(kind: Kind) -> str:
    return f"Subclass ts.{kind.protocol.__name__} for the defaults."


def _in_words(expected: object) -> str:
    return str(expected).replace("typing.", "").removeprefix("<class '").removesuffix("'>")


@cache
def _methods(protocol: type) -> dict[str, list[str]]:
    return {
        name: list(signature_of(method).parameters)[1:]
        for name, method in vars(protocol).items()
        if inspect.isfunction(method) and not name.startswith("_")
    }


def _conforms(value: Any, expected: Any) -> bool:
    origin = typing.get_origin(expected)
    parts = typing.get_args(expected)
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
