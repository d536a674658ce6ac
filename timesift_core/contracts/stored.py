"""A class whose objects can be part of a saved result."""

from collections.abc import Callable
from typing import Any, Protocol

import attrs

from timesift_core.contracts.settings import settings_of


class Saving(Protocol):
    """The file that is being written."""

    def lose(self, what: str, why: str) -> None:
        """Note a part that is left out. The user is told of it."""

    def keeps(self, value: object) -> bool:
        """Whether the value can be stored with nothing left out."""

    def encoded(self, value: object) -> object:
        """The value made ready to be a field now, raising if it cannot be stored exactly."""


def _own_fields(value: object, saving: Saving) -> dict[str, Any]:
    return settings_of(value)


@attrs.frozen
class Stored:
    """How the objects of one class go into a file. `name` and the fields are stored format.

    Attributes:
        dump: The fields to store; by default the arguments of the class.
        load: The object that such fields describe; by default the class is called with them.
        is_result: Whether `ts.save` takes such an object on its own.
        is_model: Whether it opens as None under `ts.load(path, models=False)`.
    """

    name: str
    kind: type
    dump: Callable[[Any, Saving], dict[str, Any]] = _own_fields
    load: Callable[[dict[str, Any]], Any] | None = None
    is_result: bool = False
    is_model: bool = False
