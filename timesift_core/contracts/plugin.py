"""What all plugin kinds share."""

from typing import Protocol, Self

from timesift_core.contracts.settings import check_setting_names

CONTRACT = 1
"""The contract version of this release. A pack states its own as `TIMESIFT_CONTRACT`."""


class Plugin(Protocol):
    """A frozen attrs class or dataclass whose fields are its settings, each with a default.

    Attributes:
        name: What users call it; a Python identifier.
        needs: Packages that must be installed to use it, by import name.
        cache_version: Lets fits be cached though the plugin is in no installed pack. Whoever
            sets it promises to change it with the plugin's code, or anything else that it reads.
    """

    name: str
    needs: tuple[str, ...] = ()
    cache_version: str | int | None = None

    def __new__(cls, *_: object, **given: object) -> Self:
        if given:
            check_setting_names(cls, given)
        return object.__new__(cls)
