"""What all plugin kinds share: a name, and settings that are checked when they are given."""

from collections.abc import Iterable
from typing import Any, Protocol, Self

import attrs

from timesift_core.data.errors import TimesiftError, check_choice, check_number, suggest

CONTRACT = 1
"""The contract version of this release. A pack states its own as `TIMESIFT_CONTRACT`."""


class Plugin(Protocol):
    """A frozen attrs class whose fields are its settings, each with a default.

    Attributes:
        name: What users call it; a Python identifier.
        needs: Packages that must be installed to use it, by import name.
    """

    name: str
    needs: tuple[str, ...] = ()

    def __new__(cls, *_: Any, **given: Any) -> Self:
        if given and attrs.has(cls):
            known = [field.alias for field in attrs.fields(cls)]
            for key in given.keys() - set(known):
                name = vars(cls).get("name")
                name = name if isinstance(name, str) else cls.__name__
                raise TimesiftError(f"{name} has no setting {key!r}. {suggest(key, known)}")
        return object.__new__(cls)


def setting(
    default: Any,
    low: float | None = None,
    high: float | None = None,
    *,
    whole: bool | None = None,
    among: Iterable[Any] | None = None,
) -> Any:
    """An attrs field that takes a number in a closed range, or one of `among`.

    A whole default asks for whole numbers, and a default of None admits None.
    """

    def check(plugin: Any, field: Any, value: Any) -> None:
        if value is None and default is None:
            return
        what = f"{getattr(plugin, 'name', type(plugin).__name__)}: {field.name}"
        if among is not None:
            check_choice(what, value, among)
        else:
            check_number(what, value, low, high, type(default) is int if whole is None else whole)

    return attrs.field(default=default, validator=check)


def settings_of(plugin: Any) -> dict[str, Any]:
    """Every setting of a plugin by name."""
    fields = attrs.fields(type(plugin)) if attrs.has(type(plugin)) else ()
    return {field.alias: getattr(plugin, field.name) for field in fields if field.init}


def label_of(plugin: Any) -> str:
    """The name, with the settings that differ from their defaults: `elasticnet(alpha=1)`."""
    fields = attrs.fields(type(plugin)) if attrs.has(type(plugin)) else ()
    shown = {
        field.name: getattr(plugin, field.name)
        for field in fields
        if field.repr and field.name != "data"
        if repr(getattr(plugin, field.name)) != repr(field.default)
    }
    shown.update(shown.pop("params", {}))
    changed = [f"{name}={getattr(value, 'name', value)}" for name, value in shown.items()]
    return f"{plugin.name}({', '.join(changed)})" if changed else str(plugin.name)
