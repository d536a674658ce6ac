"""A plugin's settings: the arguments of its class, each kept in the attribute of its name."""

import copy
import dataclasses
import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import attrs
import numpy as np
import pandas as pd

from timesift_core.data.errors import (
    PluginError,
    TimesiftError,
    check_choice,
    check_number,
    listed,
    suggest,
)

_PLAIN = (
    *(int, float, str, bytes, tuple, list, dict, type(None)),
    *(np.ndarray, np.generic, pd.Series, pd.DataFrame),
)


@attrs.frozen
class _Argument:
    attribute: str
    default: object
    shown: bool


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """With its annotations unevaluated, as they may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.STRING)


def _read_arguments(kind: type[Any]) -> dict[str, _Argument]:
    """Those of an attrs class, a dataclass or a plain class alike."""
    fields: dict[str | None, Any] = {}
    if attrs.has(kind):
        fields.update({field.alias: field for field in attrs.fields(kind)})
    if dataclasses.is_dataclass(kind):
        fields.update({field.name: field for field in dataclasses.fields(kind)})
    arguments = {}
    for each in list(signature_of(kind.__init__).parameters.values())[1:]:
        if field := fields.get(each.name):
            arguments[each.name] = _Argument(field.name, field.default, bool(field.repr))
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            arguments[each.name] = _Argument(each.name, each.default, shown=True)
    return arguments


_arguments: Callable[[type], dict[str, _Argument]] = lru_cache(1024)(_read_arguments)


def setting(
    default: object,
    low: float | None = None,
    high: float | None = None,
    *,
    whole: bool | None = None,
    among: Iterable[object] | None = None,
) -> Any:
    """A checked setting: a number in a closed range, or one of `among`.

    A whole default asks for whole numbers, and a default of None admits None.

    Returns:
        An attrs field.

    Examples:
        >>> import attrs
        >>> @attrs.frozen
        ... class Smoother:
        ...     span: float = ts.setting(0.5, low=0, high=1)
        >>> try:
        ...     Smoother(span=2)
        ... except ts.TimesiftError as error:
        ...     print(error)
        Smoother: span must be a number from 0 up to 1, not 2.
    """

    def check(plugin: object, field: Any, value: object) -> None:
        if value is None and default is None:
            return
        what = f"{getattr(plugin, 'name', type(plugin).__name__)}: {field.name}"
        if among is not None:
            check_choice(what, value, among)
        else:
            check_number(what, value, low, high, type(default) is int if whole is None else whole)

    return attrs.field(default=default, validator=check)


def check_setting_names(kind: type[Any], given: Iterable[str]) -> None:
    """Refuse a keyword that the class does not take, and suggest the nearest."""
    known = _arguments(kind)
    for key in set(given) - known.keys():
        if not inspect.getfullargspec(kind.__init__).varkw:
            name = getattr(kind, "name", None)
            name = name if isinstance(name, str) else kind.__name__
            raise TimesiftError(f"{name} has no setting {key!r}. {suggest(key, known)}")


def settings_of(plugin: object) -> dict[str, Any]:
    """Every setting of a plugin by name."""
    return {
        name: getattr(plugin, each.attribute)
        for name, each in _arguments(type(plugin)).items()
        if hasattr(plugin, each.attribute)
    }


def with_traits[Plugin](plugin: Plugin, traits: Mapping[str, object]) -> Plugin:
    """A copy of an instance that declares other traits than its class does."""
    if not traits:
        return plugin
    changed = copy.copy(plugin)
    given = {**getattr(plugin, "_given_traits", {}), **traits}
    try:
        for trait, value in {**given, "_given_traits": given}.items():
            object.__setattr__(changed, trait, value)
    except AttributeError:
        raise PluginError(f"Register the class {type(plugin).__name__}, not an instance.") from None
    return changed


def copy_with[Plugin](plugin: Plugin, **settings: object) -> Plugin:
    """A new plugin of the same class and traits, with some settings replaced."""
    own = settings_of(plugin)
    if lost := _arguments(type(plugin)).keys() - own.keys() - settings.keys():
        raise PluginError(
            f"{type(plugin).__name__} cannot be copied, as it does not keep {listed(lost)}. Keep "
            "each argument of the class in the attribute of the same name."
        )
    traits = getattr(plugin, "_given_traits", {})
    kept = {name: value for name, value in traits.items() if name not in settings}
    return with_traits(type(plugin)(**{**own, **settings}), kept)


def label_of(plugin: Any) -> str:
    """The name, with the settings that differ from their defaults: `ridge(alpha=1)`."""
    arguments = _arguments(type(plugin))
    changed = {
        name: value
        for name, value in settings_of(plugin).items()
        if arguments[name].shown and name != "data"
        if not same_value(value, arguments[name].default)
    }
    if isinstance(changed.get("params"), dict):
        changed.update(changed.pop("params"))
    shown = [f"{name}={getattr(value, 'name', value)}" for name, value in changed.items()]
    return f"{plugin.name}({', '.join(shown)})" if shown else str(plugin.name)


def default_of(plugin: object, name: str) -> object:
    """A setting's default; None if there is no such setting."""
    argument = _arguments(type(plugin)).get(name)
    return argument and argument.default


def held_by(value: object) -> dict[str, Any]:
    """Every attribute that an instance holds itself, in slots or in its dict."""
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def same_value(one: Any, other: Any) -> bool:
    """Equality in full, where a repr leaves out the middle of a long array or table."""
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray) and one.dtype != object:
        return (one.shape, one.dtype, one.tobytes()) == (other.shape, other.dtype, other.tobytes())
    if isinstance(one, np.ndarray):
        return same_value(one.tolist(), other.tolist())
    if isinstance(one, pd.Series | pd.DataFrame | pd.Index):
        return bool(one.equals(other))
    if isinstance(one, dict):
        return same_value(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same_value, one, other))
    if attrs.has(type(one)) or dataclasses.is_dataclass(type(one)):
        return same_value(held_by(one), held_by(other))
    return repr(one) == repr(other)


def same_state(one: object, other: object) -> bool:
    """Whether two plugins hold the same numbers, text and arrays, in settings or elsewhere."""
    arguments = _arguments(type(one)).values()
    names = {*(each.attribute for each in arguments), *getattr(one, "__dict__", ())}
    held = {name: getattr(one, name, None) for name in names - {"_given_traits"}}
    return all(
        same_value(value, getattr(other, name, value))
        for name, value in held.items()
        if isinstance(value, _PLAIN)
    )


def model_state(model: object, model_class: type[Any]) -> dict[str, Any]:
    """The arguments that make this very model again; one that they would change is refused."""
    name = type(model).__name__
    if type(model) is not model_class:
        raise TimesiftError(f"a {name} would come back as its `model`, a {model_class.__name__}")
    state = settings_of(model)
    rebuilt = held_by(model_class(**state))
    changed = [
        field
        for field, value in held_by(model).items()
        if field not in rebuilt or not same_value(value, rebuilt[field])
        if not isinstance(getattr(model_class, field, None), cached_property)
    ]
    if changed:
        raise TimesiftError(
            f"a {name} made again from its arguments differs in {listed(changed)}. Keep each "
            "argument unchanged in the attribute of its name, or write `dump` and `load`"
        )
    return state
