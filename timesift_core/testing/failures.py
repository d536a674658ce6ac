"""What a check is, and how it fails."""

from collections.abc import Callable
from typing import Any

from timesift_core.contracts.plugin import Plugin

Check = Callable[[Any], None]


class ConformanceError(AssertionError):
    """A plugin breaks its contract. The message says what to change."""


def require(holds: object, plugin: Plugin, advice: str) -> None:
    if not holds:
        raise ConformanceError(f"{plugin.name}: {advice}")
