"""What a check is, and how it fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timesift_core.contracts.plugin import Plugin
from timesift_core.contracts.sample import Sample

Check = Callable[[Any], None]
SampleCheck = Callable[[Any, Sample], None]


class ConformanceError(AssertionError):
    """A plugin breaks its contract. The message says what to change."""


def require(holds: object, plugin: Plugin, advice: str) -> None:
    if not holds:
        raise ConformanceError(f"{plugin.name}: {advice}")


@contextmanager
def blamed(plugin: Plugin, what: str, advice: str = "") -> Iterator[None]:
    """Turns whatever goes wrong inside into a failure of this plugin."""
    try:
        yield
    except ConformanceError:
        raise
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}".rstrip(".")
        raise ConformanceError(f"{plugin.name}: {what} ({cause}). {advice}".strip()) from error


def close(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether two results agree as far as single precision lets them."""
    return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=1e-4, atol=1e-5)
