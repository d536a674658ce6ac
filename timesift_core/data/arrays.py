"""Array helpers with no knowledge of the product."""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def ratio(top: Any, bottom: Any) -> Array:
    """`top / bottom`, and NaN where `bottom` is zero."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def finite_mean(values: Array, axis: int | None = None) -> Array:
    """The mean of the finite values, and NaN without a warning where there are none."""
    finite = np.isfinite(values)
    return ratio(np.where(finite, values, 0).sum(axis=axis), finite.sum(axis=axis))


def correlation(a: Array, b: Array) -> Array:
    """Pearson's correlation along the last axis; NaN where either side is constant."""
    varies = (np.ptp(a, axis=-1) > 0) & (np.ptp(b, axis=-1) > 0)
    a, b = a - a.mean(axis=-1, keepdims=True), b - b.mean(axis=-1, keepdims=True)
    return ratio((a * b).sum(axis=-1), varies * np.sqrt((a * a).sum(-1) * (b * b).sum(-1)))


def expit(eta: Any) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(eta, -700))))


def kernel(function: _Function) -> _Function:
    """Compile with numba: cached on disk, free of the GIL, and announced on first use.

    Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
    Put kernels in a module that is imported on first use, as importing numba is slow.
    """
    import numba

    _announce_compilation()
    # numba's cache watches only the kernel's own file, so the name carries those that it calls.
    called = (each.py_func for each in function.__globals__.values() if hasattr(each, "py_func"))
    others = sorted({inspect.getfile(each) for each in called} - {inspect.getfile(function)})
    if others:
        sources = b"".join(Path(file).read_bytes() for file in others)
        function.__qualname__ += f"_{zlib.crc32(sources):x}"
    fastmath = {"reassoc", "contract", "arcp", "nsz"}
    compiler = numba.njit(nogil=True, cache=True, fastmath=fastmath, error_model="numpy")
    return cast(_Function, compiler(function))


@cache
def _announce_compilation() -> None:
    from numba.core import event

    @cache
    def say_once() -> None:
        print("Compiling numerical kernels; later runs reuse them.", file=sys.stderr)

    def on_start(_: object, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("timesift"):
            say_once()

    members = {"on_start": on_start, "on_end": lambda *_: None}
    event.register("numba:compile", type("Announcer", (event.Listener,), members)())
