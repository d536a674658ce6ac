"""What all plugin kinds share."""

from typing import Any, Protocol, Self

from timesift_core.contracts.settings import check_setting_names, model_state, settings_of
from timesift_core.data.errors import TimesiftError

CONTRACT = 2
"""The contract version of this release. A pack states its own as `TIMESIFT_CONTRACT`."""


class Plugin(Protocol):
    """A frozen attrs class or dataclass whose fields are its settings, each with a default.

    Attributes:
        name: What users call it; a Python identifier.
        needs: Packages that must be installed to use it, by import name.
        cache_version: Lets fits be cached though the plugin is in no installed pack. Whoever
            sets it promises to change it with the plugin's code, or anything else that it reads.
        gives_way: Whether another plugin of its kind and name replaces it without being asked to.
            A pack sets it on what it adds later, so that its users' own names keep working.
    """

    name: str
    needs: tuple[str, ...] = ()
    cache_version: str | int | None = None
    gives_way: bool = False

    def __new__(cls, *_: object, **given: object) -> Self:
        if given:
            check_setting_names(cls, given)
        return object.__new__(cls)

    def stored_settings(self) -> dict[str, Any]:
        """Its settings as plain values, which its class must also accept."""
        return settings_of(self)


class Storing(Plugin, Protocol):
    """A plugin that is fitted, and whose fits can be stored.

    Attributes:
        model: The attrs class that `fit` returns, for the default `dump` and `load`.
    """

    model: type[Any] | None = None

    def dump(self, model: Any) -> dict[str, Any]:
        """What `fit` returned, as arrays, numbers, text, bytes, lists and dicts."""
        if self.model is None:
            raise TimesiftError(f"{self.name} sets no `model` class and has no `dump` of its own")
        return model_state(model, self.model)

    def load(self, state: dict[str, Any]) -> Any:
        """What `dump` described. It must run no code from `state`."""
        if self.model is None:
            raise TimesiftError(f"{self.name} sets no `model` class and has no `load` of its own")
        return self.model(**state)
